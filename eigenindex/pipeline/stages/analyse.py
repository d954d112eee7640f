"""Assess, monitor and trace: the three stages that carry out the analyses of the plan.

They do the same thing at different moments, as `analyses/analysis.py` explains. What the analyses
have in common is done here: writing their tables, and taking over the rows of standing periods.
A period stands for an analysis only if the current run has that analysis's tables, so one that is
added to an existing index computes every period once.
"""

from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import Analysis, Output, RankedSegment, Stage
from eigenindex.errors import refusal
from eigenindex.model.batch import PERIOD, Layout
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import WHOLE
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.partial_run import PartialRun, new_run
from eigenindex.pipeline.planning.plan import Fit, Reuse, RunPlan
from eigenindex.pipeline.stages.exclusions import MOST_REASONS, inherited_reasons
from eigenindex.pipeline.stages.rank import Ranked
from eigenindex.pipeline.stages.screen import Screened
from eigenindex.pipeline.stages.validate import Validated
from eigenindex.results.incremental.standing import Periods, take_over, with_periods
from eigenindex.results.periods import PERIOD_LABEL
from eigenindex.results.tables import RunTables
from eigenindex.schemas.tables import TABLES

# In an index without periods, a monitoring table has the rows of this many runs.
_MOST_RUNS = 100
_MOST_PERIODS_NAMED = 50


def assess(
    plan: RunPlan, loaded: Loaded, validated: Validated, screened: Screened, ranked: Ranked
) -> PartialRun:
    """Begin the run's results, and add the analyses of the source's own periods."""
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
    partial_run = PartialRun(
        run=run,
        tables=tables,
        fitted=scored.fitted,
        findings=[_about_the_model(plan), _about_the_rows(plan, loaded, validated, ranked)],
        standing=plan.standing,
    )
    return _with_analyses("assess", plan, loaded, validated, ranked, partial_run)


def monitor(
    plan: RunPlan, loaded: Loaded, validated: Validated, ranked: Ranked, partial_run: PartialRun
) -> PartialRun:
    """Add the analyses that cover a ledger's earlier periods too: drift, migration and outcomes."""
    # The analyses of `assess` ran before the ledger's periods were there.
    for analysis in plan.analyses:
        if analysis.stage == "assess" and analysis.observer is None:
            ranking = _ranking(analysis, plan, loaded, validated, ranked, partial_run)
            partial_run = replace(partial_run, tables=_with_carried_periods(analysis, ranking))
    return _with_analyses("monitor", plan, loaded, validated, ranked, partial_run)


def trace(
    plan: RunPlan, loaded: Loaded, validated: Validated, ranked: Ranked, partial_run: PartialRun
) -> PartialRun:
    """Add the analyses that need no source, such as how each row has moved."""
    partial_run = _with_analyses("trace", plan, loaded, validated, ranked, partial_run)
    findings = [*partial_run.findings, _about_the_ledger(plan, partial_run)]
    return replace(partial_run, findings=findings)


def _with_analyses(
    stage: Stage,
    plan: RunPlan,
    loaded: Loaded,
    validated: Validated,
    ranked: Ranked,
    partial_run: PartialRun,
) -> PartialRun:
    """Run the planned analyses that belong to one stage. Each sees the results of those before."""
    for analysis in plan.analyses:
        if analysis.stage == stage:
            ranking = _ranking(analysis, plan, loaded, validated, ranked, partial_run)
            partial_run = _with_analysis(partial_run, analysis, ranking)
    return partial_run


def _ranking(
    analysis: Analysis,
    plan: RunPlan,
    loaded: Loaded,
    validated: Validated,
    ranked: Ranked,
    partial_run: PartialRun,
) -> RankedSegment:
    """What one analysis is given."""
    definition = loaded.definition
    if isinstance(plan.model, Reuse):
        # A kept model may have been fitted under other defaults than its keys have today.
        definition = definition.as_fitted(plan.model.fitted.models[WHOLE].statistics)
    return RankedSegment(
        definition=definition,
        source=loaded.source,
        selection=validated.selection,
        totals=validated.totals,
        all_rows=validated.all_rows,
        observed=ranked.scored.observed.get(analysis.name, {}),
        stored=partial_run.stored,
        fitted=partial_run.fitted,
        model_is_new=isinstance(plan.model, Fit),
        previous=plan.previous,
        standing=partial_run.standing,
        fresh_periods=_fresh_periods(analysis, loaded.source.layout, partial_run),
        writer=loaded.writer,
    )


