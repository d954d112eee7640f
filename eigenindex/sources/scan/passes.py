"""Passes over a source's rows. Whatever is asked for together is gathered in one scan."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from eigenindex.database.connections import Connection, budget
from eigenindex.errors import refusal
from eigenindex.messages import listed
from eigenindex.model.batch import Batch
from eigenindex.sources.scan.dask import Work, Workers, on_workers
from eigenindex.sources.scan.reader import WIDE, Digest, Job, Partition, Scan, Scanned
from eigenindex.sources.source import Source, changed_meanwhile
from eigenindex.threads import Progress, in_threads, threads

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
    """The only way to the rows of an open source, or to those in some of its `spans`."""

    source: Source
    progress: Progress = lambda done, total: None
    workers: Workers | None = None
    spans: frozenset[int] | None = None
    # These are shared with the passes over some of the spans.
    _digests: dict[int, Digest] = field(default_factory=dict)  # by partition
    _remembered: dict[Partition, list[pa.RecordBatch]] = field(default_factory=dict)

    def within(self, spans: Iterable[int]) -> "Passes":
        """Passes that read only these spans."""
        some = frozenset(spans)
        return replace(self, spans=some if len(some) < len(self.source.layout.spans) else None)

    @cached_property
    def hashing_in_numpy(self) -> "Passes":
        """Passes of their own, whose checksums are NumPy's."""
        source = replace(self.source, scan=replace(self.source.scan, hashes_in_sql=False))
        return Passes(source, self.progress, self.workers)

    @property
    def has_checksums(self) -> bool:
        """Whether `checksums` costs nothing."""
        return len(self._digests) == len(self.source.partitions)

    def gather(self, wanted: dict[str, Accumulator]) -> dict[str, Any]:
        """Each accumulator's result, under its name."""
        local = {name: one for name, one in wanted.items() if self.workers and not one.on_workers}
        self.refuse_on_workers(one.option for one in local.values())
        totals: dict[str, Totals] = {name: {} for name in wanted}
        for some in filter(None, [{n: a for n, a in wanted.items() if n not in local}, local]):
            # `finish` stays here, and may hold what cannot be sent to a worker.
            job = partial(_accumulate, {n: (a.split, a.update, a.merge) for n, a in some.items()})
            for part in self._results(job, here=some is local):
                with np.errstate(all="ignore"):
                    for name, own in part.items():
                        _add(totals[name], own.items(), some[name].merge)
        with np.errstate(all="ignore"):
            return {name: one.finish(totals.pop(name)) for name, one in wanted.items()}

    def refuse_on_workers(self, options: Iterable[str | None]) -> None:
        """Raise if the passes go to workers, and these options gather every row."""
        if self.workers and (named := list(dict.fromkeys(filter(None, options)))):
            raise refusal("dask.unspreadable", options=listed(named))

    def over_partitions(self, job: Job[T]) -> list[T]:
        """One pass: a job's result for each partition."""
        return list(self._results(job))

    def checksums(self, partitions: int | None = None) -> list[int]:
        """For each period, a sum of the hashes of its rows, maybe only in the first partitions.

        It costs a scan unless there has been a pass.
        """
        source, total = self.source, Digest()
        wanted = source.partitions[:partitions]
        if unknown := [one for one in wanted if one.number not in self._digests]:
            if source.scan.hashes_in_sql:
                found = list(self._map(source.scan.digest, unknown))
                source.require_unchanged()
                self._digests.update(zip((one.number for one in unknown), found, strict=True))
            else:
                replace(self, spans=None).over_partitions(lambda batches, _: sum(map(len, batches)))
        for one in wanted:
            total.update(self._digests[one.number])
        return [total[place] % 2**64 for place in range(len(source.period_rows))]

    def _results(self, job: Job[T], here: bool = False) -> Iterator[T]:
        """A pass also hashes the rows, if that is still to do or they may have changed since."""
        source, scan, spans = self.source, self.source.scan, self.spans
        places = {p for n, span in enumerate(scan.layout.spans) for p in span if n in (spans or ())}
        partitions, rows = source.partitions, source.rows
        if spans is not None:
            self.checksums()
            partitions = [one for one in partitions if places & self._digests[one.number].keys()]
            if not is_small(rows, len(scan.fields.values)):
                rows = sum(source.period_rows[place] for place in places)
                periods = scan.layout.periods_of(sorted(spans))
                partitions = [one.where(scan.in_periods(one, periods)) for one in partitions]
        hashed = not self.has_checksums or source.unchanged is not None
        remembering = is_small(rows, len(scan.fields.values)) and (here or not self.workers)
        work = partial(_read, scan, job, hashed, spans, self._remembered if remembering else None)
        try:
            for one, scanned in zip(partitions, self._map(work, partitions, here), strict=True):
                known = self._digests.setdefault(one.number, scanned.digest)
                for place in (
                    (known.keys() | scanned.digest if spans is None else places) if hashed else ()
                ):
                    if (known[place] - scanned.digest[place]) % 2**64:
                        raise changed_meanwhile(source.place)
                yield scanned.result
        except Exception:
            source.require_unchanged()
            raise
        source.require_unchanged()

    def _map(self, work: Work[T], partitions: list[Partition], here: bool = False) -> Iterator[T]:
        source = self.source
        if self.workers and not here:
            yield from on_workers(self.workers, source, work, partitions)
            return

        def on_cursor(partition: Partition) -> T:
            with source.connection.cursor() as cursor:
                return work(cursor, partition)

        budget(source.connection, len(source.columns), scanners=threads())
        try:
            yield from in_threads(on_cursor, partitions, self.progress)
        finally:
            budget(source.connection, len(source.columns))


def is_small(rows: int, width: int) -> bool:
    """Whether later passes reuse the first one's Arrow batches."""
    return rows * width <= REMEMBERED_CELLS * (5 if width > WIDE else 1)


def _read(
    scan: Scan,
    job: Job[T],
    hashed: bool,
    spans: frozenset[int] | None,
    remembered: dict[Partition, list[pa.RecordBatch]] | None,
    connection: Connection,
    partition: Partition,
) -> Scanned[T]:
    records: Iterable[pa.RecordBatch] | None = (remembered or {}).get(partition)
    if records is None:
        records = scan.records(connection, partition, hashed)
        if remembered is not None:
            records = remembered[partition] = list(records)
    return scan.run(records, partition, job, hashed, spans)


def _accumulate(wanted: dict[str, Any], batches: Iterator[Batch], number: int) -> dict[str, Totals]:
    totals: dict[str, Totals] = {name: {} for name in wanted}
    sharing = defaultdict(list)
    for name, (split, update, merge) in wanted.items():
        sharing[split].append((totals[name], update, merge))

    def take_in(batch: Batch) -> None:
        for place, (split, users) in enumerate(sharing.items(), 1):
            for rows in split(batch if place == len(sharing) else batch.copy()):
                for own, update, merge in users:
                    _add(own, update(rows), merge)

    # Bad values raise no warning here: validation reports them.
    with np.errstate(all="ignore"):
        for batch in batches:
            take_in(batch)
            del batch  # the next one can have its memory
    return totals


def _add(totals: Totals, pairs: Iterable[tuple[Any, T]], merge: Callable[[T, T], T]) -> None:
    for key, value in pairs:
        totals[key] = merge(totals[key], value) if key in totals else value
