"""Why one entity has its score, and why it moved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses.changes import TURN_ON, changes, from_lists, ranked_periods
from eigenindex.analyses.comparing import comparable
from eigenindex.errors import InputError, refusal, suggest
from eigenindex.messages import msg, quoted
from eigenindex.model.batch import PERIOD, row_label
from eigenindex.model.fitted import WHOLE, FittedIndex
from eigenindex.model.selection import find_period
from eigenindex.pca_ops.arrays import Vector
from eigenindex.results.store import Results, StoredRun
from eigenindex.schemas.definition.settings import fold

_MOST_SUGGESTED_FROM = 50_000
# A run and a period. None stands for the usual one.
When = tuple[int | None, str | None]


@dataclass(frozen=True)
class Standing:
    """An entity at one moment."""

    run_id: int
    period: str
    rank: int
    ranked: int
    score: float
    median: float
    values: dict[str, float | str | None]  # as in the source
    contributions: dict[str, float]  # dummies are summed under their indicator
    constant: float


@dataclass(frozen=True)
class Explanation:
    """Where an entity stands and, if it was ranked before, how it got there."""

    entity: str
    after: Standing
    before: Standing | None = None
    change: dict[str, Any] | None = None  # a row of the changes view
    parts: dict[str, float] | None = None
    note: str | None = None


def explain(results: Results, entity: Sequence[str], since: When, until: When) -> Explanation:
    """Compare with the previous period of a panel, or else with the previous run."""
    runs, (from_run, from_period), (to_run, to_period) = results.runs(), since, until
    later = results.open(results.find(runs, to_run))
    if not later.run.rows_ranked:
        raise refusal("explain.matrix", run_id=later.run.run_id)
    if not later.folder.has("inputs"):
        raise refusal("explain.no_inputs", run_id=later.run.run_id, advice=TURN_ON)
    new, period = later.folder.model(), _period(later, to_period, "--to")
    keys = _find_entity(later, entity)
    name = row_label(keys)
    if (after := _standing(later, new, keys, period)) is None:
        raise InputError(_absence(later, keys, period))

    earlier, old, old_period = later, new, period
    if from_run is not None or (period == WHOLE and from_period is None):
        run = later.run.replaced_run_id if from_run is None else from_run
        if from_run is None and run not in [one.run_id for one in runs]:
            return Explanation(name, after, note=msg("explain.no_earlier_run"))
        earlier = results.open(results.find(runs, run))
        if not earlier.folder.has("inputs"):
            note = msg("explain.run_without_inputs", run=run, advice=TURN_ON)
            return Explanation(name, after, note=note)
        if not comparable(earlier, later):
            return Explanation(name, after, note=msg("explain.other_keys", run=run))
        old = earlier.folder.model()
    if from_period is not None:
        old_period = _period(earlier, from_period, "--from")
    elif from_run is None and period != WHOLE:
        periods = ranked_periods(later)
        if period == periods[0] or not later.folder.read("periods")["ordered"][0]:
            return Explanation(name, after, note=msg("explain.no_earlier_period"))
        old_period = periods[periods.index(period) - 1]
    old_keys = _same_keys(earlier, later, keys)
    if (before := _standing(earlier, old, old_keys, old_period)) is None:
        return Explanation(name, after, note=_absence(earlier, old_keys, old_period))

    found: list[Vector] = []

    def keep(tables: Iterator[pa.Table]) -> None:
        for table in tables:
            found.extend(pl.DataFrame(table).filter(_is(keys))["parts"].to_numpy())

    table = changes((earlier, old), (later, new), [(old_period, period)], results.scratch, keep)
    change = table.filter(_is(keys)).row(0, named=True)
    parts = dict(zip(new.sources, found[0].tolist(), strict=True))
    return Explanation(name, after, before, change, parts)


def _period(run: StoredRun, wanted: str | None, option: str) -> str:
    periods = tuple(ranked_periods(run))
    if wanted is None:
        return periods[-1]
    if periods == (WHOLE,):
        raise refusal("explain.no_periods", option=option)
    return periods[find_period(wanted, periods, option)]


def _is(keys: Sequence[str]) -> pl.Expr:
    return pl.all_horizontal(pl.col(f"k{n}").cast(pl.String) == key for n, key in enumerate(keys))


def _rows(run: StoredRun, part: str, period: str) -> pl.LazyFrame:
    rows = run.folder.scan(part)
    return rows if period == WHOLE else rows.filter(pl.col(PERIOD).cast(pl.String) == period)


def _same_keys(earlier: StoredRun, later: StoredRun, keys: list[str]) -> list[str]:
    """The key values in the order of an earlier run's entity columns."""
    by_name = {fold(key.name): value for key, value in zip(later.run.keys, keys, strict=False)}
    names = [fold(key.name) for key in earlier.run.keys[: len(keys)]]
    return [by_name[name] for name in names] if set(names) == set(by_name) else keys


