"""What publishers put among a table's data: footnote letters, headings, and keys in one cell."""

import re
from dataclasses import replace

import polars as pl

from eigenindex.importing.cells.dates import is_time
from eigenindex.importing.cells.marks import FOOTNOTE
from eigenindex.importing.cells.numbers import looks_numeric
from eigenindex.importing.grid import Grid, shown
from eigenindex.importing.groups import heads_aggregates, is_aggregate
from eigenindex.messages import msg, quoted

HEADING = "heading"

_MOST_HEADINGS = 500
_PACKED = re.compile(r"(\w+(?:,\w+)*)(\\[\w ]+)?")


def without_footnote_columns(grid: Grid) -> Grid:
    """Blank each unnamed column that only holds a footnote's letter here and there."""
    cells = grid.cells
    marked = cells.head(200).select(pl.all().str.contains(FOOTNOTE).all()).row(0)
    suspects = [j for j in range(1, cells.width) if marked[j] and cells.to_series(j).count()]
    if not suspects:
        return grid
    wide = cells.filter(pl.sum_horizontal(pl.all().is_not_null()) > 1)
    found = []
    for j in suspects:
        own, left = (wide.to_series(k).is_not_null().arg_true() for k in (j, j - 1))
        sparse = 0 < len(own) <= 0.6 * len(left)
        if sparse and left[0] < own[0] and cells.to_series(j).str.contains(FOOTNOTE).all():
            found.append(cells.columns[j])
    if found:
        grid.notes.append(msg("read.footnote_columns", n=len(found)))
    blanked = cells.with_columns(pl.lit(None, pl.String).alias(name) for name in found)
    return replace(grid, cells=blanked).without_blanks()


def unpacked(body: Grid, names: list[str]) -> tuple[Grid, list[str]]:
    r"""Split a first column like Eurostat's `unit,geo\time` into the columns that it names."""
    found = _PACKED.fullmatch(names[0])
    parts = found[1].split(",") if found else []
    if not found or not (found[2] or len(parts) > 1):
        return body, names
    cells = body.cells.to_series(0).str.split(",")
    if not (cells.list.len() == len(parts)).all():
        return body, names
    if len(parts) > 1:
        body.notes.append(msg("read.unpacked", name=names[0], names=quoted(parts, 20)))
    split = [cells.list.get(j).str.strip_chars().alias(f"part{j}") for j in range(len(parts))]
    columns = pl.DataFrame([*split, *body.cells.get_columns()[1:]])
    return replace(body, cells=columns), [*parts, *names[1:]]


def under_headings(body: Grid, names: list[str]) -> tuple[Grid, list[str]]:
    """Turn headings between groups of rows into a last column, if they tell any rows apart."""
    alone = body.cells.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_series()
    if len(names) < 3 or not 0 < alone.sum() <= min(_MOST_HEADINGS, len(alone) / 2):
        return body, names
    rows = _headings(body, alone)
    if not rows:
        return body, names
    texts = [body.text(row) for row in rows]
    heading = pl.repeat(None, len(alone), dtype=pl.String, eager=True).scatter(rows, texts)
    cells = body.cells.with_columns(heading.forward_fill().alias(HEADING))
    body = replace(body, cells=cells)[heading.is_null().arg_true()]
    if body.cells[HEADING].n_unique() == 1:
        body.notes.append(msg("read.skipped_headings", names=quoted(texts)))
        return replace(body, cells=body.cells.drop(HEADING)), names
    body.notes.append(msg("read.headings", names=quoted(texts), name=HEADING))
    return body, [*names, HEADING]


def _headings(body: Grid, alone: pl.Series) -> list[int]:
    """Of the rows with one cell, those that are not just entities without values."""
    rows, data = alone.arg_true().to_list(), body.cells.filter(~alone)
    numeric = data.head(200).select(looks_numeric(pl.all()).mean().fill_null(1) >= 0.5).row(0)
    labels = [column for column, numbers in zip(data, numeric, strict=True) if not numbers]
    if not labels:
        return []
    names, usual = body.cells[labels[0].name], labels[0].drop_nulls().head(200)
    spans = list(zip(rows, [*rows[1:], len(alone)], strict=True))
    # Sections start at the first row, and break the order of the alphabet.
    sections = rows[0] == 0 and len(rows) > 1 and all(end - row > 2 for row, end in spans)
    sections = sections and not names.is_sorted()
    found = []
    for row, end in spans:
        j, cell = next((j, shown(one)) for j, one in enumerate(body.cells.row(row)) if one)
        if row + 1 == len(alone) or (numeric[j] and j):
            continue
        groups = sum(map(is_aggregate, names[row + 1 : end].drop_nulls().head(200)))
        unlike = any(
            looks(cell) and 2 * sum(map(looks, usual)) < len(usual)
            for looks in (_in_capitals, is_time, is_aggregate)
        )
        if numeric[j]:
            unlike = not re.search(r"\d", cell) or (is_time(cell) and not is_time(data[0, 0] or ""))
        named = cell.endswith((":", "：")) or heads_aggregates(cell)
        if sections or unlike or named or 2 * groups >= max(end - row - 1, 3):
            found.append(row)
    return found


def _in_capitals(text: str) -> bool:
    return text.isupper() and len(text) > 4
