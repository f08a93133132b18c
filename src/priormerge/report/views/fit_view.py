"""The view of each family's fit."""

from priormerge import digits
from priormerge.analysis.choosing import Boundary
from priormerge.analysis.fits import Fits
from priormerge.report import origins, text
from priormerge.report.document import Block, Section, Table
from priormerge.report.view import Context, Record, View


class FitsView(View[Fits]):
    """Each family's fit, or the boundary that it fell on."""

    def answer(self, context: Context) -> list[str]:
        fitted = [fit for fit in self.result.fits if fit.prior]
        if not fitted:
            return ["No family can be fitted to these data."]
        best = max(fitted, key=lambda fit: fit.log_likelihood or 0)
        return [
            f"The {best.family} fit has the greatest likelihood. By it, the next observation is "
            f"new with the chance {digits.chance(best.new_value_probability or 0)}."
        ]

    def sections(self, context: Context) -> list[Section]:
        result = self.result
        rows = [
            [
                text.prior_text(fit.prior),
                f"{fit.log_likelihood:,.2f}",
                digits.amount(fit.expected_clusters or 0),
                digits.chance(fit.new_value_probability or 0),
            ]
            for fit in result.fits
            if fit.prior
        ]
        note = (
            "Each family is at its maximum partition likelihood, which depends only on how often "
            f"values repeat. Expected k is the number of distinct values that the prior expects "
            f"among n = {result.n:,} observations; {result.k:,} were seen. P(new) is the chance "
            "that the next observation is new."
        )
        table = Table(
            ["fitted prior", "log likelihood", "expected k", "P(new)"], rows, ["fitted prior"]
        )
        blocks: list[Block] = [table, note] if rows else []
        edges = [Boundary(fit.family, fit.boundary) for fit in result.fits if fit.boundary]
        return [Section("Fits", [*blocks, *origins.boundaries(edges)])]

    def record(self, context: Context) -> Record:
        return {"fits": self.rows()}
