"""Passes over a source's rows. Whatever is asked for together is gathered in one scan."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from eigenindex.database.connections import budget, threads
from eigenindex.errors import refusal
from eigenindex.messages import listed
from eigenindex.model.batch import Batch
from eigenindex.sources.dask import Progress, Workers, scan_on_workers
from eigenindex.sources.scan import WIDE, Job, Partition, Scanned
from eigenindex.sources.source import Source

T = TypeVar("T")
Totals = dict[Any, Any]

# Up to this many cells, later passes reuse the first one's Arrow batches. A wide table may have
# five times as many: it costs DuckDB most to scan, and has only one partition for one core.
REMEMBERED_CELLS = 10_000_000


def whole_batch(batch: Batch) -> Iterable[Batch]:
    """A batch as it is."""
    return [batch]


@dataclass(frozen=True)
class Accumulator:
    """A statistic: `update` gives keyed summaries of some rows, `merge` joins two under one key.

    `split` turns a batch into what `update` takes. Accumulators with the same `split` share its
    results, so none of them may change those.
    """

    update: Callable[[Any], Iterable[tuple[Any, Any]]]
    merge: Callable[[Any, Any], Any]
    finish: Callable[[Totals], Any] = dict
    split: Callable[[Batch], Iterable[Any]] = whole_batch
    # One that gathers rows cannot run on workers. It then runs here, unless it serves an `option`
    # that has no limit on size, which is refused.
    on_workers: bool = True
    option: str | None = None


@dataclass
class Passes:
    """The only way to the rows of an open source."""

    source: Source
    progress: Progress = lambda done, total: None
    workers: Workers | None = None
    _remembered: dict[int, list[pa.RecordBatch]] = field(default_factory=dict)
    _checksums: list[int] | None = None

    def gather(self, wanted: dict[str, Accumulator]) -> dict[str, Any]:
        """Each accumulator's result, under its name."""
        local = {name: one for name, one in wanted.items() if self.workers and not one.on_workers}
        self.refuse_on_workers(one.option for one in local.values())
        found = {}
        for some in filter(None, [{n: a for n, a in wanted.items() if n not in local}, local]):
            # `finish` stays here, and may hold what cannot be sent to a worker.
            job = partial(_accumulate, {n: (a.split, a.update, a.merge) for n, a in some.items()})
            parts = self.over_partitions(job, here=some is local)
            for name, one in some.items():
                totals: Totals = {}
                with np.errstate(all="ignore"):
                    for part in parts:
                        _add(totals, part.pop(name).items(), one.merge)
                    found[name] = one.finish(totals)
        return found

    def refuse_on_workers(self, options: Iterable[str | None]) -> None:
        """Raise if the passes go to workers, and these options gather every row."""
        if self.workers and (named := list(dict.fromkeys(filter(None, options)))):
            raise refusal("dask.unspreadable", options=listed(named))

    def over_partitions(self, job: Job[T], here: bool = False) -> list[T]:
        """One pass: a job's result for each partition. The first also sums the rows' hashes."""
        source = self.source
        checksum = self._checksums is None or source.unchanged is not None
        try:
            if self.workers and not here:
                scanned = scan_on_workers(self.workers, source, job)
            else:
                scanned = self._scan(job, checksum)
        except Exception:
            source.require_unchanged()
            raise
        if checksum:
            sums = [part.checksum for part in scanned]
            source.require_unchanged(self._checksums in (None, sums))
            self._checksums = sums
        return [part.result for part in scanned]

    def checksum(self) -> int:
        """A sum of row hashes. It costs a scan unless there has been a pass."""
        if self._checksums is None:
            self.over_partitions(lambda batches, _: sum(map(len, batches)))
        return sum(self._checksums or ()) % 2**64

    def _scan(self, job: Job[T], checksum: bool) -> list[Scanned[T]]:
        source, scan = self.source, self.source.scan
        width = len(scan.values)
        few = source.rows * width <= REMEMBERED_CELLS * (5 if width > WIDE else 1)

        def work(partition: Partition) -> Scanned[T]:
            number = partition.number
            if number not in self._remembered:
                with source.connection.cursor() as cursor:
                    records = scan.records(cursor, partition)
                    if not few:
                        return scan.run(records, number, job, checksum)
                    self._remembered[number] = list(records)
            return scan.run(self._remembered[number], number, job, checksum)

        budget(source.connection, len(source.columns), scanners=threads())
        try:
            return in_threads(work, source.partitions, self.progress)
        finally:
            budget(source.connection, len(source.columns))


def _accumulate(wanted: dict[str, Any], batches: Iterator[Batch], number: int) -> dict[str, Totals]:
    totals: dict[str, Totals] = {name: {} for name in wanted}
    sharing = defaultdict(list)
    for name, (split, update, merge) in wanted.items():
        sharing[split].append((totals[name], update, merge))
    # Bad values raise no warning here: validation reports them.
    with np.errstate(all="ignore"):
        for batch in batches:
            for place, (split, users) in enumerate(sharing.items(), 1):
                for rows in split(batch if place == len(sharing) else batch.copy()):
                    for own, update, merge in users:
                        _add(own, update(rows), merge)
    return totals


def _add(totals: Totals, pairs: Iterable[tuple[Any, T]], merge: Callable[[T, T], T]) -> None:
    for key, value in pairs:
        totals[key] = merge(totals[key], value) if key in totals else value


def in_threads(work: Callable[[Any], T], items: Sequence[Any], progress: Progress) -> list[T]:
    """Map in order, with a thread per core and BLAS held to one thread in each."""
    if len(items) < 2:
        return [work(item) for item in items]
    results = []
    with threadpool_limits(1), ThreadPoolExecutor(threads()) as pool:
        for result in pool.map(work, items):
            results.append(result)
            progress(len(results), len(items))
    return results
