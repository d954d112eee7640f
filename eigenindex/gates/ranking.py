"""Judging a finished ranking against the published one: rows gone, ranks or signs upset."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from eigenindex.analyses.changes.comparing import FittedRun, Overlap
from eigenindex.gates.reasons import Reason
from eigenindex.gates.steps import UsualChanges, median_of_columns
from eigenindex.gates.thresholds import FEWEST_FOR_SPREAD, PERSISTENT
from eigenindex.messages import joined, listed, msg
from eigenindex.model.index import FittedIndex, Model
from eigenindex.model.periods import count_later, ordered_together
from eigenindex.model.preparation.selection import in_period
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition.operation import Gates


def ranking_reasons(
    gates: Gates,
    previous: FittedRun,
    current: FittedRun,
    overlaps: Sequence[Overlap],
    habit: UsualChanges,
    only: Sequence[str] | None,
) -> Iterator[Reason]:
    """Each gate that the new ranking trips. Rows are missed `only` in some periods, or in all."""
    (before, old), (after, new) = previous, current
    # A table without periods may hold the latest round of a survey, with other rows each time.
    whole = all(not move.label for move in habit.moves)
    resampled = whole and habit.typical("overlap")[0] < PERSISTENT
    renumbered = whole and median_of_columns(habit.typical("persistence")) < PERSISTENT
    ranked = {label: n for label, n in _ranked(before).items() if only is None or label in only}
    if gates.rows_gone is not None and ranked:
        run = before.run.run_id
        yield from _rows_gone(gates.rows_gone, run, ranked, after, overlaps, resampled)
    # Whoever changes the recipe means to change the ranks.
    if _scoring(old) != _scoring(new):
        return
    if gates.rank_correlation is not None and not renumbered:
        yield from _reshuffled(gates.rank_correlation, overlaps)
    for key in [key for key in new.models if key in old.models and gates.component_flip]:
        yield from _flips(key, old.models[key], new.models[key])


def _scoring(fitted: FittedIndex) -> dict[str, object]:
    """The settings of the fit itself."""
    extras = ("grades", "clusters", "supplementary", "regress")
    return {key: value for key, value in json.loads(fitted.recipe).items() if key not in extras}


def _ranked(stored: StoredRun) -> dict[str, int]:
    periods = stored.tables.read("periods").rows() if stored.run.rows_ranked else []
    ranked = {label: rows for label, rows, *_ in periods if rows}
    order = ordered_together(ranked, stored.run.keys[-1].type)
    return {label: ranked[label] for label in order or ranked}


def _rows_gone(
    limit: float,
    run: int,
    old: dict[str, int],
    after: StoredRun,
    overlaps: Sequence[Overlap],
    resampled: bool,
) -> Iterator[Reason]:
    new = _ranked(after)
    kept = new if resampled else {one.period: one.rows for one in overlaps}
    # A rolling window drops as many of the earliest periods as it adds later ones.
    dropped = next((n for n, label in enumerate(old) if label in new), len(old))
    added = 0 if "" in old | new else count_later(list(old), list(new), after.run.keys[-1].type)
    gone = {label: max(rows - kept.get(label, 0), 0) for label, rows in old.items()}
    total, lost = sum(old.values()), sum(list(gone.values())[min(dropped, added) :])
    now = after.run.rows_ranked
    if lost > (limit + 1e-12) * total:
        fault = msg(
            "gate.rows_gone", lost=lost, total=total, run=run, share=lost / total, limit=limit
        )
        guess = msg("gate.half_loaded")
        if dropped == len(old) and "" not in old:
            guess = msg("gate.old_table", periods=listed(new))
        elif now >= (1 - limit) * total:
            guess = msg("gate.keys_changed", rows=now)
        yield Reason("rows_gone", "", "", lost / total, joined(fault, guess))
        return
    # One period of many can be half lost, or the latest wholly, without denting the total.
    for label in list(old)[dropped:]:
        if gone[label] > (limit + 1e-12) * old[label]:
            text = msg(
                "gate.period_rows_gone",
                run=run,
                lost=gone[label],
                total=old[label],
                period=label,
                limit=limit,
            )
            yield Reason("rows_gone", "", label, gone[label] / old[label], text)


def _reshuffled(limit: float, overlaps: Sequence[Overlap]) -> Iterator[Reason]:
    for one in overlaps:
        if (
            one.rows >= FEWEST_FOR_SPREAD
            and (found := one.rank_correlation) is not None
            and found < limit
        ):
            text = msg(
                "gate.rank_correlation",
                found=found,
                when=one.period and msg("when.in_period", period=one.period),
                limit=limit,
            )
            yield Reason("rank_correlation", "", one.period, 1 - found, text)


def _flips(key: str, old: Model, new: Model) -> Iterator[Reason]:
    place = {name: j for j, name in enumerate(old.names)}
    shared = [j for j, name in enumerate(new.names) if name in place]
    theirs = old.solution.eigenvectors[[place[new.names[j]] for j in shared]]
    cosines = theirs.T @ new.solution.eigenvectors[shared]
    for component in np.flatnonzero(new.solution.component_weights[: old.solution.kept]).tolist():
        likest = int(np.abs(cosines[:, component]).argmax())
        # A component that took the place of one that was not kept resembles none of the old.
        if likest != component or abs(cosines[likest, component]) < 0.5:
            other = msg("gate.component_number", number=likest + 1)
            was = other if likest != component else msg("gate.later_component")
            fault = msg("gate.changed_places", was=was)
        elif cosines[component, component] < 0:
            fault = msg("gate.flipped_sign")
        else:
            continue
        number = component + 1
        text = msg("gate.component", number=number, fault=fault)
        yield Reason("component_flip", str(number), key, 1.0, in_period(key, text))
