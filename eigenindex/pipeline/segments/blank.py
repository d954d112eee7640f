"""Under `by`, the rows that name no segment. They are invalid, and no segment's stages see them."""

from collections import Counter
from collections.abc import Iterable

import polars as pl

from eigenindex.database import sql
from eigenindex.errors import InputError
from eigenindex.messages import Message, msg
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.tables import wordings_table
from eigenindex.model.index import WHOLE
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.partial_run import Candidate
from eigenindex.results.periods import rows_in
from eigenindex.results.tables import NO_SEGMENT, RunTables
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.reshape.segments import segment_of
from eigenindex.validation.invalid_rows import periods_over_limit, too_many_invalid


def rows_without_segment(
    history: History, loaded: Loaded, segments: Iterable[Candidate]
) -> RunTables:
    """List those rows as excluded. Raises if, with the segments' own, too many are invalid."""
    definition = history.definition
    if definition.on_invalid != "exclude":
        return RunTables()
    invalid: Counter[str] = Counter()
    for segment in segments:
        invalid.update(segment.invalid_rows)
    by = str(definition.by)
    rows = tolerated_blank_rows(loaded, definition, by, invalid)
    rows = pl.concat([*_kept_by_ledger(history, loaded), rows], how="diagonal_relaxed")
    if rows.is_empty():
        return RunTables()
    frames = {"excluded": rows, "wordings": wordings_table([_reason(loaded, by)])}
    return loaded.writer.of(NO_SEGMENT).write_all(frames)


def tolerated_blank_rows(
    loaded: Loaded, settings: Settings, by: str, invalid: Counter[str]
) -> pl.DataFrame:
    """Give the rows in which the column `by` is blank.

    `invalid` counts the segments' own invalid rows, by period.

    Raises:
        InputError: If together they are more than `max_invalid` allows.
    """
    reason = _reason(loaded, by)
    rows = _blank_rows(loaded, by, reason)
    all_invalid = _per_period(rows, loaded.source.layout.periods) + invalid
    over = periods_over_limit(loaded.source, settings, all_invalid)
    if over and len(rows):
        raise InputError(too_many_invalid(settings, over, reason))
    return rows


def _reason(loaded: Loaded, by: str) -> Message:
    return msg("invalid.blank", name=loaded.source.columns[by].name)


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
