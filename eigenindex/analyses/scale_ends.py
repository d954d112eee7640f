"""Rows whose rank is decided by an end of a scale, and not by their values.

A geometric mean is 0 once a value is at or beyond the low end of its scale. TOPSIS counts a value
beyond either end as that end. Both happen most where a kept model scores new rows.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.model.batch import Batch, Layout
from eigenindex.model.description.findings import Findings, Notice
from eigenindex.model.index import WHOLE, Model
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.statistics.ranks import members
from eigenindex.results.run_folder import RunFolder

ZERO_SCORES = "zero_scores"
BEYOND_SCALE = "beyond_scale"
_MOST_ROWS_NAMED = 5
_MOST_INDICATORS_NAMED = 20
# Centring a value and adding the center back moves it by far less than this.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class RowsAtEnd:
    """How many rows there are, the indicators at fault, and the names of a few of the rows."""

    count: int
    indicators: frozenset[str]
    examples: dict[int, str]  # by the hash of their keys, so that the order of rows has no say

    def merge(self, other: "RowsAtEnd") -> "RowsAtEnd":
        """Of both sets of rows."""
        examples = sorted((self.examples | other.examples).items())[:_MOST_ROWS_NAMED]
        return RowsAtEnd(
            self.count + other.count, self.indicators | other.indicators, dict(examples)
        )


# By period and kind of notice.
AtEnds = dict[tuple[str, str], RowsAtEnd]


def find(model: Model, rows: Batch, centred: Matrix, layout: Layout) -> AtEnds:
    """Look through some rows, given their (p, n) centred values."""
    tree = model.solution.nonlinear
    if not tree:
        return {}
    center = model.solution.center[:, None]
    extremes = np.column_stack([centred.min(axis=1), centred.max(axis=1)]) + center
    if (extremes > 0).all() and not _is_beyond(extremes).any():
        return {}
    x = centred + center
    found = {}
    for kind, cells in ((ZERO_SCORES, _zeroing(tree, x)), (BEYOND_SCALE, _capped(tree, x))):
        places = np.flatnonzero(cells.any(axis=0))
        if not len(places):
            continue
        if rows.period is None:
            found[WHOLE, kind] = _described(model, rows, cells, places)
            continue
        for period, some in members(rows.period[places]):
            found[layout.periods[period], kind] = _described(model, rows, cells, places[some])
    return found


def _zeroing(tree: Node, x: Matrix) -> Mask:
    """The (p, n) cells that make a geometric mean 0."""
    cells = np.zeros(x.shape, bool)
    for node in tree.walk():
        if node.aggregate == "geometric":
            low = (x <= 0) & _counts_in(node, len(x))
            rows = np.flatnonzero(low.any(axis=0))
            cells[:, rows] |= low[:, rows] & (node.score(x[:, rows]) == 0)
    return cells


def _capped(tree: Node, x: Matrix) -> Mask:
    """The (p, n) cells of which TOPSIS ignores the part beyond the scale."""
    cells = np.zeros(x.shape, bool)
    for node in tree.walk():
        if node.aggregate == "closeness":
            beyond = _is_beyond(x) & _counts_in(node, len(x))
            rows = np.flatnonzero(beyond.any(axis=0))
            cells[:, rows] |= beyond[:, rows] & _is_beyond(node.inputs(x[:, rows])).any(axis=0)
    return cells


def _is_beyond(values: Matrix) -> Mask:
    return (values < -_ROUNDING) | (values > 1 + _ROUNDING)


def _counts_in(node: Node, width: int) -> Mask:
    """A column with a row for each indicator: whether it has any weight under a node."""
    return node.down(width, lambda each: each.shares)[:, None] > 0


def _described(model: Model, rows: Batch, cells: Mask, places: Integers) -> RowsAtEnd:
    columns = np.flatnonzero(cells[:, places].any(axis=1))
    named = places[np.argsort(rows.key_hash[places])[:_MOST_ROWS_NAMED]]
    return RowsAtEnd(
        count=len(places),
        indicators=frozenset(model.names[j] for j in columns),
        examples={int(rows.key_hash[row]): rows.label(row) for row in named.tolist()},
    )


def merged(parts: Iterable[AtEnds]) -> AtEnds:
    """Of all those rows."""
    found: AtEnds = {}
    for part in parts:
        for key, rows in part.items():
            found[key] = found[key].merge(rows) if key in found else rows
    return found


def warnings(
    at_ends: AtEnds, layout: Layout, earlier: RunFolder | None, shared: Collection[str]
) -> list[Findings]:
    """The warnings of each period. The `shared` ones have those of the earlier run."""
    found = {period: Findings(period=period) for period in layout.periods or [WHOLE]}
    for (period, kind), rows in sorted(at_ends.items()):
        facts = {
            "n": rows.count,
            "rows": sorted(rows.examples.values()),
            "indicators": sorted(rows.indicators)[:_MOST_INDICATORS_NAMED],
            "total": len(rows.indicators),
        }
        if kind == ZERO_SCORES:
            found[period].warn("zero_scores", **facts)
        else:
            found[period].warn("beyond_scale", **facts)
    if earlier:
        ours = pl.col("kind").is_in([ZERO_SCORES, BEYOND_SCALE])
        stored = earlier.read("notices").filter(ours, pl.col("period").is_in(list(shared)))
        for row in stored.iter_rows(named=True):
            notice = Notice(row["level"], row["kind"], row["message"], row["facts"])
            found[row["period"]].notices.append(notice)
    return [findings for findings in found.values() if findings.notices]
