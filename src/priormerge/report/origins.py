"""Where the priors and the scale came from, as sentences."""

from collections.abc import Sequence

from priormerge import digits
from priormerge.distances.result import Distance
from priormerge.questions.choice import REJECTING_SHORTFALL, Boundary, Choice
from priormerge.report import text
from priormerge.report.view import Record

DATA_CHOSE = "The data chose them, which tends to bring them closer than priors set beforehand."

_CHOICES = {
    "fitted": "each family was fitted to these data by maximum {}",
    "matched": "each family was set to expect as many distinct labels as these data hold",
    "panel": "a standard panel is used, since no family has a fit to these data",
}
_CENTRED_PANEL = (
    "a standard panel is used, on a normal base with the mean and standard deviation of these data"
)
_NO_FIT = {
    "all singletons": "no label was seen twice",
    "a single species": "only one label was seen",
}


def how_chosen(choice: Choice) -> str:
    """A clause that says how the data chose the priors."""
    if choice.priors[0].base is not None:
        return _CENTRED_PANEL
    is_joined = choice.kind == "matched" and getattr(choice.priors[-1], "sigma", 0) < 0
    clause = _CHOICES[choice.kind].format(choice.likelihood)
    return clause + ", but the finite one, which was fitted to them" * is_joined


def choice_note(choice: Choice) -> str | None:
    """What was chosen when no prior was named, and that the data chose it."""
    if not choice.used_data:
        letters = list(map(text.letter, choice.fitted))
        notes = [fitted_note(letters, choice.likelihood)] if choice.fitted else []
        return " ".join(notes + boundaries(choice.boundaries)) or None
    sentences = [f"No priors were named, so {how_chosen(choice)}."]
    if choice.kind != "panel" or choice.priors[0].base is not None:
        sentences.append(DATA_CHOSE)
    return " ".join(sentences + boundaries(choice.boundaries) + rejections(choice))


def rejections(choice: Choice) -> list[str]:
    """That the data reject some of the priors that were chosen for them."""
    if not choice.rejected:
        return []
    letters = text.listed(list(map(text.letter, choice.rejected)))
    far = {at: loss for at, loss in choice.rejected.items() if loss > REJECTING_SHORTFALL}
    losses = text.listed([f"{loss:,.0f}" for loss in far.values()])
    best = "the best possible" if choice.kind == "panel" else "the best fit"
    below = f"at {losses} log-likelihood units below {best}"
    # Losing to another prior is not failing the check, which may pass the same prior.
    if not choice.misfits:
        return [f"By likelihood alone, the data reject {letters}, {below}."]
    if len(far) == len(choice.rejected):
        return [f"The data reject {letters}, {below}."]
    worse = f", with {text.listed(list(map(text.letter, far)))} {below}" * bool(far)
    return [f"The data reject {letters}{worse}."]


def fitted_note(names: Sequence[str], likelihood: str = "partition likelihood") -> str:
    """That these of the user's priors were fitted."""
    priors = "Prior {} was" if len(names) == 1 else "Priors {} were"
    return f"{priors.format(text.listed(names))} fitted to these data by maximum {likelihood}."


def reference_note(choice: Choice) -> str:
    """That the data chose the one prior of a sweep."""
    how = how_chosen(choice)
    rejected = " The data reject it." * (len(choice.priors) - 1 in choice.rejected)
    return f"No prior was named, so the data chose it: {how}, and A is the last.{rejected}"


def boundaries(found: Sequence[Boundary]) -> list[str]:
    """A sentence for each boundary that a fit fell on."""
    sentences = []
    for where in dict.fromkeys(each.where for each in found):
        families = [each.family for each in found if each.where == where]
        fits = f"The {text.listed(families)} {'fit lies' if len(families) == 1 else 'fits lie'}"
        meaning = f", at {where}"
        if where in _NO_FIT:
            meaning = f" ({where}): {_NO_FIT[where]}, so there is no estimate"
        sentences.append(f"{fits} on the boundary{meaning}.")
    return sentences


def record(choice: Choice) -> Record:
    """The JSON keys `priors` and `choice`."""
    return {
        "priors": choice.priors,
        "choice": {
            "kind": choice.kind,
            "used_data": choice.used_data or bool(choice.fitted),
            "boundaries": choice.boundaries,
            "rejected": [choice.priors[place] for place in choice.rejected],
            "note": choice_note(choice),
        },
    }


def scale_note(distance: Distance) -> str | None:
    """What the scale is and what it does; None for labels, which have none."""
    if distance.space in ("labels", "survey"):
        return None
    return (
        f"The scale is {digits.setting(distance.scale)}: values more than 2 x scale = "
        f"{digits.setting(2 * distance.scale)} apart count as fully different."
    )
