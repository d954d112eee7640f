"""Why one entity has its score, and why it moved."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from eigenindex.analyses.changes.comparing import comparable
from eigenindex.analyses.changes.row_changes import changes, ranked_periods
from eigenindex.errors import InputError, refusal, suggest
from eigenindex.messages import msg, quoted
from eigenindex.model.batch import PERIOD, row_label
from eigenindex.model.index import WHOLE
from eigenindex.model.preparation.selection import find_period
from eigenindex.pca_ops.arrays import Vector
from eigenindex.report.explain.entity_profile import Standing, has_rows, is_entity, rows_of
from eigenindex.report.published import named, segments_named, settings_of
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import Results, StoredRun
from eigenindex.schemas.definition.settings import fold

_MOST_SUGGESTED_FROM = 50_000
# A run and a period. None stands for the usual one.
When = tuple[int | None, str | None]


# Gives a run with the inputs of some periods, or raises an `InputError` that says why it cannot.
WithInputs = Callable[[StoredRun, Sequence[str]], StoredRun]


@dataclass(frozen=True)
class Explanation:
    """Where an entity stands and, if it was ranked before, how it got there."""

    entity: str
    after: Standing
    before: Standing | None = None
    change: dict[str, Any] | None = None  # a row of the changes view
    parts: dict[str, float] | None = None
    note: str | None = None


def explain(
    results: Results,
    entity: Sequence[str],
    since: When,
    until: When,
    with_inputs: WithInputs,
    segment: str | None = None,
) -> Explanation:
    """Compare with the previous period of a panel, or else with the previous run."""
    runs, (to_run, to_period) = results.runs(), until
    later = results.open(results.find(runs, to_run))
    if not later.run.rows_ranked:
        raise refusal("explain.matrix", run_id=later.run.run_id)
    later, keys = _find_segment(later, entity, segment)
    after = _standing(later, keys, _period(later, to_period, "--to"), with_inputs)
    name = named(row_label(keys), after.own.get("label"))
    if isinstance(found := _earlier(results, runs, after, since), str):
        return Explanation(name, after, note=found)
    try:
        before = _standing(found[0], _same_keys(found[0], later, keys), found[1], with_inputs)
    except InputError as error:
        return Explanation(name, after, note=error.problems[0])
    parts: list[Vector] = []

    def keep(tables: Iterator[pa.Table]) -> None:
        for table in tables:
            parts.extend(pl.DataFrame(table).filter(is_entity(keys))["parts"].to_numpy())

    sides = (before.inputs, before.fitted), (after.inputs, after.fitted)
    table = changes(*sides, [(before.period, after.period)], results.scratch, keep)
    change = table.filter(is_entity(keys)).row(0, named=True)
    each = zip(after.fitted.sources, parts[0].tolist(), strict=True)
    return Explanation(
        name, after, before, change, dict(each) if before.model.solution.additive else {}
    )


def _earlier(
    results: Results, runs: Sequence[Run], after: Standing, since: When
) -> tuple[StoredRun, str] | str:
    """The run and the period to compare with, or why there is none."""
    (from_run, from_period), earlier, period = since, after.stored, after.period
    if from_run is not None or (period == WHOLE and from_period is None):
        run = earlier.run.replaced_run_id if from_run is None else from_run
        if from_run is None and run not in [one.run_id for one in runs]:
            return msg("explain.no_earlier_run")
        own = results.open(results.find(runs, run)).segments.get(after.stored.folder.segment)
        if not (own and comparable(own, after.stored)):
            return msg("explain.other_keys", run=run)
        earlier = own
    if from_period is not None:
        return earlier, _period(earlier, from_period, "--from")
    if from_run is not None or period == WHOLE:
        return earlier, period
    periods = ranked_periods(earlier)
    if not earlier.folder.read("periods")["ordered"][0]:
        return msg("explain.unordered")
    if period == periods[0]:
        return msg("explain.no_earlier_period")
    return earlier, periods[periods.index(period) - 1]


def _period(run: StoredRun, wanted: str | None, option: str) -> str:
    periods = tuple(ranked_periods(run))
    if wanted is None:
        return periods[-1]
    if periods == (WHOLE,):
        raise refusal("explain.no_periods", option=option)
    return periods[find_period(wanted, periods, option)]


def _same_keys(earlier: StoredRun, later: StoredRun, keys: list[str]) -> list[str]:
    """The key values in the order of an earlier run's entity columns."""
    by_name = {fold(key.name): value for key, value in zip(later.run.keys, keys, strict=False)}
    names = [fold(key.name) for key in earlier.run.keys[: len(keys)]]
    return [by_name[name] for name in names] if set(names) == set(by_name) else keys


