"""Fit a published correlation or covariance matrix, in place of all the stages that read rows."""

import json
from collections.abc import Iterator

import numpy as np

from eigenindex.database.columns import match_names
from eigenindex.errors import InputError
from eigenindex.messages import msg
from eigenindex.model.batch import Batch
from eigenindex.model.fit import fit_model
from eigenindex.model.index import WHOLE, FittedIndex
from eigenindex.model.matrix import checked_matrix
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.tree import SufficientStatistics, complete_fit
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.partial_run import PartialRun, new_run
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.pipeline.stages.screen import Screened
from eigenindex.schemas.definition.fields import repeated


def fit_matrix(plan: RunPlan, loaded: Loaded, screened: Screened) -> PartialRun:
    """A run that has a model, and no scores."""
    definition = loaded.definition
    names = loaded.source.layout.indicators
    matrix = checked_matrix(_cells(loaded), names, str(definition.source.holds))
    # The number of rows cancels out of everything but the tests, which are skipped without it.
    rows = definition.source.rows
    statistics = SufficientStatistics(Moments.of_covariance(matrix, rows or 2))
    fitting = fit_model(
        definition, Preparation(names, "exclude"), statistics, rows_known=rows is not None
    )
    model = complete_fit(fitting, None)

    tables = screened.tables
    for table in ("scores", "excluded"):
        tables += loaded.writer.write_empty(table, loaded.source.key_schema())
    run = new_run(
        definition,
        loaded.source,
        tables,
        run_id=plan.run_id,
        model_run_id=plan.run_id,
        fingerprint=screened.fingerprint,
        rows_ranked=0,
    )
    fitted = FittedIndex({WHOLE: model}, json.dumps(definition.recipe()), plan.run_id)
    return PartialRun(run=run, tables=tables, fitted=fitted)


def _cells(loaded: Loaded) -> Matrix:
    """The matrix, with its rows in the order of its columns. The key of a row is its indicator."""
    source = loaded.source
    rows = [row for partition in loaded.passes.over_partitions(_labelled_rows) for row in partition]
    labels = [label for label, _ in rows]
    label_of, problems = match_names(
        source.layout.indicators, labels, msg("noun.row"), source.place
    )
    problems += [msg("matrix.row_twice", name=label) for label in repeated(labels)]
    if source.problems or problems:
        raise InputError(*source.problems, *problems)
    values = dict(rows)
    return np.array([values[label_of[name]] for name in source.layout.indicators])


def _labelled_rows(batches: Iterator[Batch], number: int) -> list[tuple[str, Vector]]:
    rows = []
    for batch in batches:
        rows += [(batch.label(row), batch.raw[:, row].copy()) for row in range(len(batch))]
    return rows
