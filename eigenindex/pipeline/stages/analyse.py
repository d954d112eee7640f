"""Assess, monitor and trace: the three stages that carry out the analyses of the plan.

They do the same thing at different moments, as `analyses/analysis.py` explains. What the analyses
have in common is done here: writing their tables, and taking over the rows of standing periods.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import Analysis, Ranking, Stage
from eigenindex.errors import refusal
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import WHOLE
from eigenindex.pipeline.draft import Draft, new_run
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.planning.plan import Fit, Reuse, RunPlan
from eigenindex.pipeline.stages.exclusions import MOST_REASONS, inherited_reasons
from eigenindex.pipeline.stages.rank import Ranked
from eigenindex.pipeline.stages.screen import Screened
from eigenindex.pipeline.stages.validate import Validated
from eigenindex.results.incremental.standing import take_over
from eigenindex.schemas.tables import TABLES

# In an index without periods, a monitoring table has the rows of this many runs.
_MOST_RUNS = 100
_MOST_PERIODS_NAMED = 50


def assess(
    plan: RunPlan, loaded: Loaded, validated: Validated, screened: Screened, ranked: Ranked
) -> Draft:
    """Begin the draft of the run, and add the analyses of the source's own periods."""
    layout = loaded.source.layout
    scored = ranked.scored
    if not scored.ranked_rows.any():
        raise refusal("data.all_have_gaps")
    periods = {
        "period": layout.periods or [WHOLE],
        "rows_ranked": scored.ranked_rows,
        "ordered": layout.ordered,
    }
    tables = validated.tables + screened.tables + ranked.tables
    tables += loaded.writer.write("periods", pl.DataFrame(periods))
    run = new_run(
        loaded.definition,
        loaded.source,
        tables,
        run_id=plan.run_id,
        model_run_id=scored.fitted.run_id,
        fingerprint=screened.fingerprint,
        rows_ranked=int(scored.ranked_rows.sum()),
    )
    draft = Draft(
        run=run,
        tables=tables,
        fitted=scored.fitted,
        findings=[_about_the_model(plan), _about_the_rows(plan, loaded, validated, ranked)],
        standing=plan.standing,
    )
    return _with_analyses("assess", plan, loaded, validated, ranked, draft)


def monitor(
    plan: RunPlan, loaded: Loaded, validated: Validated, ranked: Ranked, draft: Draft
) -> Draft:
    """Add the analyses that cover a ledger's earlier periods too: drift, migration and outcomes."""
    return _with_analyses("monitor", plan, loaded, validated, ranked, draft)


def trace(
    plan: RunPlan, loaded: Loaded, validated: Validated, ranked: Ranked, draft: Draft
) -> Draft:
    """Add the analyses that need no source, such as how each row has moved."""
    return _with_analyses("trace", plan, loaded, validated, ranked, draft)


def _with_analyses(
    stage: Stage, plan: RunPlan, loaded: Loaded, validated: Validated, ranked: Ranked, draft: Draft
) -> Draft:
    definition = loaded.definition
    if isinstance(plan.model, Reuse):
        # A kept model may have been fitted under other defaults than its keys have today.
        definition = definition.as_fitted(plan.model.fitted.models[WHOLE].statistics)
    for analysis in plan.analyses:
        if analysis.stage != stage:
            continue
        ranking = Ranking(
            definition=definition,
            source=loaded.source,
            selection=validated.selection,
            totals=validated.totals,
            all_rows=validated.all_rows,
            observed=ranked.scored.observed.get(analysis.name, {}),
            stored=draft.stored,
            fitted=draft.fitted,
            model_is_new=isinstance(plan.model, Fit),
            previous=plan.previous,
            standing=draft.standing,
            writer=loaded.writer,
        )
        draft = _with_analysis(draft, analysis, ranking)
    return draft


def _with_analysis(draft: Draft, analysis: Analysis, ranking: Ranking) -> Draft:
    output = analysis.run(ranking)
    draft = replace(
        draft, fitted=output.fitted or draft.fitted, findings=[*draft.findings, *output.findings]
    )
    if not output.ran:
        return draft
    frames = {
        table: _with_earlier_runs(table, rows, ranking) for table, rows in output.frames.items()
    }
    tables = draft.tables | output.files | ranking.writer.write_all(frames)
    draft = replace(
        draft, tables=take_over(tables, analysis.tables, draft.standing, ranking.writer)
    )
    if analysis.review is None:
        return draft
    reviewed = analysis.review(replace(ranking, stored=draft.stored, fitted=draft.fitted))
    return replace(draft, findings=[*draft.findings, *reviewed])


def _with_earlier_runs(table: str, rows: pl.DataFrame, ranking: Ranking) -> pl.DataFrame:
    """Without periods, a table by period that declares `run_id` gains rows with every run."""
    spec = TABLES[table]
    if ranking.layout.periods or spec.grain != "period" or "run_id" not in spec.columns:
        return rows
    run_id = ranking.stored.run.run_id
    rows = rows.with_columns(run_id=pl.lit(run_id, pl.Int64))
    earlier = ranking.standing.earlier
    if earlier.columns(table) != rows.columns:
        return rows
    return pl.concat([earlier.read(table).filter(pl.col("run_id") > run_id - _MOST_RUNS), rows])


def _about_the_model(plan: RunPlan) -> Findings:
    """Say where the model comes from, unless it is simply fitted."""
    findings = Findings()
    model = plan.model
    if isinstance(model, Fit) and model.freezes:
        findings.inform("freezing")
    elif isinstance(model, Reuse) and model.why == "pinned":
        findings.inform("pinned", file=model.file_name)
    elif isinstance(model, Reuse) and model.why == "frozen":
        findings.inform("frozen", run_id=model.fitted.run_id)
    elif isinstance(model, Reuse):
        findings.inform("base_model", run_id=model.fitted.run_id)
    return findings


def _about_the_rows(
    plan: RunPlan, loaded: Loaded, validated: Validated, ranked: Ranked
) -> Findings:
    """Count the unusual and the invalid rows, and name the periods that have none to rank."""
    layout = loaded.source.layout
    reasons = set(ranked.scored.reasons)
    if plan.standing.periods:
        reasons |= inherited_reasons(ranked.tables, plan.standing.earlier)
    findings = Findings(texts=list(reasons)[:MOST_REASONS])
    findings.figure("unusual_rows", None, ranked.tables.rows("unusual"))
    empty = [layout.periods[place] for place in np.flatnonzero(ranked.scored.ranked_rows == 0)]
    if empty:
        findings.warn("empty_periods", periods=empty[:_MOST_PERIODS_NAMED], total=len(empty))
    if not layout.ordered:
        findings.warn("unordered_periods")
    if validated.totals.invalid:
        findings.warn("invalid_rows", n=validated.totals.invalid, total=loaded.source.rows)
    return findings
