"""Passes over a source's rows, which are the only way for a stage to read them.

A pass runs a job on every partition, in threads or on Dask workers. A stage may write the job
itself, or name the `Accumulator` objects that it wants, which are then all served by one scan.

The first pass also hashes the rows, for the run's fingerprint. Where nothing locks the source, each
later pass hashes them again, so that a run never mixes two states of its input.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from eigenindex.database.connections import Connection, limit_memory
from eigenindex.errors import refusal
from eigenindex.messages import listed
from eigenindex.model.batch import Batch
from eigenindex.sources.scan.dask import Work, Workers, on_workers
from eigenindex.sources.scan.partitions import Partition
from eigenindex.sources.scan.reader import WIDE, Digest, Job, Scan, Scanned
from eigenindex.sources.source import Source, changed_meanwhile
from eigenindex.threads import Progress, in_threads, threads

T = TypeVar("T")
# An accumulator's summaries by their keys, such as a period or a model.
Totals = dict[Any, Any]
_Records = dict[Partition, list[pa.RecordBatch]]

# Up to this many cells, which are 80 MB, later passes reuse the first one's Arrow records.
REMEMBERED_CELLS = 10_000_000
# A wide table may have more: it costs DuckDB most to scan, and has one partition for one core.
_WIDE_ALLOWANCE = 5
_HASH_RANGE = 2**64


def whole_batch(batch: Batch) -> Iterable[Batch]:
    """Leave a batch as it is. This is the `split` of an accumulator that needs no other."""
    return [batch]


@dataclass(frozen=True)
class Accumulator:
    """A statistic that is built up from summaries of the batches, in any order.

    Attributes:
        update: Summarizes some rows, as pairs of a key and a summary.
        merge: Joins two summaries that have the same key.
        finish: Makes the result from the merged summaries.
        split: Turns a batch into the pieces that `update` takes. Accumulators with the same `split`
            share those pieces, so none of them may change one.
        on_workers: False if it gathers rows, which are too many to send back from Dask workers.
            It then runs in this process.
        option: The setting that it serves, if that has no limit on size. Under Dask the setting is
            then refused, instead of being run here.
    """

    update: Callable[[Any], Iterable[tuple[Any, Any]]]
    merge: Callable[[Any, Any], Any]
    finish: Callable[[Totals], Any] = dict
    split: Callable[[Batch], Iterable[Any]] = whole_batch
    on_workers: bool = True
    option: str | None = None


class _Summarizer(NamedTuple):
    """An accumulator without its `finish`, which may hold what cannot be sent to a worker."""

    split: Callable[[Batch], Iterable[Any]]
    update: Callable[[Any], Iterable[tuple[Any, Any]]]
    merge: Callable[[Any, Any], Any]


def _no_progress(done: int, total: int) -> None:
    """Report nothing."""


@dataclass
class Passes:
    """Runs passes over an open source, and keeps what one pass can save the next.

    Attributes:
        source: The rows.
        progress: Is told how many partitions of a pass are done.
        workers: Runs the passes on a Dask cluster, in place of this process's threads.
        spans: The only spans to read, or None for all.
    """

    source: Source
    progress: Progress = _no_progress
    workers: Workers | None = None
    spans: frozenset[int] | None = None
    # The passes that `within` makes share these two. The digests are by the partitions' numbers.
    _digests: dict[int, Digest] = field(default_factory=dict)
    _remembered: _Records = field(default_factory=dict)

    def within(self, spans: Iterable[int]) -> "Passes":
        """Give passes that read only these spans."""
        chosen = frozenset(spans)
        if len(chosen) < len(self.source.layout.spans):
            return replace(self, spans=chosen)
        return replace(self, spans=None)

    @cached_property
    def hashing_in_numpy(self) -> "Passes":
        """Separate passes whose checksums are NumPy's, to match a fingerprint that was made so."""
        source = replace(self.source, scan=replace(self.source.scan, hashes_in_sql=False))
        return Passes(source, self.progress, self.workers)

    @property
    def has_checksums(self) -> bool:
        """Whether every partition has been hashed, so that `checksums` costs nothing."""
        return len(self._digests) == len(self.source.partitions)

    def gather(self, wanted: dict[str, Accumulator]) -> dict[str, Any]:
        """Compute some accumulators in one pass, and give each result under its name.

        Under Dask, those that cannot run on workers take a second pass in this process.
        """
        spread = {}
        local = {}
        for name, accumulator in wanted.items():
            if self.workers and not accumulator.on_workers:
                local[name] = accumulator
            else:
                spread[name] = accumulator
        self.refuse_on_workers(accumulator.option for accumulator in local.values())
        totals = self._totals(spread, locally=False) | self._totals(local, locally=True)
        with np.errstate(all="ignore"):
            # Popped, so that each one's memory is free before the next is finished.
            return {name: wanted[name].finish(totals.pop(name)) for name in wanted}

    def _totals(self, accumulators: dict[str, Accumulator], *, locally: bool) -> dict[str, Totals]:
        """Make one pass, and merge each accumulator's summaries from all the partitions."""
        if not accumulators:
            return {}
        summarizers = {
            name: _Summarizer(accumulator.split, accumulator.update, accumulator.merge)
            for name, accumulator in accumulators.items()
        }
        totals: dict[str, Totals] = {name: {} for name in accumulators}
        for partition_totals in self._results(partial(_summarize, summarizers), locally=locally):
            with np.errstate(all="ignore"):
                for name, summaries in partition_totals.items():
                    _merge_into(totals[name], summaries.items(), accumulators[name].merge)
        return totals

    def refuse_on_workers(self, options: Iterable[str | None]) -> None:
        """Raise if the passes go to Dask workers, and any of these settings gathers every row."""
        if not self.workers:
            return
        names = list(dict.fromkeys(filter(None, options)))
        if names:
            raise refusal("dask.unspreadable", options=listed(names))

    def over_partitions(self, job: Job[T]) -> list[T]:
        """Make one pass, and give the job's result for each partition that was read."""
        return list(self._results(job))

    def checksums(self, partitions: int | None = None) -> list[int]:
        """Give for each period the sum of the hashes of its rows.

        This costs a scan unless there has been a pass. With a number of `partitions`, only the rows
        of the first so many are counted.
        """
        counted = self.source.partitions[:partitions]
        self._hash([partition for partition in counted if partition.number not in self._digests])
        total = Digest()
        for partition in counted:
            total.update(self._digests[partition.number])
        return [total[place] % _HASH_RANGE for place in range(len(self.source.period_rows))]

    def _hash(self, partitions: list[Partition]) -> None:
        """Get the digests of some partitions."""
        if not partitions:
            return
        if not self.source.scan.hashes_in_sql:
            # NumPy hashes whatever a pass reads, so any job will do.
            replace(self, spans=None).over_partitions(_count_rows)
            return
        digests = list(self._map(self.source.scan.digest, partitions))
        self.source.require_unchanged()
        for partition, digest in zip(partitions, digests, strict=True):
            self._digests[partition.number] = digest

    def _results(self, job: Job[T], *, locally: bool = False) -> Iterator[T]:
        """Make one pass, and hash the rows if that is still to do or they may have changed."""
        source = self.source
        partitions, rows = self._rows_to_read()
        hashed = not self.has_checksums or source.unchanged is not None
        remembered = None
        if is_small(rows, len(source.scan.fields.values)) and (locally or not self.workers):
            remembered = self._remembered
        work = _Reading(
            scan=source.scan, job=job, hashed=hashed, spans=self.spans, remembered=remembered
        )
        try:
            # Closed at once after an error, so that no thread outlives the connection.
            with closing(self._map(work, partitions, locally=locally)) as outcomes:
                for partition, scanned in zip(partitions, outcomes, strict=True):
                    first_digest = self._digests.setdefault(partition.number, scanned.digest)
                    if hashed:
                        self._require_same_rows(first_digest, scanned.digest)
                    yield scanned.result
        except Exception:
            # A file that is being rewritten can cause any error, and is the one to report.
            source.require_unchanged()
            raise
        source.require_unchanged()

    def _rows_to_read(self) -> tuple[list[Partition], int]:
        """Give the partitions that a pass must read, and at most how many rows they will yield."""
        source = self.source
        if self.spans is None:
            return source.partitions, source.rows
        # The digests tell which periods each partition has.
        self.checksums()
        places = self._period_places
        partitions = [
            partition
            for partition in source.partitions
            if places & self._digests[partition.number].keys()
        ]
        if is_small(source.rows, len(source.scan.fields.values)):
            return partitions, source.rows  # They are in memory, and are filtered there.
        periods = source.layout.periods_of(sorted(self.spans))
        narrowed = [
            partition.where(source.scan.in_periods(partition, periods)) for partition in partitions
        ]
        return narrowed, sum(source.period_rows[place] for place in places)

    @cached_property
    def _period_places(self) -> set[int]:
        """The places of the periods in `spans`."""
        places: set[int] = set()
        for number, span in enumerate(self.source.layout.spans):
            if number in (self.spans or ()):
                places.update(span)
        return places

    def _require_same_rows(self, first: Digest, latest: Digest) -> None:
        """Raise if a partition's rows, in the periods that were read, are not as at first."""
        places = self._period_places
        if self.spans is None:
            places = first.keys() | latest.keys()
        if any((first[place] - latest[place]) % _HASH_RANGE for place in places):
            raise changed_meanwhile(self.source.place)

    def _map(
        self, work: Work[T], partitions: list[Partition], *, locally: bool = False
    ) -> Generator[T, None, None]:
        """Do some work on each partition, and give the results in their order."""
        source = self.source
        if self.workers and not locally:
            yield from on_workers(self.workers, source, work, partitions)
            return

        def on_cursor(partition: Partition) -> T:
            with source.connection.cursor() as cursor:
                return work(cursor, partition)

        limit_memory(source.connection, len(source.columns), scanners=threads())
        try:
            yield from in_threads(on_cursor, partitions, self.progress)
        finally:
            limit_memory(source.connection, len(source.columns))


