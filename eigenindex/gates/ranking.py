"""The gates that judge a finished ranking against the published one.

They come last in a run, since they need its ranks and its model. They find ranked rows that are
gone, ranks that are reshuffled, and components that flipped their sign or changed places.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

import numpy as np

from eigenindex.analyses.changes.comparing import FittedRun, Overlap
from eigenindex.gates.measuring.readings import Figures
from eigenindex.gates.reasons import Reason
from eigenindex.messages import Message, joined, listed, msg
from eigenindex.model.index import WHOLE, FittedIndex, Model
from eigenindex.model.periods import count_later, ordered_together
from eigenindex.model.preparation.selection import in_period
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.statistics.agreement import column_medians
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition.operation import Gates

# Unless `gates.rows_gone` gives a number, no more than this share of the ranked rows may go,
# whatever is usual.
_MOST_ROWS_GONE = 0.2
# Fewer rows than this give a rank correlation that is mostly chance.
_FEWEST_FOR_CORRELATION = 3
# Lets a loss of exactly the limit pass, although a share such as 0.2 is not exact in binary.
_LIMIT_ROUNDING = 1e-12
# Two components are not the same one if the size of the cosine between them is under this (60°).
_SAME_COMPONENT = 0.5
# These settings add to a fitted model without changing a score.
_SETTINGS_AFTER_THE_FIT = ("grades", "clusters", "supplementary", "regress")


def ranking_reasons(
    gates: Gates,
    previous: FittedRun,
    current: FittedRun,
    overlaps: Sequence[Overlap],
    history: Sequence[Figures],
    only_periods: Sequence[str] | None,
) -> Iterator[Reason]:
    """Give a reason for each gate that a new ranking trips.

    Args:
        gates: The definition's limits.
        previous: The published run.
        current: The run on trial.
        overlaps: For each period, how the rows that both runs rank compare.
        history: The figures of the index's earlier steps.
        only_periods: The periods in which to look for rows that are gone, or None for all.
    """
    # A table without periods may hold the latest round of a survey. Its rows are then usually other
    # ones than last time, either under new keys or under the old keys used again.
    has_periods = current.stored.run.has_periods
    keys_are_new = not has_periods and _typical(history, "gone_entities") > 1 / 2
    keys_are_reused = not has_periods and _typical(history, "lost_order") > 1 / 2

    most_gone = most_rows_gone(gates)
    if most_gone is not None:
        kept_rows = {overlap.period: overlap.rows for overlap in overlaps}
        if keys_are_new:
            kept_rows = _ranked_rows(current.stored)
        yield from _rows_gone(most_gone, previous.stored, current.stored, kept_rows, only_periods)
    if not has_same_settings(previous.fitted, current.fitted):
        return  # Whoever changes these means to change the ranks.
    if gates.rank_correlation is not None and not keys_are_reused:
        yield from _reshuffled(gates.rank_correlation, overlaps)
    if gates.component_flip:
        for key, model in current.fitted.models.items():
            if key in previous.fitted.models:
                yield from _changed_components(key, previous.fitted.models[key], model)


def most_rows_gone(gates: Gates) -> float | None:
    """Give the share of the published rows that may be gone, or None if the gate is off."""
    if gates.goes_by_history("rows_gone"):
        return _MOST_ROWS_GONE
    return gates.fixed_limit("rows_gone")


def _typical(history: Sequence[Figures], measure: str) -> float:
    """Give the median of all the figures that a measure has had, or NaN if there are none."""
    figures = np.concatenate([[], *(step.get(measure, []) for step in history)])
    return float(column_medians(figures[None])[0])


def has_same_settings(first: FittedIndex, second: FittedIndex) -> bool:
    """Whether two sets of models agree in all the settings that shape a score."""
    return _scoring_settings(first) == _scoring_settings(second)


def _scoring_settings(fitted: FittedIndex) -> dict[str, object]:
    settings = json.loads(fitted.recipe)
    return {key: value for key, value in settings.items() if key not in _SETTINGS_AFTER_THE_FIT}


def _ranked_rows(stored: StoredRun) -> dict[str, int]:
    """Count a run's ranked rows in each period that has any, in the periods' order."""
    if not stored.run.rows_ranked:
        return {}
    periods = stored.tables.read("periods")["period", "rows_ranked"]
    rows_by_period = {label: rows for label, rows in periods.rows() if rows}
    order = ordered_together(rows_by_period, stored.run.keys[-1].type)
    return {label: rows_by_period[label] for label in order or rows_by_period}


def _rows_gone(
    limit: float,
    before: StoredRun,
    after: StoredRun,
    kept_rows: Mapping[str, int],
    only_periods: Sequence[str] | None,
) -> Iterator[Reason]:
    """Find that more than a share of the ranked rows are gone, in all or else in single periods."""
    old = _ranked_rows(before)
    if only_periods is not None:
        old = {label: rows for label, rows in old.items() if label in only_periods}
    if not old:
        return
    new = _ranked_rows(after)
    gone = {label: max(rows - kept_rows.get(label, 0), 0) for label, rows in old.items()}

    # A rolling window may drop as many of its earliest periods as it adds later ones.
    dropped = list(takewhile(lambda label: label not in new, old))
    added_count = 0
    if WHOLE not in old and WHOLE not in new:
        added_count = count_later(list(old), list(new), after.run.keys[-1].type)
    rolled_out = dropped[:added_count]
    lost = sum(gone.values()) - sum(gone[label] for label in rolled_out)
    total = sum(old.values())
    run_id = before.run.run_id
    if lost > (limit + _LIMIT_ROUNDING) * total:
        share = lost / total
        fault = msg("gate.rows_gone", lost=lost, total=total, run=run_id, share=share, limit=limit)
        guess = _likeliest_cause(limit, old, new, after.run.rows_ranked)
        yield Reason(gate="rows_gone", size=share, text=joined(fault, guess))
        return

    # One period of many can be half lost, or the latest wholly, without denting the total.
    for label in list(old)[len(dropped) :]:
        if gone[label] > (limit + _LIMIT_ROUNDING) * old[label]:
            text = msg(
                "gate.period_rows_gone",
                run=run_id,
                lost=gone[label],
                total=old[label],
                period=label,
                limit=limit,
            )
            yield Reason(gate="rows_gone", period=label, size=gone[label] / old[label], text=text)


def _likeliest_cause(
    limit: float, old: dict[str, int], new: dict[str, int], rows_now: int
) -> Message:
    """Guess why rows are gone, from the ranked rows in each period before and now."""
    if WHOLE not in old and old.keys().isdisjoint(new):
        return msg("gate.old_table", periods=listed(new))
    if rows_now >= (1 - limit) * sum(old.values()):
        return msg("gate.keys_changed", rows=rows_now)
    return msg("gate.half_loaded")


def _reshuffled(limit: float, overlaps: Sequence[Overlap]) -> Iterator[Reason]:
    """Find periods in which the same rows' old and new ranks correlate below the limit."""
    for overlap in overlaps:
        correlation = overlap.rank_correlation
        if (
            overlap.rows >= _FEWEST_FOR_CORRELATION
            and correlation is not None
            and correlation < limit
        ):
            when = ""
            if overlap.period:
                when = msg("when.in_period", period=overlap.period)
            text = msg("gate.rank_correlation", found=correlation, when=when, limit=limit)
            yield Reason(
                gate="rank_correlation", period=overlap.period, size=1 - correlation, text=text
            )