def _find_segment(
    run: StoredRun, wanted: Sequence[str], segment: str | None
) -> tuple[StoredRun, list[str]]:
    """The part of a run that has an entity, and its keys."""
    found, errors = [], []
    for own in segments_named(run.segments, segment).values():
        try:
            found.append((own, _find_entity(own, wanted)))
        except InputError as error:
            errors.append(error)
    if len(found) > 1:
        labels = quoted(own.folder.segment for own, _ in found)
        raise refusal("segments.entity_in_several", name=row_label(wanted), segments=labels)
    if not found:
        raise errors[0]
    return found[0]


def _find_entity(run: StoredRun, wanted: Sequence[str]) -> list[str]:
    columns = [key for key in run.run.keys if key.field != PERIOD]
    text = pl.col([key.field for key in columns]).cast(pl.String)
    parts = (run.folder.scan(part) for part in ("scores", "excluded") if run.folder.rows(part))
    entities = pl.concat([part.select(text, pl.col("^label$")) for part in parts])
    has_labels = "label" in entities.collect_schema()

    def like(field: str, value: str) -> pl.Expr:
        return pl.col(field).str.strip_chars().str.to_lowercase() == value.strip().lower()

    matches = (
        [pl.col("label") == wanted[0], like("label", wanted[0])]
        if has_labels and len(wanted) == 1
        else []
    )
    if len(wanted) == len(columns):
        loosely = pl.all_horizontal(map(like, (key.field for key in columns), wanted))
        matches = [is_entity(wanted), *matches[:1], loosely, *matches[1:]]
    if not matches:
        count, names = msg("count.values", n=len(columns)), quoted(key.name for key in columns)
        raise refusal("explain.key_count", count=count, names=names)
    for match in matches:
        found = entities.filter(match).select(text).unique().sort(text).head(8).collect().rows()
        if len(found) == 1:
            return list(found[0])
        if found:
            raise refusal(
                "explain.several", name=row_label(wanted), names=quoted(map(row_label, found))
            )
    some = entities.head(_MOST_SUGGESTED_FROM).unique().collect()
    name, known = row_label(wanted), [row_label(row) for row in some.select(text).rows()]
    known += some["label"].drop_nulls().to_list() if has_labels else []
    hint = suggest(name, known) or msg("explain.named_like", names=quoted(sorted(known)[:3]))
    raise refusal("explain.no_entity", run_id=run.run.run_id, name=name, hint=hint)


def _standing(run: StoredRun, keys: list[str], period: str, with_inputs: WithInputs) -> Standing:
    own = rows_of(run.folder, "scores", period).filter(is_entity(keys)).collect()
    if own.is_empty():
        reasons = (
            rows_of(run.folder, "excluded", period).filter(is_entity(keys)).collect()["reason"]
        )
        when = msg("when.step", step=run.run.run_id)
        if period:
            when = msg("when.period_of_run", period=period, run_id=run.run.run_id)
        why = run.folder.message(reasons[0]) if len(reasons) else msg("explain.no_row")
        raise refusal("explain.not_ranked", entity=row_label(keys), when=when, why=why)
    inputs = run if has_rows(run.folder, "inputs", period) else with_inputs(run, [period])
    row, settings = own.row(0, named=True), settings_of(run.run)
    return Standing(
        run, inputs, inputs.folder.model(), settings, keys, period, row, row["rank"], row["score"]
    )
