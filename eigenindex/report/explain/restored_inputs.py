"""Restore: read again from the source the inputs that a run did not keep."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses.changes.inputs import with_inputs
from eigenindex.analyses.changes.ledger import archived_values
from eigenindex.analyses.changes.row_changes import TURN_ON
from eigenindex.errors import InputError, refusal
from eigenindex.learning.rank_scales import with_rank_scales
from eigenindex.model.batch import Batch
from eigenindex.model.index import by_model, rankable_rows
from eigenindex.pca_ops.composite.scoring import scores_of
from eigenindex.report.explain.entity_profile import rows_of
from eigenindex.report.published import settings_of
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store.results import Results, StoredRun
from eigenindex.sources.connectors.blocks import read_blocks
from eigenindex.sources.opening import open_source, require_source
from eigenindex.sources.scan.passes import Passes

_NEEDED = ("raw", "denominators", "fill_by")


def restore_inputs(results: Results, stored: StoredRun, periods: Sequence[str]) -> StoredRun:
    """The run with a scratch folder that has some periods' inputs.

    They count as the run's own if they give the very same score to each of the same rows.
    """
    gone = refusal("explain.no_inputs", run_id=stored.run.run_id, advice=TURN_ON)
    definition, fitted = results.definition, stored.folder.model()
    if definition.recipe() != settings_of(stored.run).recipe():
        raise gone
    (scratch := results.scratch / secrets.token_hex(4)).mkdir()
    folder, kept = RunFolder(scratch), archived_values(definition, stored)
    try:
        read_blocks(definition)
        require_source(definition)
        source = open_source(definition, scratch, results.notify, fitted.sources, kept)
    except InputError:
        raise gone from None
    if (segment := stored.folder.segment) is not None:
        with ExitStack() as on_failure:
            on_failure.callback(source.close)
            if not (definition.by and (opening := source.segments().get(segment))):
                raise gone
            source = opening(fitted.sources, kept)
            on_failure.pop_all()
    layout = source.layout
    places = [place for place, label in enumerate(layout.periods) if label in periods]

    def tables(batches: Iterator[Batch]) -> Iterator[pa.Table]:
        for batch in batches:
            own = (
                batch
                if batch.period is None
                else batch.take(np.flatnonzero(np.isin(batch.period, places)))
            )
            for key, rows in by_model(own, layout, fitted.per_period):
                if len(
                    rows := rankable_rows(rows, (model := fitted.models[key]).preparation, layout)
                ):
                    x, inputs = with_inputs(model, rows, False)
                    needed = {name: inputs[name] for name in _NEEDED if name in inputs}
                    keys = dict(zip(rows.keys.schema.names, rows.keys.columns, strict=True))
                    yield pa.table(keys | {"score": scores_of(model.solution, x)} | needed)

    with closing(source):
        if source.problems or layout.keys != stored.run.keys:
            raise gone
        if layout.periods and not places:
            raise refusal("explain.period_left", run_id=stored.run.run_id, period=periods[0])
        passes = Passes(source).within(layout.spans_of(periods) or [0])
        fitted = with_rank_scales(fitted, definition, Passes(source), scratch, segment)
        folder.save_model(fitted)
        passes.over_partitions(lambda rows, n: folder.write_tables("inputs", tables(rows), None, n))
    columns = [key.field for key in layout.keys] + ["score"]
    for period in periods:
        sides = ((folder, "inputs"), (stored.folder, "scores")) if folder.has("inputs") else ()
        marks = pl.struct(columns).hash().sum()
        sums = {rows_of(own, part, period).select(marks).collect().item() for own, part in sides}
        if len(sums) != 1:
            raise gone
    return StoredRun(stored.run, folder)
