"""The tables that `write_results` writes: in the shape of a run's views, and validated."""

from dataclasses import dataclass

import polars as pl

from eigenindex.api.frames import find_column
from eigenindex.api.index import Index
from eigenindex.api.schema_faults import apply_schema
from eigenindex.database import sql
from eigenindex.errors import refusal
from eigenindex.messages import msg
from eigenindex.schemas import output_schema
from eigenindex.schemas.definition.settings import fold
from eigenindex.schemas.tables import VIEWS
from eigenindex.schemas.tables.reserved import declared_name

# The view of scores says which run each row is from. These tables only ever hold one run.
_RUN_ID = 1


@dataclass(frozen=True)
class OutputTable:
    """One table to write.

    Attributes:
        view: The name of the view that it is shaped like, such as ``weights``.
        rows: Its rows, under the column names of that view.
        keys: Those of its columns that are the user's keys, as the scores name them.
    """

    view: str
    rows: pl.DataFrame
    keys: list[str]

    @property
    def comments(self) -> dict[str, str]:
        """What some of its columns mean."""
        figures = self.rows.columns[len(self.keys) :]
        names = {column: declared_name(self.view, column) for column in figures}
        declared = VIEWS[self.view].comments(list(names.values()))
        return {column: declared[name] for column, name in names.items() if name in declared}


def output_tables(index: Index, scores: pl.DataFrame) -> list[OutputTable]:
    """The scores, then the model's tables and its notices, once each has passed its schema.

    Raises:
        InputError: If the scores lack a key, or fail their schema.
    """
    settings = index.settings
    segment_keys = []
    if index.by and index.segment is None:
        segment_keys = _key_names(scores, [index.by])
    row_keys = segment_keys + _key_names(scores, list(settings.key_names))
    model_keys = segment_keys
    if settings.fit == "per_period":
        *_others, period = row_keys
        model_keys = [*segment_keys, period]

    for key in segment_keys:
        scores = scores.with_columns(_without_outer_spaces(scores[key]))
    tables = [_scores_table(scores, row_keys)]
    tables += [_labelled_table(view, rows, model_keys) for view, rows in index.tables().items()]
    tables.append(_labelled_table("notices", index.notices, segment_keys))
    for table in tables:
        apply_schema(table.rows, output_schema(table.view, settings), msg("api.mend_scores"))
    return tables


def _key_names(scores: pl.DataFrame, keys: list[str]) -> list[str]:
    """Some keys of the settings as the scores spell them."""
    names = []
    for key in keys:
        column = find_column(scores, key)
        if column is None:
            raise refusal("api.scores_lack_key", name=key)
        names.append(column.name)
    return names


def _without_outer_spaces(segments: pl.Series) -> pl.Series:
    """Segments that are text as the model's tables name them, so that the tables can be joined."""
    if isinstance(segments.dtype, pl.String | pl.Categorical | pl.Enum):
        trimmed = segments.alias("segment").cast(pl.String).str.strip_chars(sql.SPACES)
        return trimmed.alias(segments.name)
    return segments


def _scores_table(scores: pl.DataFrame, keys: list[str]) -> OutputTable:
    """The scores with their keys in front, and `run_id` at the end."""
    key_columns = [scores[key] for key in keys]
    figures = [column for column in scores if column.name not in (*keys, "run_id")]
    run_id = pl.repeat(_RUN_ID, scores.height, dtype=pl.Int64, eager=True).alias("run_id")
    return OutputTable("scores", pl.DataFrame([*key_columns, *figures, run_id]), keys)


def _labelled_table(view: str, rows: pl.DataFrame, keys: list[str]) -> OutputTable:
    """A table that begins with segments' and periods' labels, named as the scores name those."""
    spellings = {fold(key): key for key in keys}
    renamed = {column: spellings[fold(column)] for column in rows.columns[: len(keys)]}
    return OutputTable(view, rows.rename(renamed), keys)
