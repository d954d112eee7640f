"""Reading partitions in another process, which opens the source for itself."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from eigenindex.database.connections import attach, budget, in_memory
from eigenindex.sources.scan import Job, Partition, Scan, Scanned

T = TypeVar("T")

# About a million rows, so that a task takes long against the cost of scheduling it.
PARTITIONS_PER_TASK = 4


@dataclass(frozen=True)
class Remote:
    """Where passes go. `run` carries out tasks elsewhere and gives their results in order."""

    run: Callable[[Sequence[Callable[[], Any]]], list[Any]]
    database: Path | None
    wait: float

    def scan_all(
        self, scan: Scan, partitions: Sequence[Partition], job: Job[T]
    ) -> list[Scanned[T]]:
        """One pass. Only the job goes out, and only its summaries come back."""
        tasks = [
            partial(
                _scan, scan, self.database, self.wait, partitions[n : n + PARTITIONS_PER_TASK], job
            )
            for n in range(0, len(partitions), PARTITIONS_PER_TASK)
        ]
        return [scanned for results in self.run(tasks) for scanned in results]


def _scan(
    scan: Scan, database: Path | None, wait: float, partitions: Sequence[Partition], job: Job[T]
) -> list[Scanned[T]]:
    with closing(in_memory()) as connection, threadpool_limits(1):
        connection.execute("SET temp_directory = ''")
        budget(connection, len(scan.values), scanners=1)
        if database:
            attach(connection, database, wait)
        return [
            scan.run(scan.records(connection, part), part.number, job, with_checksum=True)
            for part in partitions
        ]
