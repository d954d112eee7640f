"""Assess: how far the ranking can be trusted, its groups, and what a reader should know."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path

import numpy as np
import polars as pl

from eigenindex.analyses import review, scale_ends, suspects
from eigenindex.analyses.changes.ledger import take_periods
from eigenindex.analyses.descriptives import write_indicators
from eigenindex.analyses.groups import grouping
from eigenindex.analyses.monitoring import drift
from eigenindex.analyses.monitoring.drift import Tallied
from eigenindex.analyses.trust import refitting
from eigenindex.analyses.trust.refitting import add_intervals, with_replicates
from eigenindex.analyses.trust.sensitivity import write_sensitivity
from eigenindex.analyses.trust.uncertainty import write_uncertainty
from eigenindex.database import sql
from eigenindex.errors import refusal
from eigenindex.learning import clusters
from eigenindex.messages import msg
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.index import WHOLE, FittedIndex
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.statistics.spread import Spread
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.stages.rank import Ranked
from eigenindex.pipeline.stages.score import Scored
from eigenindex.pipeline.stages.validate import Validated
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition import Definition
from eigenindex.sources.resolving import unordered


@dataclass(frozen=True)
class Assessed:
    """The model as it will be stored, and all that there is to say about its ranking."""

    fitted: FittedIndex
    findings: list[Findings]
    rows_ranked: int = 0
    shared: dict[int, int] = field(default_factory=dict)  # spans, as `Scored` has them
    same: list[str] = field(default_factory=list)  # periods whose scores are the current run's
    tallied: Tallied = field(default_factory=dict)


def assess(
    definition: Definition, loaded: Loaded, validated: Validated, ranked: Ranked
) -> Assessed:
    """Write the tables of each analysis that applies."""
    source, layout, scored = loaded.source, loaded.source.layout, ranked.scored
    if not scored.counts.any():
        raise refusal("data.all_have_gaps")
    if loaded.frozen:
        definition = definition.as_fitted(loaded.frozen.models[WHOLE].statistics)
    rows, own = int(scored.counts.sum()), Findings(texts=scored.reasons)
    if isinstance(definition.frozen, Path) and loaded.frozen:
        own.inform("pinned", file=definition.frozen.name)
    elif loaded.frozen and definition.frozen:
        own.inform("frozen", run_id=loaded.frozen.run_id)
    elif loaded.frozen:
        own.inform("base_model", run_id=loaded.frozen.run_id)
    elif definition.frozen and loaded.publishing:
        own.inform("freezing")
    periods = {"period": layout.periods or [WHOLE], "rows_ranked": scored.counts}
    loaded.folder.write("periods", pl.DataFrame(periods | {"ordered": layout.ordered}))
    own.figure("unusual_rows", None, loaded.folder.rows("unusual"))
    if empty := [layout.periods[code] for code in np.flatnonzero(scored.counts == 0)]:
        own.warn("empty_periods", periods=empty[:50], total=len(empty))
    fitted = drift.with_scores(scored.fitted, validated.selection, loaded.folder)
    fitted, trust = _trust(definition, loaded, validated, fitted)
    findings = [own, *trust, _groups(definition, loaded, scored)]
    findings.append(write_indicators(definition, layout, validated.totals, loaded.folder))
    if definition.clusters:
        spreads = _over_spans(loaded.folder, scored.clusters)
        loaded.folder.write("clusters", clusters.profiles(scored.fitted, spreads))
    for key, model in fitted.models.items():
        findings += [
            review.of_model(key, model, definition.high_is_bad),
            review.weak_signs(fitted, key, loaded.folder, rows),
        ]
    if not layout.ordered:
        findings.append(skipping("comparison_of_periods", unordered(layout.periods)))
        own.warn("unordered_periods")
    if suspects.has_neighbours(layout):
        findings.append(suspects.suspect_cells(validated.table, definition, layout, source.rows))
    findings.append(review.fills(validated.totals, layout.indicators))
    if invalid := validated.totals.invalid:
        own.warn("invalid_rows", n=invalid, total=source.rows)
    same = layout.periods_of(scored.shared)
    findings += scale_ends.warnings(scored.at_ends, layout, scored.earlier, same)
    return Assessed(fitted, findings, rows, scored.shared, same, scored.tallied)


def _trust(
    definition: Definition, loaded: Loaded, validated: Validated, fitted: FittedIndex
) -> tuple[FittedIndex, list[Findings]]:
    asked = {"rank_intervals": definition.intervals, "sensitivity": definition.sensitivity}
    why = refitting.hindrance(fitted, loaded.source.rows)
    if why or not any(asked.values()):
        return fitted, [skipping(what, why) for what in asked if why and asked[what]]
    if definition.weighs_once:
        # Pillars that only describe the score have no part in its variants either.
        definition = definition.model_copy(update={"pillars": {}})
    rows = refitting.ranked_rows(validated.table, fitted, validated.selection, definition)
    if definition.intervals and not loaded.frozen:
        fitted = with_replicates(fitted, rows)
    if not rows.has_rivals.any():
        return fitted, [skipping(what, msg("skip.no_rivals")) for what in asked if asked[what]]
    findings = []
    if definition.intervals:
        findings.append(add_intervals(fitted, rows, loaded.folder))
    if definition.sensitivity:
        findings.append(write_sensitivity(rows, loaded.folder))
        findings.append(write_uncertainty(rows, definition, loaded.folder))
    return fitted, findings


def _groups(definition: Definition, loaded: Loaded, scored: Scored) -> Findings:
    """Write the grades and the roll-up. The rows of shared periods come from the earlier run."""
    source, folder, found = loaded.source, loaded.folder, Findings()
    earlier, kept = scored.earlier, source.layout.periods_of(scored.shared)
    # The rows without a unit are counted anew, if there were any.
    if earlier and "rollup_without_unit" in earlier.read("notices")["kind"]:
        earlier = None
    if earlier:
        fresh = f"(FROM {source.relation} WHERE NOT {sql.among(source.keys[-1], kept)})"
        source, folder = (
            replace(source, relation=fresh),
            folder.within(set(source.layout.periods).difference(kept)),
        )
    if definition.grades:
        grouping.write_grades(source, folder, definition.grades, definition.grade_weight)
    if definition.rollup and (stray := grouping.write_rollup(source, folder, definition.rollup)):
        found.warn("rollup_without_unit", rows=stray, by=definition.rollup.by)
    for part in filter(folder.has, ("grades", "rollup")):
        if earlier:
            take_periods(loaded.folder, earlier, part, kept)
    if definition.grades:
        found += grouping.empty_grades(folder, definition.grades, not definition.accumulate)
    return found


def _over_spans(folder: RunFolder, fresh: dict[tuple[int, str], Spread]) -> dict[str, Spread]:
    """Each model's spread in its clusters. Those of the shared spans are in the folder."""
    spans: dict[int, dict[str, Matrix]] = defaultdict(dict)
    for (span, key), one in fresh.items():
        spans[span][key] = one.as_array()
    for span, arrays in spans.items():
        folder.write_arrays("cluster_totals", span, arrays)
    spreads = defaultdict(list)
    for key, array in (
        pair for own in folder.arrays("cluster_totals").values() for pair in own.items()
    ):
        spreads[key].append(Spread(*array))
    return {key: reduce(Spread.merge, own) for key, own in spreads.items()}
