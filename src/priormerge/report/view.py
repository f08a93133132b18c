"""What a view of a result gives. Views lay out and word what a question computed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from priormerge.distances.result import Distance
from priormerge.priors.prior import Prior
from priormerge.questions.choice import Choice
from priormerge.questions.samples import BySample
from priormerge.questions.tables import Row
from priormerge.report.document import Block, Picture, Section
from priormerge.report.text import Names

Record = dict[str, Any]
Parts = tuple[list[Block], list[Picture]]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Context:
    """What a view may know of the whole output that it is part of.

    Attributes:
        names: What to call each prior.
        are_fitted: Whether the data had a say in any of the priors.
        results: Everything that is shown, the view's own result included.
    """

    names: Names
    are_fitted: bool = False
    results: Sequence[object] = ()

    def holds(self, kind: str) -> bool:
        """Whether a result of the class with this name is shown too."""
        return any(type(each).__name__ == kind for each in self.results)


class View(ABC, Generic[Result]):
    """All the ways in which one kind of result is shown. Each subject's `views` has a register.

    Every output starts with what was read, each view's `answer` and the priors. Then come each
    view's `sections`. Without `--details`, all of that should fit on about one screen.
    """

    #: Whether `result` is the list of all the results of this kind, such as a forecast a pair.
    gathers: ClassVar[bool] = False
    #: The question that heads a report.
    title = "Does the choice of prior matter?"

    def __init__(self, result: Result) -> None:
        self.result = result

    @abstractmethod
    def answer(self, context: Context) -> list[str]:
        """A paragraph or two in plain words, for a reader who reads nothing else."""

    @abstractmethod
    def sections(self, context: Context) -> list[Section]:
        """Tables, findings and figures. The paper's terms, rates and methods go in a `Detail`."""

    @abstractmethod
    def record(self, context: Context) -> Record:
        """Top-level keys of the JSON. Arrays, dataclasses, priors and NaN are converted later."""

    def rows(self) -> list[Row]:
        """The table of `--csv`: the result's own."""
        results: Any = self.result if self.gathers else [self.result]
        return [row for each in results for row in each.rows()]

    def method(self, context: Context) -> list[str]:
        """The sentences that open the paragraph for a paper. Without any, there is none."""
        return []

    def for_paper(self, context: Context) -> list[str]:
        """The findings, as sentences that follow the method and the priors in that paragraph."""
        return []

    @property
    def choice(self) -> Choice | None:
        """The priors and where they came from, if the result records that."""
        return getattr(self.result, "choice", None)

    @property
    def whose_priors(self) -> str | None:
        """A sentence, if those of `choice` are not the only priors behind the result."""
        return None

    @property
    def variants(self) -> Sequence[str] | None:
        """Words to follow each prior of `choice`, where the prior is not all that differs."""
        return None

    @property
    def priors(self) -> Sequence[Prior]:
        """The priors that need a letter, if no result has a `choice`."""
        return ()

    @property
    def distance(self) -> Distance | None:
        """Any one of the result's distances, which tells their space and scale."""
        return None

    @property
    def tolerance(self) -> float | None:
        """The tolerance of the result's verdicts."""
        return getattr(self.result, "tolerance", None)


class SampleView(View[Result]):
    """A view whose result may be one of many samples. `report/samples.py` lays those out."""

    #: The keys that a sample with no result has in the JSON.
    blank: ClassVar[Record] = {}

    @classmethod
    @abstractmethod
    def summary(cls, samples: BySample[Any], context: Context) -> list[str]:
        """The answer for all the samples."""

    @abstractmethod
    def cells(self, context: Context) -> dict[str, str]:
        """This sample's row, by heading."""

    @staticmethod
    def is_words(heading: str) -> bool:
        """Whether this column of `cells` holds words, not numbers."""
        return False

    @classmethod
    @abstractmethod
    def under_table(cls, samples: BySample[Any], context: Context) -> Parts:
        """The notes that follow the table of the samples, and figures of them all."""

    def sample_record(self, context: Context) -> Record:
        """This sample's keys in the JSON."""
        return self.record(context)
