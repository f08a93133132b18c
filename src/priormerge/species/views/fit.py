"""The views of each family's fit: to one data set, and to each of many samples."""

from collections import Counter

from priormerge import digits
from priormerge.files.words import counted
from priormerge.questions.choice import Boundary
from priormerge.report import by_sample, origins, text
from priormerge.report.document import Block, Section, Table, as_detail
from priormerge.report.view import Context, Record, View
from priormerge.species.fit import Fit, Fits, SampleFits
from priormerge.species.views import check as check_view

# Differences in Akaike's criterion: up to the first is a tie, and past the second decisive.
_CLOSE, _FAR = 2.005, 10.0
_TIED = "does about as well"
_METHOD = "We fitted each family by maximum partition likelihood, and ranked them by AIC."


class FitsView(View[Fits]):
    """The best-supported family, and each family's fit or the boundary that it fell on."""

    def answer(self, context: Context) -> list[str]:
        if not self.result.ranked:
            return ["No family can be fitted to these data."]
        best, *others = self.result.ranked
        sentences = [f"The {best.family} family is the best supported.", *_margins(best, others)]
        if best.check:
            sentences.append(check_view.finding(best.check, f"the {best.family} fit"))
        return [" ".join(sentences), " ".join(self.result.censoring.notes)]

    def sections(self, context: Context) -> list[Section]:
        result = self.result
        fits, least = [fit for fit in result.fits if fit.prior], result.best and result.best.aic
        priors = [text.prior_text(fit.prior) for fit in fits if fit.prior]
        rows = [
            [
                prior,
                f"{fit.log_likelihood:,.2f}",
                _gap(fit.aic - (least or 0)),
                check_view.word(fit.check),
            ]
            for prior, fit in zip(priors, fits, strict=True)
        ]
        expected = [
            [prior, digits.amount(fit.expected_clusters or 0), _new(fit)]
            for prior, fit in zip(priors, fits, strict=True)
        ]
        columns = ["fitted prior", "log likelihood", "AIC gap", "check"]
        blocks: list[Block] = [
            Table(columns, rows, ["fitted prior", "check"]),
            "The likelihood depends only on how often values repeat. AIC charges 2 for each "
            "parameter: a gap up to 2 is a tie, and one over 10 is decisive.",
            Table(["fitted prior", "expected k", "P(new)"], expected, ["fitted prior"]),
            f"Expected k is the number of distinct values expected among n = {result.n:,} "
            f"observations; {result.k:,} were seen. P(new) is the chance that the next is new.",
        ]
        edges = [Boundary(fit.family, fit.boundary) for fit in result.fits if fit.boundary]
        return [Section("Fits", [*blocks * bool(fits), *origins.boundaries(edges)])]

    def record(self, context: Context) -> Record:
        best = self.result.best
        return {"fits": self.rows(), "best": best and best.family}

    def method(self, context: Context) -> list[str]:
        return [_METHOD, check_view.METHOD]

    def for_paper(self, context: Context) -> list[str]:
        return list(filter(None, self.answer(context)))


class SampleFitsView(View[SampleFits]):
    """The best-supported family in each sample."""

    def answer(self, context: Context) -> list[str]:
        samples = self.result.samples
        bests = [each.result.best for each in samples if each.result and each.result.best]
        tally = Counter(best.family for best in bests).most_common()
        parts = [f"{family} in {count:,}" for family, count in tally]
        parts += [f"none in {len(samples) - len(bests):,}"] * (len(bests) < len(samples))
        rejected = sum(bool(best.check and best.check.is_rejected) for best in bests)
        ties = sum(map(_is_tied, self.result.found.values()))
        sentences = [
            f"The best-supported family is {text.listed(parts)} of "
            f"{counted(len(samples), 'sample')}.",
            f"Another family does about as well in {ties:,}." * bool(ties),
            f"The data reject even the best fit in {rejected:,}; chance alone would in up to one "
            "sample in twenty." * bool(rejected),
        ]
        cut = [name for name, each in self.result.found.items() if each.censoring.notes]
        caution = by_sample.where(cut, "the counts look cut off, which alone can reject a prior.")
        return [" ".join(filter(None, sentences)), *caution]

    def sections(self, context: Context) -> list[Section]:
        columns = ["best fit", "AIC lead", "check"]
        table = by_sample.table(self.result, columns, _cells, words=["best fit", "check"])
        note = "The lead is over the next family: up to 2 is a tie, and over 10 is decisive."
        pooled = self.result.pooled and self.result.pooled.result
        blocks = FitsView(pooled).sections(context)[0].blocks if pooled else []
        return [
            Section("Each sample", [table, note, *by_sample.problems(self.result.samples)]),
            Section("Fits, with the samples pooled", [as_detail(blocks)]),
        ]

    def record(self, context: Context) -> Record:
        return by_sample.record(self.result, lambda fits: FitsView(fits).record(context))

    def method(self, context: Context) -> list[str]:
        return [_METHOD, check_view.METHOD]

    def for_paper(self, context: Context) -> list[str]:
        return ["We analysed each sample on its own.", *self.answer(context)]


def _margins(best: Fit, others: list[Fit]) -> list[str]:
    """How far behind the other families are."""
    sentences = []
    for each in others:
        gap = each.aic - best.aic
        words = _margin(best, each)
        sentences.append(f"{text.capitalised(each.family)} {words} (AIC gap {_gap(gap)}).")
    return sentences


def _margin(best: Fit, other: Fit) -> str:
    if other.boundary == f"the {best.family} process":
        return "adds nothing to it"
    gap = other.aic - best.aic
    return _TIED if gap <= _CLOSE else "is worse" if gap <= _FAR else "is far worse"


def _is_tied(fits: Fits) -> bool:
    return any(_margin(fits.ranked[0], each) == _TIED for each in fits.ranked[1:])


def _cells(fits: Fits) -> list[str]:
    if not (best := fits.best) or not best.prior:
        return [fits.fits[0].boundary or "", digits.MISSING, digits.MISSING]
    lead = [_gap(each.aic - best.aic) for each in fits.ranked[1:2]] or [digits.MISSING]
    return [text.prior_text(best.prior), *lead, check_view.word(best.check)]


def _gap(gap: float) -> str:
    return f"{gap:,.1f}"


def _new(fit: Fit) -> str:
    chance = fit.new_value_probability
    return digits.MISSING if chance is None else digits.chance(chance)
