"""Accumulate: bring the ledger up to date, and keep the periods that have left the source."""

import json
from dataclasses import replace

import polars as pl

from eigenindex.analyses.changes import ledger
from eigenindex.analyses.changes.comparing import FittedRun, score_tolerance
from eigenindex.errors import InputError, refusal
from eigenindex.messages import listed, msg
from eigenindex.model.batch import Layout
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import FittedIndex
from eigenindex.model.periods import ordered_together
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.partial_run import PartialRun
from eigenindex.pipeline.planning.kept_model import scores_alike
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.pipeline.stages.exclusions import inherited_reasons
from eigenindex.results.incremental.carrying import carry
from eigenindex.results.incremental.standing import Standing, take_over
from eigenindex.results.stored_settings import settings_of
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.tables import TABLES
from eigenindex.sources.resolving import unordered

_MOST_PERIODS_NAMED = 8


def accumulate(plan: RunPlan, loaded: Loaded, partial_run: PartialRun) -> PartialRun:
    """Add the table `ledger`, and the results of the periods that the plan carries."""
    assert plan.ledger
    earlier = RunTables()
    if plan.ledger.earlier:
        earlier = ledger.with_ledger(plan.ledger.earlier.stored, loaded.writer)

    entries = ledger.write_entries(
        partial_run.stored,
        earlier,
        loaded.source.layout,
        _fresh_spans("ledger", loaded, partial_run),
        score_tolerance(partial_run.fitted),
        loaded.writer,
    )
    tables = take_over(
        partial_run.tables + entries, ["ledger"], partial_run.standing, loaded.writer
    )
    if loaded.settings.fills_in_time and not plan.ledger.is_trial:
        spans = _fresh_spans("observed", loaded, partial_run)
        tables += ledger.write_observed(loaded.source, loaded.settings, spans, loaded.writer)
        tables = take_over(tables, ["observed"], partial_run.standing, loaded.writer)
    partial_run = replace(partial_run, tables=tables)

    if not (plan.ledger.earlier and plan.ledger.carried):
        return partial_run
    return _with_carried(
        loaded, partial_run, plan.ledger.earlier, earlier, list(plan.ledger.carried)
    )


def _fresh_spans(table: str, loaded: Loaded, partial_run: PartialRun) -> set[int]:
    standing = partial_run.standing.of_table(table, partial_run.tables)
    return range(len(loaded.source.layout.spans)) - standing.spans.keys()


def _with_carried(
    loaded: Loaded,
    partial_run: PartialRun,
    previous: FittedRun,
    earlier: RunTables,
    carried: list[str],
) -> PartialRun:
    """Add the results of the carried periods, from the previous run's tables with their ledger."""
    findings = Findings()
    fitted = partial_run.fitted
    same_model = True
    if fitted.per_period or previous.fitted.per_period:
        fitted = _with_models_of(carried, previous, fitted)
    elif not scores_alike(fitted, previous.fitted):
        same_model = False
        latest = carried[-_MOST_PERIODS_NAMED:]
        findings.warn("ledger_refitted", periods=latest, total=len(carried))
    if not set(partial_run.tables.columns("observed")) <= set(earlier.columns("observed")):
        findings.warn("ledger_cannot_lend", period=carried[-1])

    kinds = _kinds_to_carry(partial_run.tables, earlier, same_model=same_model)
    names = [
        name
        for name, spec in TABLES.items()
        if partial_run.tables.has(name) and earlier.has(name) and spec.ledger_keeps in kinds
    ]
    by_span = [name for name in names if TABLES[name].by_span]
    tables, periods = carry(partial_run.tables, by_span, earlier, carried, loaded.writer)
    only_carried = Standing(earlier=previous.stored.tables, carried=periods, kinds_carried=kinds)
    small = [name for name in names if name not in by_span]
    tables = take_over(tables, small, only_carried, loaded.writer)

    every_period, order_findings = _all_periods(tables, earlier, carried, loaded.source.layout)
    tables |= loaded.writer.write("periods", every_period)
    findings += order_findings
    findings.inform("ledger", n=len(carried), total=len(every_period))
    findings.texts.extend(inherited_reasons(tables, earlier))
    place = {period: place for place, period in enumerate(every_period["period"])}
    models = dict(sorted(fitted.models.items(), key=lambda item: place.get(item[0], 0)))
    run = replace(
        partial_run.run,
        rows_ranked=int(every_period["rows_ranked"].sum()),
        rows_excluded=tables.rows("excluded"),
    )
    return PartialRun(
        run=run,
        tables=tables,
        fitted=replace(fitted, models=models),
        findings=[*partial_run.findings, findings],
        standing=replace(only_carried, shared=partial_run.standing.shared),
    )


def _with_models_of(carried: list[str], previous: FittedRun, fitted: FittedIndex) -> FittedIndex:
    """Under `fit: per_period`, the carried periods keep their own models.

    Raises `InputError` unless those were fitted in the same way as the new ones.
    """
    earlier = previous.fitted
    kept = {period: earlier.models[period] for period in carried if period in earlier.models}
    recipe = json.loads(earlier.recipe)
    # An earlier version may have fitted them under a default that has changed since.
    stored = settings_of(previous.stored.run)
    as_fitted = stored
    for model in kept.values():
        as_fitted = as_fitted.as_fitted(model.statistics)
    if as_fitted is not stored:
        if fitted.recipe == earlier.recipe:
            raise _other_defaults(carried, stored, as_fitted)
        recipe = as_fitted.recipe()
    if json.loads(fitted.recipe) != recipe or fitted.sources != earlier.sources:
        raise refusal("ledger.other_recipe", periods=listed(carried))
    return replace(fitted, models=kept | fitted.models)


def _other_defaults(carried: list[str], stored: Settings, as_fitted: Settings) -> InputError:
    """Name the keys with which new periods would be ranked as the carried ones were."""
    keys = []
    if as_fitted.levels != stored.levels:
        methods = ", ".join([stored.method] * stored.structure.level)
        keys.append(f"`levels: [{methods}]`")
    if as_fitted.grades != stored.grades:
        keys.append(msg("ledger.unweighted_grades"))
    return refusal("ledger.other_defaults", periods=listed(carried), keys=listed(keys))


def _kinds_to_carry(new: RunTables, earlier: RunTables, *, same_model: bool) -> frozenset[str]:
    """The values of `TableSpec.ledger_keeps` whose earlier rows can still be read rightly."""
    kinds = {"always"}
    if same_model and new.has("inputs") and earlier.has("inputs"):
        kinds.add("model")
    have_pillars = new.has("pillar_names") and earlier.has("pillar_names")
    if have_pillars and new.read("pillar_names").equals(earlier.read("pillar_names")):
        kinds.add("pillars")
    return frozenset(kinds)


def _all_periods(
    new: RunTables, earlier: RunTables, carried: list[str], layout: Layout
) -> tuple[pl.DataFrame, Findings]:
    """The table `periods` with the carried ones too, and a warning if their order is lost."""
    of_source = new.read("periods")
    of_ledger = earlier.read("periods").filter(pl.col("period").is_in(carried))
    periods = pl.concat([of_ledger.select(of_source.columns), of_source])
    labels = periods["period"].to_list()
    order = ordered_together(labels, layout.period_key.type)
    periods = periods.with_columns(ordered=bool(order) and layout.ordered)
    findings = Findings()
    if order:
        periods = periods.sort(pl.col("period").replace_strict(order, range(len(order))))
    elif layout.ordered:
        findings.warn("unordered_periods")
        findings.skip("comparison_of_periods", unordered(labels[::-1]))
    return periods, findings
