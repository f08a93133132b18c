"""The priors of an analysis, and where they came from."""

from dataclasses import dataclass
from typing import Literal

from priormerge.priors.prior import Prior

#: A loss of log-likelihood that two free parameters explain by chance one time in twenty.
REJECTING_SHORTFALL = 3.0


@dataclass(frozen=True)
class Boundary:
    """A family whose likelihood is greatest on the edge of its parameters.

    `where` is "all singletons" or "a single species" if there is no fit, and otherwise the special
    case that the fit is: "the Dirichlet process" or "the normalized stable process".
    """

    family: str
    where: str


@dataclass(frozen=True)
class Choice:
    """The priors of an analysis, and where they came from.

    Attributes:
        kind: One of
            "given": by the user;
            "fitted": each family at its maximum partition likelihood;
            "matched": a Dirichlet process, and two priors with sigma > 0 that expect as many
            distinct values as were seen; on labels, sigma is as large as the data allow;
            "panel": dp(alpha=1), ngg(alpha=1, sigma=0.5) and py(theta=1, sigma=0.25), with, for
            numbers, a normal base that has the data's mean and standard deviation.
            To the fitted or matched ones, the finite fit is added if it is no Dirichlet process.
        boundaries: The fits that fell on a boundary. They are why labels get another kind than
            "fitted", if they do.
        shortfalls: For priors chosen from labels, how far each one's log-likelihood is below that
            of the best fit. Otherwise empty.
        misfits: The places of the chosen priors that `check` rejects. Left empty in a table of
            many samples, where only the shortfalls are found.
        fitted: The places, among `priors`, of those that are fits to these data.
        likelihood: What those fits maximise.
    """

    priors: tuple[Prior, ...]
    kind: Literal["given", "fitted", "matched", "panel"]
    boundaries: tuple[Boundary, ...] = ()
    shortfalls: tuple[float, ...] = ()
    fitted: tuple[int, ...] = ()
    misfits: tuple[int, ...] = ()
    likelihood: str = "partition likelihood"

    @property
    def used_data(self) -> bool:
        """Whether the data had a say in the priors, which tends to bring them closer."""
        return self.kind != "given"

    @property
    def rejected(self) -> dict[int, float]:
        """The places of the chosen priors that the data reject, each with its shortfall."""
        losses = enumerate(self.shortfalls)
        return {at: loss for at, loss in losses if loss > REJECTING_SHORTFALL or at in self.misfits}

    @property
    def note(self) -> str | None:
        """The boundaries and the rejected priors, as one table cell."""
        notes = [f"{each.family} fit on the boundary: {each.where}" for each in self.boundaries]
        notes += [
            f"the data reject {self.priors[at]}: log-likelihood {loss:,.0f} below the best"
            for at, loss in self.rejected.items()
        ]
        return "; ".join(notes) or None
