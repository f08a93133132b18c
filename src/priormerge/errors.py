"""The errors that priormerge raises on purpose."""


class InputError(ValueError):
    """The input cannot be used; the message names the cause."""


class LimitError(InputError):
    """The input is past one of the stated limits."""


class SolverError(RuntimeError):
    """A numerical method failed, so there is no number to give."""
