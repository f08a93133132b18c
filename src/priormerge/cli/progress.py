"""A progress bar on standard error, which appears only once the work has proved long."""

import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 1.0


class ProgressBar:
    """One bar for a whole command, stage after stage. Off a terminal it does nothing."""

    def __init__(self) -> None:
        self._bar = _new_bar() if sys.stderr.isatty() else None
        if self._bar:
            self._timer = threading.Timer(_PATIENCE_SECONDS, self._bar.start)
            self._timer.daemon = True
            self._timer.start()

    def stage(self, label: str) -> Callable[[int, int], None] | None:
        """Start again under this label. Returns the function to call with (done, total)."""
        if (bar := self._bar) is None:
            return None
        for finished in bar.task_ids:
            bar.remove_task(finished)
        task = bar.add_task(label, total=None)
        return lambda done, total: bar.update(task, completed=done, total=total)

    def close(self) -> None:
        """Clear the bar, before anything is printed."""
        if self._bar:
            self._timer.cancel()
            self._timer.join()
            self._bar.live.stop()
            self._bar = None


def _new_bar() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.SpinnerColumn("line", finished_text="."),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
