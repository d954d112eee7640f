"""Reading a faulty table again, to count the rows with each fault and name the first few."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from eigenindex.model.batch import Batch
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.statistics.missing_codes import EXAMPLES
from eigenindex.sources.scan.passes import Passes

Kind = TypeVar("Kind", bound=Hashable)

# Takes a column's place and some of its values. Gives each kind of fault with its positions.
Test = Callable[[int, Vector], Iterable[tuple[Kind, Integers]]]


class Example(NamedTuple):
    """A row as messages name it, and its bad value."""

    row: str
    value: float


@dataclass(frozen=True)
class Cases:
    """How many rows have one fault in one column, and the first of them."""

    count: int
    examples: list[Example]


@dataclass
class Search(Generic[Kind]):
    """What a search for faults has found.

    Attributes:
        cases: By the column's place and the kind of fault.
        stopped_early: Whether it gave up counting in some column, so that counts may be too low.
    """

    cases: dict[tuple[int, Kind], Cases] = field(default_factory=dict)
    stopped_early: bool = False

    def add(self, key: tuple[int, Kind], cases: Cases) -> None:
        """Take in further cases."""
        earlier = self.cases.get(key, Cases(0, []))
        examples = earlier.examples + cases.examples
        self.cases[key] = Cases(earlier.count + cases.count, examples[:EXAMPLES])


def find_cases(
    passes: Passes, columns: Sequence[int], test: Test[Kind], most_faults: float = math.inf
) -> Search[Kind]:
    """Test some columns of every row, in one pass.

    Args:
        passes: The rows.
        columns: Places among the indicators and then the side columns.
        test: Finds the faults.
        most_faults: A partition stops testing a column once it has found this many faults in it.
    """
    whole: Search[Kind] = Search()
    for part in passes.over_partitions(partial(_search_partition, columns, test, most_faults)):
        whole.stopped_early |= part.stopped_early
        for key, cases in part.cases.items():
            whole.add(key, cases)
    return whole


def _search_partition(
    columns: Sequence[int],
    test: Test[Kind],
    most_faults: float,
    batches: Iterator[Batch],
    number: int,
) -> Search[Kind]:
    """Do `find_cases` for one partition. A pass gives its `number`, which is not needed here."""
    search: Search[Kind] = Search()
    counts = dict.fromkeys(columns, 0)
    for batch in batches:
        values = [*batch.raw, *batch.side.values()]
        still_counted = [column for column, count in counts.items() if count < most_faults]
        for column in still_counted:
            for kind, rows in test(column, values[column]):
                first = [Example(batch.label(row), values[column][row]) for row in rows[:EXAMPLES]]
                search.add((column, kind), Cases(len(rows), first))
                counts[column] += len(rows)
    search.stopped_early = max(counts.values()) >= most_faults
    return search