def is_small(rows: int, width: int) -> bool:
    """Whether a table is kept in memory after its first pass."""
    if width > WIDE:
        return rows * width <= REMEMBERED_CELLS * _WIDE_ALLOWANCE
    return rows * width <= REMEMBERED_CELLS


@dataclass(frozen=True, kw_only=True)
class _Reading(Generic[T]):
    """Runs a job on any one partition. It is a class so that it can be sent to a worker.

    Attributes:
        scan: How the rows are read.
        job: What is done with their batches.
        hashed: Whether to hash them too.
        spans: The only spans whose batches the job gets, or None for all.
        remembered: Where records are kept between passes, or None if they are not.
    """

    scan: Scan
    job: Job[T]
    hashed: bool
    spans: frozenset[int] | None
    remembered: _Records | None

    def __call__(self, connection: Connection, partition: Partition) -> Scanned[T]:
        records = self._records(connection, partition)
        return self.scan.run(records, partition, self.job, hashed=self.hashed, spans=self.spans)

    def _records(self, connection: Connection, partition: Partition) -> Iterable[pa.RecordBatch]:
        if self.remembered is None:
            return self.scan.records(connection, partition, hashed=self.hashed)
        if partition not in self.remembered:
            records = self.scan.records(connection, partition, hashed=self.hashed)
            self.remembered[partition] = list(records)
        return self.remembered[partition]


