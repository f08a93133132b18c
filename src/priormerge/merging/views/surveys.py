"""The view of `compare` for a survey."""

from priormerge import digits
from priormerge.files.words import counted
from priormerge.merging.surveys import SurveyComparison
from priormerge.merging.views import verdicts
from priormerge.merging.views.compare import ComparisonView
from priormerge.report import sensitivity, text
from priormerge.report.view import Context, Record


class SurveyView(ComparisonView):
    """As for any comparison, with each prior's new labels."""

    result: SurveyComparison

    def answer(self, context: Context) -> list[str]:
        pairs = self.result.pairs
        concluded = [self._new_labels(context), *sensitivity.answer(pairs)]
        concluded.append("For an interval that rests on neither prior, see extrapolate.")
        return [" ".join(verdicts.answer(pairs, context.names)), " ".join(concluded)]

    def record(self, context: Context) -> Record:
        keys = {"units": self.result.n, "more": self.result.more}
        return super().record(context) | keys | {"new_values": self.result.new_values}

    def method(self, context: Context) -> list[str]:
        return [
            "We modelled presences in the units by beta or stable-beta processes (Teh and Görür, "
            "2009), and computed the Wasserstein distance between their posteriors (Catalano and "
            f"Lavenant, Bernoulli, 2026). {verdicts.survey_note(self.result.tolerance)}",
            *sensitivity.method(self.result.pairs),
        ]

    def for_paper(self, context: Context) -> list[str]:
        labels, units = counted(self.result.k, "label"), counted(self.result.n, "unit")
        size = f"The survey holds {labels} in {units}."
        return [size, self._new_labels(context), *super().for_paper(context)[1:]]

    def _new_labels(self, context: Context) -> str:
        found = zip(self.result.priors, self.result.new_values, strict=True)
        means = [f"{digits.amount(mean)} under {context.names.of(prior)}" for prior, mean in found]
        further = counted(self.result.more, "more unit")
        return f"The expected number of new labels in {further} is {text.listed(means)}."