def _changed_components(key: str, old: Model, new: Model) -> Iterator[Reason]:
    """Find components in the score that are no longer what they were in the model of this key."""
    cosines = _component_cosines(old, new)
    in_score = np.flatnonzero(new.solution.component_weights[: old.solution.kept])
    for component in in_score.tolist():
        fault = _component_fault(component, cosines[:, component])
        if fault:
            number = component + 1
            text = in_period(key, msg("gate.component", number=number, fault=fault))
            yield Reason(gate="component_flip", subject=str(number), period=key, text=text)


def _component_cosines(old: Model, new: Model) -> Matrix:
    """Give the (old, new) cosines between two models' components, over the columns of both."""
    old_positions = {name: position for position, name in enumerate(old.names)}
    in_new = [position for position, name in enumerate(new.names) if name in old_positions]
    in_old = [old_positions[new.names[position]] for position in in_new]
    return old.solution.eigenvectors[in_old].T @ new.solution.eigenvectors[in_new]


def _component_fault(component: int, cosines: Vector) -> Message | None:
    """Word what happened to a component, given its cosines with the old ones, if anything did."""
    most_alike = int(np.abs(cosines).argmax())
    if most_alike != component:
        return msg("gate.changed_places", was=msg("gate.component_number", number=most_alike + 1))
    # A component that took the place of one that was not kept resembles none of the old.
    if abs(cosines[component]) < _SAME_COMPONENT:
        return msg("gate.changed_places", was=msg("gate.later_component"))
    if cosines[component] < 0:
        return msg("gate.flipped_sign")
    return None
