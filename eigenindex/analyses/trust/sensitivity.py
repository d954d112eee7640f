"""Sensitivity: would another method, one indicator fewer or one entity fewer rank the rows alike?

It runs after the scoring, under `sensitivity: true`. `methods` answers the first question, and this
module the other two. Those compare with the whole index fitted on the same rows, and not with the
published ranks, so that the age of a frozen model is not taken for the effect of what is left out.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenindex.analyses.analysis import Output
from eigenindex.analyses.trust.methods import compare_methods
from eigenindex.analyses.trust.refitting import (
    ModelRows,
    RankedRows,
    RankShifts,
    refitted_scores,
    why_not_resampled,
)
from eigenindex.errors import InputError
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, row_label
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.description.tables import table_of
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.statistics.ranks import ranks

# Each entity that is left out costs a refit. Up to this many entities, all are tried. Beyond it, a
# third as many are picked by each of two measures of their pull on the weights.
INFLUENCE_CANDIDATES = 60


def sensitivity(table: RankedRows) -> Output:
    """Give the tables and the findings of all three comparisons, or say why there are none."""
    if table.rank(table.scores).max() == 1:
        return Output(findings=[skipping("sensitivity", msg("skip.all_tied"))])
    try:
        refitted = table.gather(lambda rows: refitted_scores(rows.sample, rows.recipe))
    except InputError as error:
        why = msg("skip.cannot_refit", why=error.problems[0])
        return Output(findings=[skipping("sensitivity", why)])
    baseline = table.rank(refitted)
    output = compare_methods(table, refitted)
    output += _leave_one_out(table, baseline)
    output += _influence(table, baseline)
    return output


def _leave_one_out(table: RankedRows, baseline: Integers) -> Output:
    """Give the table `leave_one_out`: how the ranks move without each indicator in turn."""
    results: list[tuple[object, ...]] = []
    why_skipped = []
    for position, name in enumerate(table.first_model.model.preparation.sources):
        try:
            scores = table.gather(partial(_scores_without_indicator, position))
        except InputError as error:
            why_skipped.append(error.problems[0])
            results.append((name, None, None, None, error.problems[0]))
        else:
            shifts = RankShifts.between(baseline, table.rank(scores), table.period)
            results.append((name, *shifts, None))
    frames = {"leave_one_out": table_of("leave_one_out", results)}
    return Output(frames=frames, findings=[Findings(texts=why_skipped)])


def _scores_without_indicator(position: int, rows: ModelRows) -> Vector:
    """Refit without an indicator, which for a categorical one means without all its dummies."""
    usable = rows.model.preparation.origin != position
    return refitted_scores(rows.sample, rows.recipe, usable)


def _influence(table: RankedRows, baseline: Integers) -> Output:
    """Give the table `influence`: how the others' ranks move when one entity is not in the fit."""
    why_not = why_not_resampled(table.first_model)
    if why_not:
        return Output(findings=[skipping("influence", why_not)])
    in_fit = table.gather(lambda rows: rows.weights) > 0
    fitted_entities = np.unique(table.entity[in_fit])
    candidates = fitted_entities
    if len(fitted_entities) > INFLUENCE_CANDIDATES:
        candidates = _likeliest_entities(table)

    shifts_by_row = {}  # an entity is known by its first row
    for entity in candidates.tolist():
        shifts = _shifts_without_entity(table, baseline, entity)
        if shifts:
            first_row = int((table.entity == entity).argmax())
            shifts_by_row[first_row] = shifts
    if not shifts_by_row:
        return Output(findings=[skipping("influence", msg("skip.too_few_left"))])

    strongest_first = sorted(shifts_by_row, key=lambda row: -shifts_by_row[row].mean)
    keys = table.keys.drop(PERIOD, strict=False)[strongest_first]
    influence = keys.hstack(table_of("influence", [shifts_by_row[row] for row in strongest_first]))
    findings = Findings()
    strongest = shifts_by_row[strongest_first[0]]
    if strongest.largest:
        label = row_label(keys.row(0), table.labels[strongest_first[0]])
        facts = {"entity": label, "mean": strongest.mean, "largest": strongest.largest}
        if len(shifts_by_row) < len(fitted_entities):
            facts["tried"] = len(shifts_by_row)
        findings.inform("influence", **facts)
    return Output(frames={"influence": influence}, findings=[findings])


def _likeliest_entities(table: RankedRows) -> Integers:
    """Pick the entities that can pull the weights most.

    A row's pull on the covariances grows with its squared distance from the center. Its pull on the
    score's direction grows with that distance times its own score. Each measure picks some.
    """
    pull_on_covariances = []
    pull_on_direction = []
    for rows in table.by_model.values():
        solution = rows.model.solution
        share = rows.weights / rows.weights.sum()
        analysed = rows.centred * (solution.importance / solution.scale)[:, None]
        squared_distance = np.square(analysed).sum(axis=0)
        centred_scores = rows.scores - solution.mean
        pull_on_covariances.append(share * squared_distance)
        pull_on_direction.append(share * np.sqrt(squared_distance) * np.abs(centred_scores))

    def strongest(pull_by_model: list[Vector]) -> Integers:
        by_entity = np.bincount(table.entity, np.concatenate(pull_by_model))
        return np.argsort(-by_entity)[: INFLUENCE_CANDIDATES // 3]

    return np.union1d(strongest(pull_on_covariances), strongest(pull_on_direction))


def _shifts_without_entity(table: RankedRows, baseline: Integers, entity: int) -> RankShifts | None:
    """Compare the others' ranks with and without an entity in the fit. None if that cannot be."""
    others = table.entity != entity
    period = table.period[others]
    has_rivals = np.bincount(period, minlength=1).max() > 1
    if not has_rivals:
        return None
    try:
        scores = table.gather(partial(_scores_without_entity, entity))
    except InputError:
        return None
    # Both rankings are of the others alone, so that merely closing the gap is no move.
    before = ranks(-baseline[others].astype(float), period)
    return RankShifts.between(before, ranks(scores[others], period), period)


def _scores_without_entity(entity: int, rows: ModelRows) -> Vector:
    weights = np.where(rows.entity == entity, 0.0, rows.weights)
    return refitted_scores(replace(rows.sample, weights=weights), rows.recipe)
