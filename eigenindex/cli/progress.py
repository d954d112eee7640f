"""Showing the progress of a long run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from eigenindex.cli.terminal import err, notify, plain
from eigenindex.messages import msg
from eigenindex.pipeline.runner import Runner

_QUIET_SECONDS = 2.0


class TerminalRunner(Runner):
    """A bar on a terminal. In a log, a line for each step or segment once a run takes a while."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self.bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TimeElapsedColumn(),
            console=err,
            transient=True,
            disable=not err.is_terminal,
            refresh_per_second=4,
        )
        self._task = self.bar.add_task("", total=None)
        self._segment: str | None = None
        self.timings: dict[str, float] = {}

    @contextmanager
    def watching(self, name: str) -> Iterator[None]:
        """Name the task, and time it."""
        step = plain(msg(f"step.{name}", name=name))
        self.bar.update(self._task, description=step, completed=0, total=1)
        if self._segment is None:
            self._log(step)
        started = time.monotonic()
        yield
        self.timings[name] = self.timings.get(name, 0) + time.monotonic() - started

    def in_segment(self, name: str | None) -> None:
        """A log has one line for all the steps of a segment."""
        self._segment = name
        if name:
            self._log(name)

    def _log(self, line: str) -> None:
        if not err.is_terminal and (elapsed := time.monotonic() - self._started) > _QUIET_SECONDS:
            self.notify(f"[{elapsed:.0f} s] {line}")

    def notify(self, message: str) -> None:
        """Print to standard error."""
        notify(message)

    def progress(self, done: int, total: int) -> None:
        """Move the bar. It stops short of full, which would stop the clock."""
        self.bar.update(self._task, completed=done, total=total + 0.01)
