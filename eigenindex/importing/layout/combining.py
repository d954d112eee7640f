"""Several files as one table."""

from collections import Counter

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.table import ImportedTable, distinct_names, named
from eigenindex.importing.vocabulary import is_code_name, is_period_name, is_year
from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.schemas.definition.settings import fold


def combine(tables: dict[str, ImportedTable], options: ReadingOptions) -> ImportedTable:
    """Match the rows of several files, given by name, and keep every one of them."""
    notes = [f"{file}: {note}" for file, table in tables.items() for note in table.notes]
    spelling: dict[str, str] = {}
    frames = {
        file: pl.DataFrame(
            {spelling.setdefault(fold(one.name), one.name): one for one in table.frame}
        )
        for file, table in tables.items()
    }
    first = next(iter(frames.values()))
    shared = [name for name in first.columns if all(name in one.columns for one in frames.values())]
    if not options.years_to_rows and sum(map(is_year, shared)) > 1:
        raise refusal("combine.years_as_columns")
    keys = named(options.key, shared, "--key") or _keys(list(frames.values()), shared)
    mixed = [key for key in keys if len({frame[key].dtype for frame in frames.values()}) > 1]
    for file, frame in frames.items():
        frames[file] = frame = frame.with_columns(frame[key].cast(pl.String) for key in mixed)
        if (twice := frame[keys].is_duplicated()).any():
            raise refusal(
                "combine.repeated_key",
                file=file,
                key=_label(frame[keys].filter(twice).row(0)),
                names=quoted(keys),
            )
    if _continue_each_other(list(frames.values()), keys):
        parts = [frame[first.columns] for frame in frames.values()]
        notes.append("The files have the same columns and no row in common, so they are stacked.")
        readings = next(iter(tables.values())).readings
        return ImportedTable(pl.concat(parts, how="vertical_relaxed"), notes, readings)
    notes.append(f"Matched the files on {quoted(keys)}.")
    notes += _unmatched(frames, keys)
    uses = Counter(name for frame in frames.values() for name in frame.columns)
    names, remarks, parts = list(keys), [""] * len(keys), []
    places = [f"key{j}" for j in range(len(keys))]
    for file, frame in frames.items():
        values = [name for name in frame.columns if name not in keys]
        parts.append(frame[[*keys, *values]])
        parts[-1].columns = [*places, *(f"value{len(names) + j}" for j in range(len(values)))]
        stem, readings = file.rsplit(".", 1)[0], tables[file].readings
        names += [
            n if uses[n] == 1 else stem if len(values) == 1 else f"{stem} {n}" for n in values
        ]
        remarks += ["; ".join(filter(None, [f"from {file}", readings.get(n)])) for n in values]
    joined = parts[0]
    for part in parts[1:]:
        joined = joined.join(
            part, places, how="full", coalesce=True, nulls_equal=True, maintain_order="left_right"
        )
    joined.columns = distinct_names(names, notes)
    return ImportedTable(joined, notes, dict(zip(joined.columns, remarks, strict=True)))


def _label(key: tuple[object, ...]) -> Message:
    return quoted([", ".join("(empty)" if part is None else str(part) for part in key)])


def _keys(frames: list[pl.DataFrame], shared: list[str]) -> list[str]:
    def identifies(name: str) -> bool:
        if is_period_name(name):
            return True
        # A text that is the same all down each file, such as a unit, describes that file.
        varies = any(frame[name].n_unique() > 1 for frame in frames)
        return varies and (is_code_name(name) or not frames[0][name].dtype.is_numeric())

    keys = list(filter(identifies, shared))
    if all(map(is_period_name, keys)):
        have = msg("combine.nothing_shared")
        if shared:
            have = msg("combine.only_shared", names=quoted(shared))
        raise refusal("combine.no_key", have=have)
    return keys


def _continue_each_other(frames: list[pl.DataFrame], keys: list[str]) -> bool:
    """Whether the files are more rows of one table, as with a file for each year."""
    columns = set(frames[0].columns)
    if any(set(frame.columns) != columns for frame in frames):
        return False
    kinds = (
        {one[name].dtype.is_numeric() for one in frames if one[name].count()} for name in columns
    )
    if any(len(both) > 1 for both in kinds):
        return False
    apart = not pl.concat(frame[keys] for frame in frames).is_duplicated().any()
    return apart and (len(columns) - len(keys) > 1 or any(map(is_period_name, keys)))


def _unmatched(frames: dict[str, pl.DataFrame], keys: list[str]) -> list[str]:
    """Which entities and periods each file lacks."""
    notes = []
    periods = list(filter(is_period_name, keys))
    for names in filter(None, [[key for key in keys if key not in periods], periods]):
        present = {
            file: one[names].unique(maintain_order=True).rows() for file, one in frames.items()
        }
        everyone = dict.fromkeys(key for one in present.values() for key in one)
        for file, one in present.items():
            has = set(one)
            if absent := [_label(key) for key in everyone if key not in has]:
                notes.append(f"Not in {file}, so missing its values: {listed(absent, 40)}.")
    return notes
