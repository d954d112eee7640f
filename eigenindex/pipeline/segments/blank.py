"""Under `by`, the rows that name no segment. They are invalid, and no segment's stages see them."""

from collections import Counter
from collections.abc import Iterable

import polars as pl

from eigenindex.database import sql
from eigenindex.errors import InputError
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.tables import wordings_table
from eigenindex.model.index import WHOLE
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.partial_run import Candidate
from eigenindex.results.periods import rows_in
from eigenindex.results.tables import NO_SEGMENT, RunTables
from eigenindex.sources.reshape.segments import segment_of
from eigenindex.validation.invalid_rows import periods_over_limit, too_many_invalid


def rows_without_segment(
    history: History, loaded: Loaded, segments: Iterable[Candidate]
) -> RunTables:
    """List those rows as excluded. Raises if, with the segments' own, too many are invalid."""
    definition = history.definition
    if definition.on_invalid != "exclude":
        return RunTables()
    reason = msg("invalid.blank", name=loaded.source.columns[str(definition.by)].name)
    rows = _blank_rows(loaded, str(definition.by), reason)

    invalid = _per_period(rows, loaded.source.layout.periods)
    for segment in segments:
        invalid.update(segment.invalid_rows)
    over = periods_over_limit(loaded.source, definition, invalid)
    if over and len(rows):
        raise InputError(too_many_invalid(definition, over, reason))

    rows = pl.concat([*_kept_by_ledger(history, loaded), rows], how="diagonal_relaxed")
    if rows.is_empty():
        return RunTables()
    frames = {"excluded": rows, "wordings": wordings_table([reason])}
    return loaded.writer.of(NO_SEGMENT).write_all(frames)


def _blank_rows(loaded: Loaded, by: str, reason: str) -> pl.DataFrame:
    """Those rows, with the columns of `excluded`."""
    source = loaded.source
    fields = [key.field for key in source.layout.keys]
    select = [f"{value} AS {field}" for value, field in zip(source.keys, fields, strict=True)]
    select.append(f"{sql.text(reason)} AS reason")
    texts = dict(zip(source.layout.texts, source.scan.fields.texts, strict=True))
    if "label" in texts:
        select.append(f"{texts['label']} AS label")
    is_blank = f"{segment_of(source.columns[by])} IS NULL"
    query = f"SELECT {', '.join(select)} FROM {source.relation} WHERE {is_blank}"
    return pl.DataFrame(source.connection.sql(query).pl())


def _per_period(rows: pl.DataFrame, periods: tuple[str, ...]) -> Counter[str]:
    """Count the rows by period. One that has no period either counts in the latest."""
    if not periods:
        return Counter({WHOLE: len(rows)})
    labels = rows[PERIOD].cast(pl.String).replace("", None)
    return Counter(labels.fill_null(periods[-1]))


def _kept_by_ledger(history: History, loaded: Loaded) -> list[pl.DataFrame]:
    """Such rows of the periods that have left the source, if there are any."""
    current = history.current
    if not (history.definition.accumulate and current):
        return []
    earlier = current.tables.of(NO_SEGMENT)
    if PERIOD not in earlier.columns("excluded"):
        return []
    kept = current.periods.difference(loaded.source.layout.periods)
    return [rows_in(earlier, "excluded", kept).collect()]
