"""The table `scorer`: a run's models as one query, which scores new rows in plain DuckDB."""

from dataclasses import replace

import polars as pl

from eigenindex.analyses.analysis import Output, left_out
from eigenindex.database import sql
from eigenindex.database.columns import category
from eigenindex.messages import msg
from eigenindex.model.description.findings import skipping
from eigenindex.model.index import FittedIndex
from eigenindex.model.sql_form import query
from eigenindex.pipeline.loading import Loaded
from eigenindex.schemas.definition.settings import WEIGHTS_ONCE, Settings


def scorer_table(loaded: Loaded, fitted: FittedIndex) -> Output:
    """The table, or why the query would be too large to be of use."""
    definition = loaded.definition
    source = loaded.source
    fitted = _scorable(fitted, definition)
    models = fitted.models.values()
    if max(len(model.names) for model in models) > query.MOST_INDICATORS:
        return left_out(skipping("scorer", msg("skip.scorer_too_wide", most=query.MOST_INDICATORS)))
    # A scale of ranks holds two numbers for each of its knots.
    numbers = sum(len(scale) for model in models for scale in model.preparation.scales)
    if numbers > 2 * query.MOST_KNOTS:
        return left_out(skipping("scorer", msg("skip.scorer_knots", most=query.MOST_KNOTS)))

    columns = {}
    for name, column in source.columns.items():
        names_groups = name in (definition.fill_by, definition.by)
        missing_codes = () if names_groups else definition.codes_of(name)
        columns[name] = query.new_column(column.name, missing_codes)
    period = source.layout.period_key.name if source.layout.periods else None
    only = "true"
    if definition.by:
        # The view has a query for each segment, which scores only that segment's rows.
        only = f"{category(columns[definition.by])} = {sql.text(loaded.writer.segment)}"
    text = query.scorer_query(fitted, definition, columns, period, only)
    return Output(frames={"scorer": pl.DataFrame({"sql": [text]})})


def _scorable(fitted: FittedIndex, settings: Settings) -> FittedIndex:
    """Leave out those models of a ledger's past that cannot share a query with new ones."""
    if not fitted.per_period:
        return fitted
    models = {}
    for period, model in fitted.models.items():
        is_weighed_by_level = settings.weighs_once and WEIGHTS_ONCE not in model.statistics
        has_other_form = is_weighed_by_level and model.solution.nonlinear
        if not (model.preparation.is_withheld or has_other_form):
            models[period] = model
    return replace(fitted, models=models)
