"""`keep_inputs: false`: taking out of a run whatever gives away a row's values.

A new run passes through `withheld` just before it is published. So does each earlier run, once,
in the transaction of the first command that succeeds under the setting.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.messages.message import message_from_json, msg
from eigenindex.model.batch import SEGMENT
from eigenindex.model.description.findings import Findings
from eigenindex.model.description.tables import notices_table, wordings_table
from eigenindex.model.index import FittedIndex, Model
from eigenindex.pca_ops.statistics.stability import round_edges
from eigenindex.results.table_writer import TableWriter, arrow_for_parquet
from eigenindex.results.tables import NO_SEGMENT, RunTables
from eigenindex.schemas.definition.sections import KEEP_ROWS
from eigenindex.schemas.tables import TABLES

# The marks of a run whose values, and of one whose component scores, have been taken out.
_VALUES_MARK = "withheld_values"
_COMPONENTS_MARK = "withheld_components"

# The diagnostics and the notices that quote the values of single rows.
_REVEALING_FIGURES = ("suspect_cell", "dominance", "auto_floor", "auto_cap", "auto_log")
_REVEALING_NOTICES = ("suspect_cells", "oddity", "skew", "zero_scores", "beyond_scale", "withheld")
# The reasons for setting a row aside that quote its value.
_QUOTING_REASONS = ("invalid.value", "invalid.text")
# The mean of fewer rows than this is as good as a row's value.
_FEWEST_ROWS_IN_A_MEAN = 3


def mark_of_withheld(*, shows_components: bool) -> str:
    """The mark that a stored run has if nothing more needs to be taken out of it."""
    if shows_components:
        return _VALUES_MARK
    return _COMPONENTS_MARK


def withheld(tables: RunTables, writer: TableWriter, *, shows_components: bool) -> RunTables:
    """A run's tables without what gives values away. Scores and ranks stay as they are.

    Component scores stay only if the definition asks for them, as `shows_components` says.
    """
    segments = tables.each()
    if not shows_components:
        segments = {
            label: _without_components(segment, writer.of(label))
            for label, segment in segments.items()
        }
    has_components = any("t2" in segment.columns("scores") for segment in segments.values())
    private = [
        _private_segment(segment, writer.of(label), has_components=has_components)
        for label, segment in segments.items()
    ]
    if tables.has("segments"):
        # These belong to no segment with a model: the files of the whole run, and the rows whose
        # `by` is blank.
        untagged = tuple(file for file in tables.all_files if not file.tag)
        private += [RunTables(untagged), tables.of(NO_SEGMENT)]
    whole = RunTables.of_segments(private).without(_COMPONENTS_MARK)
    whole |= writer.write_mark(_VALUES_MARK)
    if not has_components:
        whole |= writer.write_mark(_COMPONENTS_MARK)
    return whole


def count_harmless_components(fitted: FittedIndex) -> int:
    """Count the components whose scores may be stored under `keep_inputs: false`.

    That is only the first, and only if it is the score itself and so tells nothing more.
    """
    if all(model.score_is_first_component for model in fitted.models.values()):
        return 1
    return 0


def _without_components(tables: RunTables, writer: TableWriter) -> RunTables:
    """Drop the component scores, and the distances that are computed from them."""
    allowed = [f"pc{number + 1}" for number in range(count_harmless_components(tables.model()))]
    revealing = [
        name
        for name in tables.columns("scores")
        if re.fullmatch(r"pc\d+|t2|residual", name) and name not in allowed
    ]
    if not revealing:
        return tables
    tables = _changed(tables, writer, "scores", partial(pa.Table.drop_columns, columns=revealing))
    return _changed(tables, writer, "unusual", lambda rows: rows[:0])


def _private_segment(tables: RunTables, writer: TableWriter, *, has_components: bool) -> RunTables:
    """Remove or mask all that would give away the source's values in one segment's tables."""
    fitted = tables.model()
    tables = tables.without(*(name for name, table in TABLES.items() if table.reveals_inputs))
    # Each method's score is another equation in the row's values, and a few would solve for them.
    tables = _changed(tables, writer, "method_ranks", _without_scores)

    left_out = Findings()
    ranks_values = any(model.preparation.by_rank for model in fitted.models.values())
    if tables.has("scorer") and ranks_values:
        tables = tables.without("scorer")
        left_out.skip("scorer", msg("skip.scale_withheld"))
    if tables.has("pillar_names") and _has_lone_indicator(fitted):
        tables = tables.without("pillar_lists")
        left_out.skip("pillar_scores", msg("skip.lone_indicator"))
    if not has_components and tables.rows("scores"):
        left_out.skip("component_scores", msg("skip.components_withheld"))

    tables |= writer.write_all(_private_findings(tables, left_out, has_components=has_components))
    tables = _without_quoted_values(tables, writer)
    tables |= writer.write_all(_masked_figures(tables))
    models = {
        key: _private_model(model, has_components=has_components)
        for key, model in fitted.models.items()
    }
    return tables | writer.write_model(replace(fitted, models=models))


def _changed(
    tables: RunTables, writer: TableWriter, table: str, change: Callable[[pa.Table], pa.Table]
) -> RunTables:
    """Replace each file of a table, a row group at a time, since it may not fit in memory."""
    rewritten = RunTables()
    for file in tables.table_files(table):
        batches = map(change, _row_groups(file.path))
        rewritten += writer.write_batches(table, batches, file.span, file.piece)
    return tables | rewritten


def _row_groups(path: Path) -> Iterator[pa.Table]:
    with pq.ParquetFile(path) as file:
        # The writer adds the segment's column again.
        columns = [name for name in file.schema_arrow.names if name != SEGMENT]
        if not file.num_row_groups:
            yield file.read(columns)
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns)


def _without_scores(rows: pa.Table) -> pa.Table:
    place = rows.schema.get_field_index("score")
    return rows.set_column(place, "score", pa.nulls(len(rows), pa.float64()))


def _has_lone_indicator(fitted: FittedIndex) -> bool:
    """Whether a pillar has just one indicator that counts, whose value its score then gives."""
    for model in fitted.models.values():
        tree = model.solution.tree
        if tree is None:
            continue
        for pillar in tree.pillars:
            if pillar.level > 1:
                continue
            counted = np.array(pillar.columns)[pillar.shares > 0]
            if len({model.preparation.origin[column] for column in counted}) == 1:
                return True
    return False


def _private_findings(
    tables: RunTables, left_out: Findings, *, has_components: bool
) -> dict[str, pl.DataFrame]:
    """The diagnostics, notices and wordings that name no row's value, and say what is left out."""
    figures = tables.read("diagnostics")
    is_hidden = pl.col("statistic").is_in(_REVEALING_FIGURES)
    if not has_components:
        is_hidden |= pl.col("statistic") == "unusual_rows"

    notices = tables.read("notices")
    is_revealing = notices["kind"].is_in(_REVEALING_NOTICES)
    kept = notices.filter(~is_revealing)
    warnings = Findings()
    if is_revealing.any():
        warnings.warn("withheld")
    # A kind of notice that the run has already is not added again.
    added = notices_table([left_out, warnings])
    added = added.join(kept, on="kind", how="anti", maintain_order="left")
    is_warning = pl.col("level") == "warning"

    frames = {
        "diagnostics": figures.filter(~is_hidden),
        "notices": pl.concat([added.filter(is_warning), kept, added.filter(~is_warning)]),
    }
    if tables.has("wordings"):
        notes = figures.filter(is_hidden)["note"].drop_nulls()
        gone = [*notes, *notices.filter(is_revealing)["message"]]
        frames["wordings"] = tables.read("wordings").filter(~pl.col("text").is_in(gone))
    return frames


