"""Make several files agree on the names of their key columns, and on the names of places.

    gdp.csv            jobs.csv
    地区    年份         province  year       becomes   地区    年份
    北京市  2020         北京       2020                 北京市  2020

The first file's names are kept. `combining` does this before it matches rows.
"""

from typing import NamedTuple

import polars as pl

from eigenindex.importing.groups import same_places, short_name
from eigenindex.importing.vocabulary import is_period_name
from eigenindex.messages import Message, listed, msg
from eigenindex.schemas.definition.settings import fold

# Two columns name the same entities only if they share this many names. Fewer could be chance, or
# the levels of a column such as sex.
_FEWEST_SHARED_NAMES = 3

# The table of each file, by the file's label.
Frames = dict[str, pl.DataFrame]


class Aligned(NamedTuple):
    """The files' tables after a change, and the notes on it."""

    frames: Frames
    notes: list[Message]


def shared_columns(frames: Frames) -> list[str]:
    """List the columns that every file has, in the order of the first."""
    first, *others = frames.values()
    return [name for name in first.columns if all(name in other.columns for other in others)]


def align_names(frames: Frames) -> Aligned:
    """Give all files the first one's names for their key columns and for places."""
    frames, column_notes = _align_columns(frames)
    frames, place_notes = _align_places(frames)
    return Aligned(frames, column_notes + place_notes)


def _align_columns(frames: Frames) -> Aligned:
    spelling: dict[str, str] = {}
    aligned: Frames = {}
    notes = []
    for file, frame in frames.items():
        frame = frame.rename(
            {name: spelling.setdefault(fold(name), name) for name in frame.columns}
        )
        earlier = list(aligned.values())
        if earlier:
            renames = _period_rename(frame, earlier) | _entity_rename(frame, earlier[0])
            for old, new in renames.items():
                frame = frame.rename({old: new})
                notes.append(msg("read.same_column", file=file, old=old, new=new))
        aligned[file] = frame
    return Aligned(aligned, notes)


def _period_rename(frame: pl.DataFrame, earlier: list[pl.DataFrame]) -> dict[str, str]:
    """Map a file's column of periods to the earlier files' name for it, if they share a period."""
    period_columns = [column for column in frame if is_period_name(column.name)]
    earlier_columns = []
    for other in earlier:
        earlier_columns += [column for column in other if is_period_name(column.name)]
    if len(period_columns) != 1 or len({column.name for column in earlier_columns}) != 1:
        return {}
    column = period_columns[0]
    counterpart = earlier_columns[-1]
    if column.name == counterpart.name or column.dtype != counterpart.dtype:
        return {}
    periods = set(column.unique())
    if all(periods.isdisjoint(other.unique()) for other in earlier_columns):
        return {}
    return {column.name: counterpart.name}


def _entity_rename(frame: pl.DataFrame, first: pl.DataFrame) -> dict[str, str]:
    """Map a file's column of names to the first file's, if it has most of that one's names."""
    candidates = [
        column
        for column in frame
        if column.dtype == pl.String and column.n_unique() >= _FEWEST_SHARED_NAMES
    ]
    if any(column.name in first.columns for column in candidates):
        return {}
    counterparts = [
        column for column in first if column.dtype == pl.String and column.name not in frame.columns
    ]
    for column in candidates:
        names = _short_names(column)
        for counterpart in counterparts:
            first_names = _short_names(counterpart)
            shared = len(names & first_names)
            if shared >= _FEWEST_SHARED_NAMES and shared > len(first_names) / 2:
                return {column.name: counterpart.name}
    return {}


def _short_names(column: pl.Series) -> set[str]:
    return set(map(short_name, column.drop_nulls().unique()))


def _align_places(frames: Frames) -> Aligned:
    """Write each place in one way, in every column of text that the files share."""
    notes = []
    for name in shared_columns(frames):
        columns = [frame[name] for frame in frames.values()]
        if any(column.dtype != pl.String for column in columns):
            continue
        places = same_places(column.drop_nulls().unique(maintain_order=True) for column in columns)
        if places:
            frames = {
                file: frame.with_columns(frame[name].replace(places))
                for file, frame in frames.items()
            }
            pairs = [msg("read.pair", old=old, new=new) for old, new in places.items()]
            notes.append(msg("read.same_places", pairs=listed(pairs, 40)))
    return Aligned(frames, notes)


def align_key_types(frames: Frames, keys: list[str]) -> Aligned:
    """Make text of each key whose type differs between files, so that 1001 matches "01001"."""
    notes = []
    for key in keys:
        columns = [frame[key] for frame in frames.values()]
        if len({column.dtype for column in columns}) == 1:
            continue
        length = _code_length(columns)
        if length:
            notes.append(msg("read.zeros_restored", name=key, n=length))
        frames = {
            file: frame.with_columns(frame[key].cast(pl.String).str.zfill(length))
            for file, frame in frames.items()
        }
    return Aligned(frames, notes)


def _code_length(columns: list[pl.Series]) -> int:
    """Find the one length of the codes that kept their leading zeros as text, or return 0."""
    texts = [column.drop_nulls() for column in columns if column.dtype == pl.String]
    if not texts:
        return 0
    codes = pl.concat(texts)
    if codes.str.contains("^[0-9]+$").all() and codes.str.len_bytes().n_unique() == 1:
        return len(codes[0])
    return 0
