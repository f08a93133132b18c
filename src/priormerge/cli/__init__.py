"""The command `priormerge`."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from priormerge.cli.interrupts import recovering_lost_interrupts
from priormerge.errors import InputError, SolverError

_FAILED, _INTERRUPTED = 1, 130
_NEW_OBJECTS = 20_000  # between collections


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. A failure is one line on standard error."""
    # Searching the heavy libraries for garbage costs half a second, most of it at exit.
    gc.set_threshold(_NEW_OBJECTS)
    atexit.register(gc.freeze)
    try:
        status = _run(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        status = _INTERRUPTED
    if status == _INTERRUPTED:
        print("priormerge: interrupted", file=sys.stderr)
    return status


def _run(arguments: list[str]) -> int:
    import typer

    from priormerge.cli.app import app
    from priormerge.report.document import printable

    status = _FAILED
    try:
        command = typer.main.get_command(app)
        with recovering_lost_interrupts():
            return command.main(arguments or ["--help"], "priormerge", standalone_mode=False) or 0
    except typer.TyperException as error:
        status, message = error.exit_code, f"{error.format_message().rstrip('.')}. See --help."
    except (InputError, SolverError, OSError) as error:
        message = str(error)
    except MemoryError:
        message = "Out of memory. Use fewer --jobs, or less data."
    except Exception as error:
        if os.environ.get("PRIORMERGE_TRACEBACK"):
            raise
        message = (
            f"Unexpected {type(error).__name__}: {error}. Set PRIORMERGE_TRACEBACK=1 to see where."
        )
    print(f"priormerge: error: {printable(' '.join(message.split()))}", file=sys.stderr)
    return status