def _without_quoted_values(tables: RunTables, writer: TableWriter) -> RunTables:
    """Reword the reasons for setting rows aside that quote a value."""
    reworded = {}
    for stored in tables.wordings.values():
        message = message_from_json(stored)
        if message and message.code in _QUOTING_REASONS:
            facts = message.facts
            reworded[str(message)] = msg(
                "invalid.withheld", name=facts["name"], fault=facts["fault"]
            )
    if not reworded:
        return tables

    def reword(rows: pa.Table) -> pa.Table:
        frame = pl.DataFrame(rows).with_columns(pl.col("reason").replace(reworded))
        return arrow_for_parquet(frame).cast(rows.schema)

    others = tables.read("wordings").filter(~pl.col("text").is_in(reworded))
    wordings = pl.concat([others, wordings_table(reworded.values())])
    return _changed(tables, writer, "excluded", reword) | writer.write("wordings", wordings)


def _masked_figures(tables: RunTables) -> dict[str, pl.DataFrame]:
    """The tables of means and extremes, with only the figures that describe several rows."""
    frames = {}
    if tables.has("clusters"):
        mean = pl.when(pl.col("rows") >= _FEWEST_ROWS_IN_A_MEAN).then("mean")
        frames["clusters"] = tables.read("clusters").with_columns(mean=mean)
    if tables.has("indicators"):
        unknown = pl.lit(None, pl.Float64)
        frames["indicators"] = tables.read("indicators").with_columns(min=unknown, max=unknown)
    if tables.has("profile"):
        figures = pl.exclude("period", "indicator", "count")
        masked = pl.when(pl.col("count") >= _FEWEST_ROWS_IN_A_MEAN).then(figures).otherwise(np.nan)
        frames["profile"] = tables.read("profile").with_columns(masked)
    return frames


def _private_model(model: Model, *, has_components: bool) -> Model:
    """A model without the rows that it has kept, whether whole or column by column."""
    model = replace(
        model,
        preparation=model.preparation.without_rank_scales(),
        findings=without_rows(model.findings),
        extremes=None,
    )
    if model.baseline:
        rounded = tuple(
            replace(bins, edges=round_edges(bins.edges)) for bins in model.baseline.indicators
        )
        model = replace(model, baseline=replace(model.baseline, indicators=rounded))
    clustering = model.clustering
    if clustering is None:
        return model
    # Some methods assign a row by the fitted rows: by their component scores or, for subspaces,
    # by their very values.
    keeps_scores = clustering.method in KEEP_ROWS and not has_components
    if keeps_scores or clustering.method == "sparse_subspace":
        return replace(model, clustering=replace(clustering, anchors=clustering.anchors[:0]))
    return model


def without_rows(findings: Findings) -> Findings:
    """A model's findings without those that quote a row.

    A warning takes their place, so that a run which reuses the model still gives it.
    """
    kept = Findings(
        figures=[
            figure for figure in findings.figures if figure.statistic not in _REVEALING_FIGURES
        ],
        notices=[notice for notice in findings.notices if notice.kind not in _REVEALING_NOTICES],
    )
    if len(kept.notices) < len(findings.notices):
        kept.warn("withheld")
    return kept
