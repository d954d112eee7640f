"""Monitor: drift from the fitted rows, moves between grades, and the test against an outcome."""

from dataclasses import replace

import polars as pl

from eigenindex.analyses.changes.comparing import comparable, ranked_rows
from eigenindex.analyses.changes.ledger import take_periods
from eigenindex.analyses.changes.row_changes import KEEP_INPUTS_CELLS, period_pairs
from eigenindex.analyses.monitoring import drift, outcomes
from eigenindex.messages import msg
from eigenindex.model.description.findings import skipping
from eigenindex.model.index import WHOLE
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.stages.assess import Assessed
from eigenindex.results.store.results import StoredRun

_MOST_RUNS = 100


def monitor(recalled: History, loaded: Loaded, assessed: Assessed, stored: StoredRun) -> Assessed:
    """Write the figures of the periods that changed. Without periods, each run adds its own."""
    definition, source, folder = recalled.definition, loaded.source, loaded.folder
    layout, earlier, findings = source.layout, recalled.current, list(assessed.findings)
    fresh = folder.within(set(layout.periods).difference(assessed.same))
    scratch = folder.path.parent

    def write(part: str, rows: pl.DataFrame | None, kept: list[str]) -> None:
        if rows is not None and not layout.periods:
            rows = rows.with_columns(run_id=pl.lit(loaded.run_id, pl.Int64))
            if earlier and earlier.folder.columns(part) == rows.columns:
                recent = pl.col("run_id") > loaded.run_id - _MOST_RUNS
                rows = pl.concat([earlier.folder.read(part).filter(recent), rows])
        if rows is not None:
            folder.write(part, rows)
        if earlier:
            take_periods(folder, earlier.folder, part, kept)

    if baseline := drift.baseline_of(assessed.fitted, recalled.previous, layout):
        tallied = assessed.tallied
        rows = drift.drift_table(baseline, tallied, layout, folder) if tallied else None
        write("drift", rows, assessed.same)
    elif definition.stands_still or (layout.periods and definition.fit == "pooled"):
        why = msg("skip.drift", cells=KEEP_INPUTS_CELLS, indicators=drift.MOST_INDICATORS)
        findings.append(skipping("drift", why))
    grades = definition.grades.names if definition.grades else ()
    if outcome := definition.outcome:
        rows = outcomes.validation_table(source, fresh, outcome, grades)
        write("validation", rows, assessed.same)
    graded_before = earlier and "grade" in earlier.folder.columns("scores")
    if grades and layout.periods:
        known = period_pairs(earlier) if earlier and earlier.folder.has("migration") else []
        pairs = period_pairs(stored)
        kept = [pair for pair in pairs if pair in known and set(pair) <= set(assessed.same)]
        rows = outcomes.migration_table(stored, stored, set(pairs).difference(kept), scratch)
        write("migration", rows, [later for _, later in kept])
    elif grades and earlier and graded_before and comparable(earlier, stored):
        rows = outcomes.migration_table(earlier, stored, [(WHOLE, WHOLE)], scratch)
        write("migration", rows, [])
    findings += outcomes.verdicts(folder, ranked_rows(stored), outcome, definition.stands_still)
    return replace(assessed, findings=findings)
