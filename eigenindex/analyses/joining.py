"""Reading a run's scores beside columns of the source that are no indicators."""

from collections.abc import Mapping

from eigenindex.results.tables import RunTables
from eigenindex.sources.source import Source


def scores_with(
    source: Source, tables: RunTables, columns: Mapping[str, str], *, unranked_too: bool = False
) -> str:
    """SQL for a relation with the scores' columns and some more, given as SQL by their names.

    With `unranked_too`, it also has the source's rows without a score. A caller that has read it
    calls `source.require_unchanged()`, since files may have changed after they were scored.
    """
    fields = [key.field for key in source.layout.keys]
    values = dict(zip(fields, source.keys, strict=True)) | dict(columns)
    select = ", ".join(f"{value} AS {name}" for name, value in values.items())
    join = "LEFT JOIN" if unranked_too else "JOIN"
    return (
        f"(SELECT {select} FROM {source.relation}) AS source_rows "
        f"{join} {tables.relation('scores')} AS scores USING ({', '.join(fields)})"
    )
