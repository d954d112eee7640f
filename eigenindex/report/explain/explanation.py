"""Gathering why one entity has its score, and why it moved.

This is the first half of the command `explain`. It picks the two moments to compare and splits the
change between them into its causes. `explanation_text.py` then words the result.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from eigenindex.analyses.changes.comparing import FittedRun, comparable
from eigenindex.analyses.changes.row_changes import changes
from eigenindex.errors import InputError, refusal
from eigenindex.messages import msg
from eigenindex.model.batch import row_label
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.index import WHOLE
from eigenindex.model.preparation.selection import find_period
from eigenindex.pca_ops.arrays import Vector
from eigenindex.report.explain.entity_profile import EntityProfile, has_rows, is_entity, rows_of
from eigenindex.report.explain.lookup import find_entity
from eigenindex.report.published import label_with_key
from eigenindex.results.periods import PeriodPair, ranked_rows_by_period
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import Results, StoredRun
from eigenindex.results.stored_settings import settings_of
from eigenindex.schemas.definition.settings import fold

# A run's number and a period, as the user gave them. None stands for the usual one.
When = tuple[int | None, str | None]

# Gives a run with the inputs of some periods, or raises an `InputError` that says why it cannot.
WithInputs = Callable[[StoredRun, Sequence[str]], StoredRun]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Where an entity stands and, if it was ranked before, how it got there.

    Attributes:
        entity: Its name in a sentence.
        after: Where it stands.
        before: Where it stood, or None if there is nothing to compare with.
        change: With `before`, its row as the view `_changes` would have it.
        parts: With `before`, each indicator's part of the change of score. Empty for a score that
            is no sum of parts.
        note: Without `before`, why there is none.
    """

    entity: str
    after: EntityProfile
    before: EntityProfile | None = None
    change: dict[str, Any] | None = None
    parts: dict[str, float] | None = None
    note: str | None = None


@dataclass(frozen=True)
class _Moment:
    """One period of one run. The period is `WHOLE` for an index without periods."""

    stored: StoredRun
    period: str


def explain(
    results: Results,
    entity: Sequence[str],
    since: When,
    until: When,
    with_inputs: WithInputs,
    segment: str | None = None,
) -> Explanation:
    """Explain an entity's score, and its change since an earlier moment.

    Args:
        results: The index's stored runs.
        entity: A value for each entity column, or else one label.
        since: The moment to compare with. The usual one is the previous period of a panel, or
            else the previous run.
        until: The moment to explain. The usual one is the latest period of the current run.
        with_inputs: Called for a run that has not kept the inputs of a period.
        segment: The segment to look in, where several have the entity.

    Raises:
        InputError: If a run, a period or the entity is not found, or if the entity is not ranked
            at `until`. That it was not ranked at `since` only gives a note.
    """
    runs = results.runs()
    to_run, to_period = until
    stored = results.open(results.find(runs, to_run))
    if not stored.run.rows_ranked:
        raise refusal("explain.matrix", run_id=stored.run.run_id)
    match = find_entity(stored, entity, segment)
    later = _Moment(match.stored, _chosen_period(match.stored, to_period, "--to"))
    after = _profile(later, match.keys, with_inputs)
    name = label_with_key(row_label(match.keys), after.score_row.get("label"))

    earlier = _earlier_moment(results, runs, later, since)
    if isinstance(earlier, str):
        return Explanation(entity=name, after=after, note=earlier)
    earlier_keys = _reordered(match.keys, later.stored.run, earlier.stored.run)
    try:
        before = _profile(earlier, earlier_keys, with_inputs)
    except InputError as error:
        return Explanation(entity=name, after=after, note=error.problems[0])
    return _compared(name, before, after, results)


def _compared(
    name: str, before: EntityProfile, after: EntityProfile, results: Results
) -> Explanation:
    """Split an entity's change into its causes, by the code that makes the view `_changes`."""
    is_the_entity = is_entity(after.keys)
    entity_parts: list[Vector] = []

    # The parts of all rows come as a stream, since they may not fit in memory.
    def keep_its_parts(tables: Iterator[pa.Table]) -> None:
        for table in tables:
            entity_parts.extend(pl.DataFrame(table).filter(is_the_entity)["parts"].to_numpy())

    all_changes = changes(
        FittedRun(before.inputs, before.fitted),
        FittedRun(after.inputs, after.fitted),
        [PeriodPair(before.period, after.period)],
        results.scratch,
        keep_its_parts,
    )
    change = all_changes.filter(is_the_entity).row(0, named=True)
    parts = {}
    if before.model.solution.additive:
        parts = dict(zip(after.fitted.sources, entity_parts[0].tolist(), strict=True))
    return Explanation(entity=name, after=after, before=before, change=change, parts=parts)