def _find_entity(run: StoredRun, wanted: Sequence[str]) -> list[str]:
    columns = [key for key in run.run.keys if key.field != PERIOD]
    if len(wanted) != len(columns):
        count, names = msg("count.values", n=len(columns)), quoted(key.name for key in columns)
        raise refusal("explain.key_count", count=count, names=names)
    text = pl.col([key.field for key in columns]).cast(pl.String)
    entities = pl.concat([run.folder.scan(part).select(text) for part in ("scores", "excluded")])
    loosely = pl.all_horizontal(
        pl.col(key.field).str.strip_chars().str.to_lowercase() == value.strip().lower()
        for key, value in zip(columns, wanted, strict=True)
    )
    for match in (_is(wanted), loosely):
        if len(found := entities.filter(match).unique().head(2).collect()) == 1:
            return list(found.row(0))
    some = entities.head(_MOST_SUGGESTED_FROM).unique().collect()
    name, known = row_label(wanted), [row_label(row) for row in some.rows()]
    hint = suggest(name, known) or msg("explain.named_like", names=quoted(sorted(known)[:3]))
    raise refusal("explain.no_entity", run_id=run.run.run_id, name=name, hint=hint)


def _absence(run: StoredRun, keys: list[str], period: str) -> str:
    reasons = _rows(run, "excluded", period).filter(_is(keys)).collect()["reason"]
    when = msg("when.step", step=run.run.run_id)
    if period:
        when = msg("when.period_of_run", period=period, run_id=run.run.run_id)
    why = reasons[0] if len(reasons) else msg("explain.no_row")
    return msg("explain.not_ranked", entity=row_label(keys), when=when, why=why)


def _standing(run: StoredRun, fitted: FittedIndex, keys: list[str], period: str) -> Standing | None:
    scores = _rows(run, "scores", period)
    own = scores.filter(_is(keys)).select("rank", "score").collect()
    if own.is_empty():
        return None
    ranked, median = scores.select(pl.len(), pl.col("score").median()).collect().row(0)
    model = fitted.model_for(period)
    stored = _rows(run, "inputs", period).filter(_is(keys)).select("raw").collect()
    raw = from_lists(stored["raw"].to_arrow(), len(fitted.sources))
    levels = model.preparation.levels
    values: dict[str, float | str | None] = {
        name: None if np.isnan(value) else levels[name][int(value)] if name in levels else value
        for name, value in zip(fitted.sources, raw[:, 0].tolist(), strict=True)
    }
    solution = model.solution
    each = model.centred(raw)[:, 0] * solution.weights / solution.scale
    sums = np.bincount(model.preparation.origin, each).tolist()
    parts = dict(zip(fitted.sources, sums, strict=True))
    (rank, score), run_id = own.row(0), run.run.run_id
    return Standing(run_id, period, rank, ranked, score, median, values, parts, solution.constant)