def _fresh_periods(analysis: Analysis, layout: Layout, partial_run: PartialRun) -> frozenset[str]:
    """The periods that were scored anew, and any that a table of the analysis cannot take over."""
    if not analysis.tables:
        return frozenset(layout.periods)
    standing = partial_run.standing
    fresh = frozenset(layout.periods) - standing.periods
    for table in analysis.tables:
        fresh |= standing.to_compute(table, partial_run.tables)
    return fresh


def _with_analysis(
    partial_run: PartialRun, analysis: Analysis, ranking: RankedSegment
) -> PartialRun:
    """Run one analysis, and add its tables and its findings to the partial run."""
    output = analysis.run(ranking)
    if output.ran:
        partial_run = replace(partial_run, tables=partial_run.tables | _written(output, ranking))
        fresh_periods = _fresh_periods(analysis, ranking.layout, partial_run)
        if fresh_periods > ranking.fresh_periods:
            # A table has turned out to have other columns than before, so none of its rows stand.
            ranking = replace(ranking, stored=partial_run.stored, fresh_periods=fresh_periods)
            return _with_analysis(partial_run, analysis, ranking)
    partial_run = replace(
        partial_run,
        fitted=output.fitted or partial_run.fitted,
        findings=[*partial_run.findings, *output.findings],
    )
    if not output.ran:
        return partial_run
    tables = take_over(partial_run.tables, analysis.tables, partial_run.standing, ranking.writer)
    partial_run = replace(partial_run, tables=tables)
    if analysis.review is None:
        return partial_run
    reviewed = analysis.review(
        replace(ranking, stored=partial_run.stored, fitted=partial_run.fitted)
    )
    return replace(partial_run, findings=[*partial_run.findings, *reviewed])


def _with_carried_periods(analysis: Analysis, ranking: RankedSegment) -> RunTables:
    """The run's tables, with the ledger's periods in those of an analysis that are new to it.

    The analysis runs on the carried scores and on a source without rows. So one that joins the two
    gives nothing, which `_about_the_ledger` tells the user.
    """
    tables = ranking.tables
    standing = ranking.standing
    new_tables = [table for table in analysis.tables if standing.is_new_to_ledger(table, tables)]
    if not new_tables:
        return tables
    labels = standing.carried.labels
    computed = _written(analysis.run(replace(ranking, fresh_periods=labels)), ranking)
    spans = {span: span for period, span in tables.span_of_period().items() if period in labels}
    for table in new_tables:
        tables = with_periods(tables, table, computed, Periods(labels, spans), ranking.writer)
    return tables


def _written(output: Output, ranking: RankedSegment) -> RunTables:
    """All the tables of an analysis, as files."""
    frames = {
        table: _with_earlier_runs(table, rows, ranking) for table, rows in output.frames.items()
    }
    return output.files | ranking.writer.write_all(frames)


def _with_earlier_runs(table: str, rows: pl.DataFrame, ranking: RankedSegment) -> pl.DataFrame:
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


def _about_the_ledger(plan: RunPlan, partial_run: PartialRun) -> Findings:
    """Name the new views that could not be computed for the periods that have left the source."""
    tables = partial_run.tables
    standing = partial_run.standing
    is_carried = PERIOD_LABEL.is_in(list(standing.carried.labels))
    views = []
    for table in chain.from_iterable(analysis.tables for analysis in plan.analyses):
        is_new_view = TABLES[table].view and standing.is_new_to_ledger(table, tables)
        if not (is_new_view and PERIOD in tables.columns(table)):
            continue
        if tables.scan(table).filter(is_carried).head(1).collect().is_empty():
            views.append(f"_{table}")
    findings = Findings()
    if views:
        findings.warn("ledger_lacks_views", views=views)
    return findings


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
