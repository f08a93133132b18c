"""The views of each family's fit: to one data set, and to each of many samples."""

from priormerge import digits
from priormerge.files.words import counted
from priormerge.questions.choice import Boundary
from priormerge.questions.fields import Field
from priormerge.questions.samples import BySample
from priormerge.report import origins, text
from priormerge.report import samples as by_sample
from priormerge.report.document import Block, Section, Table
from priormerge.report.view import Context, Parts, Record, SampleView
from priormerge.species.fit import Fit, Fits
from priormerge.species.views import check as check_view

# Differences in Akaike's criterion: up to the first is a tie, and past the second decisive.
_CLOSE, _FAR = 2.005, 10.0
_TIED = "does about as well"
_METHOD = "We fitted each family by maximum partition likelihood, and ranked them by AIC."


class FitsView(SampleView[Fits]):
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
        fits, fields = [fit for fit in result.fits if fit.prior], {f.key: f for f in result.fields}
        prior = Field("prior", _prior_cell, "fitted prior")
        check = Field("check", lambda fit: check_view.word(fit.check), "check")
        blocks: list[Block] = [
            Table.of([prior, fields["log_likelihood"], fields["delta_aic"], check], fits),
            "The likelihood depends only on how often labels repeat. AIC charges 2 for each "
            "parameter: a gap up to 2 is a tie, and one over 10 is decisive.",
            Table.of([prior, fields["expected_clusters"], fields["new_value_probability"]], fits),
            f"Expected k is the number of distinct labels expected among n = {result.n:,} "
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

    @classmethod
    def summary(cls, samples: BySample[Fits], context: Context) -> list[str]:
        bests = [each.best for each in samples.found.values() if each.best]
        families = [best.family for best in bests] + ["none"] * (len(samples.samples) - len(bests))
        rejected = sum(bool(best.check and best.check.is_rejected) for best in bests)
        ties = sum(map(_is_tied, samples.found.values()))
        sentences = [
            f"The best-supported family is {by_sample.tally(families)} of "
            f"{counted(len(families), 'sample')}.",
            f"Another family does about as well in {ties:,}." * bool(ties),
            f"The data reject even the best fit in {rejected:,}; chance alone would in up to one "
            "sample in twenty." * bool(rejected),
        ]
        cut = [name for name, each in samples.found.items() if each.censoring.notes]
        caution = by_sample.where(cut, "the counts look cut off, which alone can reject a prior.")
        return [" ".join(filter(None, sentences)), *caution]

    def cells(self, context: Context) -> dict[str, str]:
        if not (best := self.result.best) or not best.prior:
            return {"best fit": self.result.fits[0].boundary or ""}
        leads = [_gap(each.aic - best.aic) for each in self.result.ranked[1:]] or [digits.MISSING]
        prior, word = text.prior_text(best.prior), check_view.word(best.check)
        return {"best fit": prior, "AIC lead": leads[0], "check": word}

    @staticmethod
    def is_words(heading: str) -> bool:
        return heading != "AIC lead"

    @classmethod
    def under_table(cls, samples: BySample[Fits], context: Context) -> Parts:
        return ["The lead is over the next family: up to 2 is a tie, and over 10 is decisive."], []


def _prior_cell(fit: Fit) -> str:
    """The fitted prior, and its family if it would pass for the Dirichlet fit."""
    assert fit.prior
    is_borrowed = fit.boundary == f"the {text.family_title(fit.prior)} process"
    return text.prior_text(fit.prior) + f", as {fit.family}" * is_borrowed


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


def _gap(gap: float) -> str:
    return f"{gap:,.1f}"