def _earlier_moment(
    results: Results, runs: Sequence[Run], later: _Moment, since: When
) -> _Moment | str:
    """The moment to compare with, or a message that says why there is none."""
    from_run, from_period = since
    if from_run is None:
        if from_period is not None:
            return _Moment(later.stored, _chosen_period(later.stored, from_period, "--from"))
        if later.period != WHOLE:
            return _previous_period(later)
        from_run = later.stored.run.replaced_run_id
        if from_run not in [run.run_id for run in runs]:
            return _no_previous_run(runs)

    segments = results.open(results.find(runs, from_run)).segments
    earlier = segments.get(later.stored.tables.segment)
    if not (earlier and comparable(earlier, later.stored)):
        return msg("explain.other_keys", run=from_run)
    if from_period is None:
        return _Moment(earlier, later.period)
    return _Moment(earlier, _chosen_period(earlier, from_period, "--from"))


def _no_previous_run(runs: Sequence[Run]) -> str:
    """Say that the previous run is not there, with a way out only if there is one."""
    if len(runs) == 1:
        return msg("explain.only_run")
    return msg("explain.no_earlier_run")


def _previous_period(moment: _Moment) -> _Moment | str:
    """The ranked period before a moment's, or a message that says why there is none."""
    periods = list(ranked_rows_by_period(moment.stored.tables))
    if len(periods) == 1:
        return msg("explain.only_period")
    if not moment.stored.tables.read("periods")["ordered"][0]:
        return msg("explain.unordered")
    if moment.period == periods[0]:
        return msg("explain.no_earlier_period")
    return _Moment(moment.stored, periods[periods.index(moment.period) - 1])


def _chosen_period(stored: StoredRun, text: str | None, option: str) -> str:
    """The ranked period that the user gave to an option or, if none was given, the latest."""
    periods = tuple(ranked_rows_by_period(stored.tables))
    if text is None:
        return periods[-1]
    if periods == (WHOLE,):
        raise refusal("explain.no_periods", option=option)
    return periods[find_period(text, periods, option)]


def _reordered(keys: list[str], later: Run, earlier: Run) -> list[str]:
    """A later run's key values, in the order in which an earlier run lists those columns."""
    by_column = {fold(key.name): value for key, value in zip(later.keys, keys, strict=False)}
    earlier_columns = [fold(key.name) for key in earlier.keys[: len(keys)]]
    if set(earlier_columns) != set(by_column):
        return keys
    return [by_column[column] for column in earlier_columns]


def _profile(moment: _Moment, keys: list[str], with_inputs: WithInputs) -> EntityProfile:
    """An entity's profile at a moment. Raises an `InputError` if it is not ranked then."""
    stored = moment.stored
    scores = rows_of(stored.tables, "scores", moment.period).filter(is_entity(keys)).collect()
    if scores.is_empty():
        raise _not_ranked(moment, keys)
    inputs = stored
    if not has_rows(stored.tables, "inputs", moment.period):
        inputs = with_inputs(stored, [moment.period])
    return EntityProfile(
        stored=stored,
        inputs=inputs,
        fitted=inputs.tables.model(),
        settings=settings_of(stored.run),
        keys=keys,
        period=moment.period,
        score_row=scores.row(0, named=True),
    )


def _not_ranked(moment: _Moment, keys: list[str]) -> InputError:
    """The error that says why an entity has no rank at a moment."""
    run = moment.stored.run
    tables = moment.stored.tables
    when = msg("when.step", step=run.run_id)
    if moment.period:
        when = msg("when.period_of_run", period=moment.period, run_id=run.run_id)
    why: str = msg("explain.no_row")
    excluded = rows_of(tables, "excluded", moment.period).filter(is_entity(keys)).collect()
    if len(excluded):
        names = IndicatorNames(settings_of(run))
        why = names.in_message(tables.message(excluded["reason"][0]))
    return refusal("explain.not_ranked", entity=row_label(keys), when=when, why=why)
