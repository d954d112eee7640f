"""Assess: how far the ranking can be trusted, its groups, and what a reader should know."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.analyses import clusters, grouping, refitting, review, suspects
from eigenindex.analyses.refitting import add_intervals, with_replicates
from eigenindex.analyses.sensitivity import write_sensitivity
from eigenindex.errors import refusal
from eigenindex.messages import msg
from eigenindex.model import scorer
from eigenindex.model.findings import Findings, skipping
from eigenindex.model.fitted import WHOLE, FittedIndex
from eigenindex.schemas.definition import Definition
from eigenindex.sources.resolving import unordered
from eigenindex.tasks.load import Loaded
from eigenindex.tasks.rank import Ranked
from eigenindex.tasks.validate import Validated


@dataclass(frozen=True)
class Assessed:
    """The model as it will be stored, and all that there is to say about its ranking."""

    fitted: FittedIndex
    findings: list[Findings]
    rows_ranked: int = 0


def assess(
    definition: Definition, loaded: Loaded, validated: Validated, ranked: Ranked
) -> Assessed:
    """Write the tables of each analysis that applies."""
    source, layout, scored = loaded.source, loaded.source.layout, ranked.scored
    if not scored.files:
        raise refusal("data.all_have_gaps")
    rows, own = int(scored.counts.sum()), Findings(texts=scored.reasons)
    if loaded.frozen:
        own.inform("frozen", run_id=loaded.frozen.run_id)
    elif definition.frozen:
        own.inform("freezing")
    periods = {"period": layout.periods or [WHOLE], "rows_ranked": scored.counts}
    loaded.folder.write("periods", pl.DataFrame(periods | {"ordered": layout.ordered}))
    own.figure("unusual_rows", None, scored.unusual)
    if empty := [layout.periods[code] for code in np.flatnonzero(scored.counts == 0)]:
        own.warn("empty_periods", periods=empty[:50], total=len(empty))
    fitted, trust = _trust(definition, loaded, validated, scored.fitted)
    findings = [own, *trust, _groups(definition, loaded, ranked)]
    for key, model in fitted.models.items():
        findings += [
            review.of_model(key, model),
            review.weak_signs(fitted, key, loaded.folder, rows),
        ]
    if not layout.ordered:
        findings.append(skipping("comparison_of_periods", unordered(layout.periods)))
    if suspects.has_neighbours(layout):
        findings.append(suspects.suspect_cells(validated.table, layout, source.rows))
    findings += [review.fills(validated.totals, layout.indicators), _scorer(loaded, fitted)]
    return Assessed(fitted, findings, rows)


def _trust(
    definition: Definition, loaded: Loaded, validated: Validated, fitted: FittedIndex
) -> tuple[FittedIndex, list[Findings]]:
    asked = {"rank_intervals": definition.intervals, "sensitivity": definition.sensitivity}
    why = refitting.obstacle(definition, fitted, loaded.source.rows)
    if why or not any(asked.values()):
        return fitted, [skipping(what, why) for what in asked if why and asked[what]]
    rows = refitting.ranked_rows(validated.table, fitted, validated.selection, definition)
    findings = []
    if definition.intervals:
        fitted = fitted if loaded.frozen else with_replicates(fitted, rows)
        findings.append(add_intervals(fitted, rows, loaded.folder))
    if definition.sensitivity:
        findings.append(write_sensitivity(rows, loaded.folder))
    return fitted, findings


def _groups(definition: Definition, loaded: Loaded, ranked: Ranked) -> Findings:
    source, folder, found = loaded.source, loaded.folder, Findings()
    if definition.grades:
        grouping.write_grades(source, folder, definition.grades)
    if definition.peer_group:
        grouping.add_peer_ranks(source, folder, definition.peer_group)
    if definition.rollup and (stray := grouping.write_rollup(source, folder, definition.rollup)):
        found.warn("rollup_without_unit", rows=stray, by=definition.rollup.by)
    if ranked.scored.clusters:
        folder.write("clusters", clusters.profiles(ranked.scored.fitted, ranked.scored.clusters))
    return found


def _scorer(loaded: Loaded, fitted: FittedIndex) -> Findings:
    """Write the SQL that scores new rows."""
    if max(len(model.names) for model in fitted.models.values()) > (most := scorer.MOST_INDICATORS):
        return skipping("scorer", msg("skip.scorer_too_wide", most=most))
    settings, source = loaded.settings, loaded.source
    columns = {
        n: scorer.new_column(c.name, settings.codes_of(n)) for n, c in source.columns.items()
    }
    period = source.layout.keys[-1].name if source.layout.periods else None
    grades = settings.grades.names if settings.grades else ()
    loaded.folder.write(
        "scorer", pl.DataFrame({"sql": [scorer.scorer_query(fitted, columns, period, grades)]})
    )
    return Findings()