def _count_rows(batches: Iterator[Batch], partition_number: int) -> int:
    return sum(map(len, batches))


def _summarize(
    summarizers: dict[str, _Summarizer], batches: Iterator[Batch], partition_number: int
) -> dict[str, Totals]:
    """The job of `gather`: give each accumulator's merged summaries of one partition."""
    totals: dict[str, Totals] = {name: {} for name in summarizers}
    names_by_split = defaultdict(list)
    for name, summarizer in summarizers.items():
        names_by_split[summarizer.split].append(name)

    def take_in(batch: Batch, split: Callable[[Batch], Iterable[Any]]) -> None:
        for rows in split(batch):
            for name in names_by_split[split]:
                _merge_into(totals[name], summarizers[name].update(rows), summarizers[name].merge)

    *earlier_splits, last_split = names_by_split
    # Bad values raise no warning here: validation reports them.
    with np.errstate(all="ignore"):
        for batch in batches:
            # A split may overwrite the values, so only the last one gets the batch itself.
            for split in earlier_splits:
                take_in(batch.copy(), split)
            take_in(batch, last_split)
            del batch  # The next one can have its memory.
    return totals


def _merge_into(
    totals: Totals, summaries: Iterable[tuple[Any, T]], merge: Callable[[T, T], T]
) -> None:
    """Add summaries to the totals in place, since those may be large."""
    for key, summary in summaries:
        if key in totals:
            totals[key] = merge(totals[key], summary)
        else:
            totals[key] = summary
