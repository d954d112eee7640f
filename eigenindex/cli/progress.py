"""Showing the progress of a run on standard error, while its stages are carried out."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from eigenindex.cli.terminal import error_console, notify, plain
from eigenindex.messages import msg
from eigenindex.pipeline.runner import Runner

# A log gets no lines of progress before this, so that a quick run prints only its outcome.
_QUIET_SECONDS = 2.0
# The bar's total is this much more than the work, because a full bar would stop its clock.
_NEVER_DONE = 0.01


class TerminalRunner(Runner):
    """A runner that shows a bar on a terminal, and in a log a line for each stage or segment.

    Attributes:
        bar: The progress bar. It shows while it is entered as a context.
        timings: The seconds that each stage has taken, summed over the segments.
    """

    def __init__(self) -> None:
        self.bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TimeElapsedColumn(),
            console=error_console,
            transient=True,
            disable=not error_console.is_terminal,
            refresh_per_second=4,
        )
        self.timings: dict[str, float] = {}
        self._bar_task = self.bar.add_task("", total=None)
        self._segment: str | None = None
        self._started = time.monotonic()

    @contextmanager
    def watching(self, name: str) -> Iterator[None]:
        """Name a stage while it runs, and time it."""
        description = plain(msg(f"step.{name}", name=name))
        self.bar.update(self._bar_task, description=description, completed=0, total=1)
        if self._segment is None:
            self._log(description)
        started = time.monotonic()
        yield
        self.timings[name] = self.timings.get(name, 0) + time.monotonic() - started

    def in_segment(self, name: str | None) -> None:
        """Note the segment of the next stages. A log has one line for all of them."""
        self._segment = name
        if name:
            self._log(name)

    def notify(self, message: str) -> None:
        """Print a message to standard error."""
        notify(message)

    def progress(self, done: int, total: int) -> None:
        """Move the bar."""
        self.bar.update(self._bar_task, completed=done, total=total + _NEVER_DONE)

    def _log(self, line: str) -> None:
        """Print a line of progress where there is no bar, once the run has taken a while."""
        elapsed = time.monotonic() - self._started
        if not error_console.is_terminal and elapsed > _QUIET_SECONDS:
            self.notify(f"[{elapsed:.0f} s] {line}")
