"""Rows whose rank is decided by an end of a scale, and not by their values.

A geometric mean is 0 once a value is at or beyond the low end of its scale. TOPSIS counts a value
beyond either end as that end. Both happen most where a kept model scores new rows.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import Analysis, Observer, Output, RankedSegment, ScoredRows
from eigenindex.model.batch import PERIOD, Batch, Layout
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import WHOLE, FittedIndex, Model
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.statistics.ranks import rows_by_group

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
        """Give the count, the indicators and the examples of both sets of rows."""
        examples = sorted((self.examples | other.examples).items())[:_MOST_ROWS_NAMED]
        return RowsAtEnd(
            self.count + other.count, self.indicators | other.indicators, dict(examples)
        )


def _has_ends(fitted: FittedIndex) -> bool:
    return any(model.solution.nonlinear for model in fitted.models.values())


def _observer(fitted: FittedIndex, earlier: FittedIndex | None, layout: Layout) -> Observer | None:
    if not _has_ends(fitted):
        return None
    return Observer(update=partial(_rows_at_ends, layout), merge=RowsAtEnd.merge)


def _rows_at_ends(
    layout: Layout, scored: ScoredRows
) -> Iterator[tuple[tuple[str, str], RowsAtEnd]]:
    """The rows of a batch that lie at an end of a scale, by period and kind of notice."""
    model = scored.model
    rows = scored.rows
    tree = model.solution.nonlinear
    if not tree:
        return
    center = model.solution.center[:, None]
    # Most batches lie within every scale, which each column's lowest and highest value can show.
    extremes = np.column_stack([scored.centred.min(axis=1), scored.centred.max(axis=1)]) + center
    if (extremes > 0).all() and not _is_beyond(extremes).any():
        return
    values = scored.centred + center
    at_fault = {ZERO_SCORES: _zeroing(tree, values), BEYOND_SCALE: _capped(tree, values)}
    for kind, cells in at_fault.items():
        places = np.flatnonzero(cells.any(axis=0))
        if not len(places):
            continue
        if rows.period is None:
            yield (WHOLE, kind), _described(model, rows, cells, places)
            continue
        for period, in_period in rows_by_group(rows.period[places]):
            yield (layout.periods[period], kind), _described(model, rows, cells, places[in_period])


def _zeroing(tree: Node, values: Matrix) -> Mask:
    """The (p, n) cells that make a geometric mean 0."""
    cells = np.zeros(values.shape, bool)
    for node in tree.walk():
        if node.aggregate == "geometric":
            low = (values <= 0) & _has_weight_under(node, len(values))
            rows = np.flatnonzero(low.any(axis=0))
            cells[:, rows] |= low[:, rows] & (node.score(values[:, rows]) == 0)
    return cells


def _capped(tree: Node, values: Matrix) -> Mask:
    """The (p, n) cells of which TOPSIS ignores the part beyond the scale."""
    cells = np.zeros(values.shape, bool)
    for node in tree.walk():
        if node.aggregate == "closeness":  # as TOPSIS aggregates
            beyond = _is_beyond(values) & _has_weight_under(node, len(values))
            rows = np.flatnonzero(beyond.any(axis=0))
            # If its inputs are pillars, their scores may be within the scale all the same.
            has_input_beyond = _is_beyond(node.inputs(values[:, rows])).any(axis=0)
            cells[:, rows] |= beyond[:, rows] & has_input_beyond
    return cells


def _is_beyond(values: Matrix) -> Mask:
    return (values < -_ROUNDING) | (values > 1 + _ROUNDING)


def _has_weight_under(node: Node, width: int) -> Mask:
    """Tell which indicators have any weight under a node, as a (p, 1) mask."""
    return node.down(width, lambda child: child.shares)[:, None] > 0


def _described(model: Model, rows: Batch, cells: Mask, places: Integers) -> RowsAtEnd:
    """Sum up the rows at some places of a batch, given the (p, n) cells at fault."""
    columns = np.flatnonzero(cells[:, places].any(axis=1))
    named = places[np.argsort(rows.key_hash[places])[:_MOST_ROWS_NAMED]]
    return RowsAtEnd(
        count=len(places),
        indicators=frozenset(model.names[column] for column in columns),
        examples={int(rows.key_hash[row]): rows.label(row) for row in named.tolist()},
    )


def _store(ranking: RankedSegment) -> Output:
    """Store the facts of each notice, so that later runs can give it for unchanged periods."""
    if not _has_ends(ranking.fitted):
        return Output()
    rows = []
    for (period, kind), at_end in sorted(ranking.observed.items()):
        facts = {
            "n": at_end.count,
            "rows": sorted(at_end.examples.values()),
            "indicators": sorted(at_end.indicators)[:_MOST_INDICATORS_NAMED],
            "total": len(at_end.indicators),
        }
        rows.append((period, kind, json.dumps(facts, ensure_ascii=False)))
    schema = dict.fromkeys([PERIOD, "kind", "facts"], pl.String)
    return Output(frames={"scale_ends": pl.DataFrame(rows, schema, orient="row")})


def _warn(ranking: RankedSegment) -> list[Findings]:
    if not ranking.tables.has("scale_ends"):
        return []
    findings = {period: Findings(period=period) for period in ranking.layout.periods or [WHOLE]}
    for period, kind, facts in ranking.tables.read("scale_ends").rows():
        if kind == ZERO_SCORES:
            findings[period].warn("zero_scores", **json.loads(facts))
        else:
            findings[period].warn("beyond_scale", **json.loads(facts))
    return list(findings.values())


SCALE_ENDS = Analysis(
    name="scale_ends", run=_store, tables=("scale_ends",), review=_warn, observer=_observer
)
