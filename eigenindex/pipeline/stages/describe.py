"""Describe: the model, its tables and every finding go into the run's folder."""

from dataclasses import replace

import numpy as np
import polars as pl

from eigenindex.analyses import review
from eigenindex.database import sql
from eigenindex.database.columns import category
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.description.labelling import labelled
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.description.tables import (
    figures_table,
    model_tables,
    notices_table,
    wordings_table,
)
from eigenindex.model.index import FittedIndex
from eigenindex.model.preparation.steps import Preparation
from eigenindex.model.sql_form import query
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.stages.assess import Assessed
from eigenindex.pipeline.stages.compare import Compared
from eigenindex.schemas.definition.settings import WEIGHTS_ONCE, Settings


def describe(loaded: Loaded, assessed: Assessed, compared: Compared) -> Compared:
    """Complete the folder of a run, or of a segment."""
    folder, fitted = compared.stored.folder, assessed.fitted
    findings = [*assessed.findings, *compared.findings]
    findings += [_scorer(loaded, fitted)] if assessed.rows_ranked else []
    findings += [review.earlier_defaults(k, m, loaded.settings) for k, m in fitted.models.items()]
    folder.save_model(fitted)
    pieces = [(key, model_tables(model)) for key, model in fitted.models.items()]
    if folder.has("inputs"):
        coded = {k: m.preparation for k, m in fitted.models.items() if m.preparation.stores_codes}
        pieces += [(key, {"dummies": _dummies(one)}) for key, one in coded.items()]
        for key, model in fitted.models.items():
            ends = model.best_and_worst_values(loaded.settings.high_is_bad)
            if ends is not None:
                pieces.append((key, {"ranges": _ranges(*ends)}))
    pieces += [
        (one.period, {"diagnostics": figures_table(one.figures)}) for one in findings if one.figures
    ]
    for part in dict.fromkeys(part for _, tables in pieces for part in tables):
        keys, frames = zip(
            *((k or None, own[part]) for k, own in pieces if part in own), strict=True
        )
        table = pl.concat(frames)
        if fitted.per_period:
            places = np.arange(len(keys)).repeat([len(frame) for frame in frames])
            table = pl.Series(PERIOD, keys, pl.String).gather(places).to_frame().hstack(table)
        folder.write(part, table)
    findings += [replace(model.findings, period=key) for key, model in fitted.models.items()]
    names = IndicatorNames(loaded.settings)
    worded_findings = (labelled(each, loaded.settings, names) for each in findings)
    folder.write("notices", notices_table(worded_findings))
    texts = [text for one in findings for text in [*one.texts, *(f.note for f in one.figures)]]
    if len(worded := wordings_table(texts)):
        folder.write("wordings", worded)
    return compared


def _scorer(loaded: Loaded, fitted: FittedIndex) -> Findings:
    """Write the SQL that scores new rows."""
    fitted = _scorable(fitted, loaded.settings)
    if max(len(model.names) for model in fitted.models.values()) > (most := query.MOST_INDICATORS):
        return skipping("scorer", msg("skip.scorer_too_wide", most=most))
    knots = sum(len(own) for model in fitted.models.values() for own in model.preparation.scales)
    if knots > 2 * query.MOST_KNOTS:
        return skipping("scorer", msg("skip.scorer_knots", most=query.MOST_KNOTS))
    settings, source = loaded.settings, loaded.source
    codes = {
        n: () if n in (settings.fill_by, getattr(settings, "by", None)) else settings.codes_of(n)
        for n in source.columns
    }
    columns = {n: query.new_column(c.name, codes[n]) for n, c in source.columns.items()}
    period = source.layout.keys[-1].name if source.layout.periods else None
    by, segment = getattr(settings, "by", None), loaded.folder.segment
    only = f"{category(columns[by])} = {sql.text(segment)}" if by else "true"
    loaded.folder.write(
        "scorer",
        pl.DataFrame({"sql": [query.scorer_query(fitted, settings, columns, period, only)]}),
    )
    return Findings()


def _scorable(fitted: FittedIndex, settings: Settings) -> FittedIndex:
    """Without the models of a ledger's earlier periods that cannot share a query with new ones."""
    if not fitted.per_period:
        return fitted
    models = {}
    for period, model in fitted.models.items():
        by_level = settings.weighs_once and WEIGHTS_ONCE not in model.statistics
        if not (model.preparation.is_withheld or (by_level and model.solution.nonlinear)):
            models[period] = model
    return replace(fitted, models=models)


def _ranges(best: Vector, worst: Vector) -> pl.DataFrame:
    return pl.DataFrame({"best": best, "worst": worst}).with_row_index("position", 1)


def _dummies(preparation: Preparation) -> pl.DataFrame:
    """How each of the weights' indicators is had from the stored inputs."""
    code, fill = preparation.dummies
    places = {"position": np.arange(1, len(code) + 1), "source": preparation.origin + 1}
    return pl.DataFrame(places | {"code": code, "fill": fill}, nan_to_null=True)
