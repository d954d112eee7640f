"""Bringing tables to a row per entity and period: from years as columns, or several files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing import vocabulary
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.table import ImportedTable, check_shape, distinct_names, named
from eigenindex.importing.vocabulary import is_code_name, is_period_name, is_year, year_in
from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.schemas.definition.settings import fold

YEAR = "year"

_TITLE = re.compile(r"(?:指标|indicator|series)\s*[:：,]\s*(.+)", re.I)


def years_to_rows(table: ImportedTable, value_name: str | None, file_name: str) -> ImportedTable:
    """A panel. A file's one indicator is named by `value_name`, by the file, or after it."""
    frame = table.frame
    found = _year_columns(frame)
    dated = [name for by_year in found.values() for name in by_year.values()]
    labels = [name for name in frame.columns if name not in dated]
    if not labels:
        raise refusal("years.no_entity")
    series = [name for name in vocabulary.series_columns(labels) if frame[name].dtype == pl.String]
    titled = next((match[1] for title in table.titles if (match := _TITLE.fullmatch(title))), None)
    names = {stem: stem or value_name or titled or file_name for stem in found}
    _check_free([YEAR, *names.values()], labels)
    years = sorted({year for by_year in found.values() for year in by_year})
    check_shape(frame.height * len(years), len(labels) + len(found) + 1)
    slices = []
    for year in years:
        values = {names[stem]: frame[one[year]] for stem, one in found.items() if year in one}
        when = pl.repeat(year, frame.height, dtype=pl.Int64, eager=True)
        slices.append(pl.DataFrame({name: frame[name] for name in labels} | {YEAR: when} | values))
    order = pl.int_range(frame.height * len(years), eager=True) % frame.height
    panel = pl.concat(slices, how="diagonal_relaxed").sort(pl.lit(order), maintain_order=True)
    notes = [*table.notes, f"Turned the columns of {years[0]} to {years[-1]} into rows."]
    if passed := [name for name in labels if re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", name)]:
        notes.append(f"Did not take {quoted(passed)} for a year; its values repeat in every year.")
    readings = {name: table.readings.get(name, "") for name in labels}
    for stem, by_year in found.items():
        remarks = (table.readings.get(name, "") for name in by_year.values())
        readings[names[stem]] = next((one for one in remarks if one not in ("", "no values")), "")
    if series and list(found) == [""] and len(series) < len(labels):
        which = panel[series[0]]
        if spellings := vocabulary.respellings(which):
            panel = panel.with_columns(which.replace(spellings))
            notes += [f"Read '{old}' as '{new}'." for old, new in spellings.items()]
        panel = _by_series(panel, series, names[""], value_name)
        notes.append(f"Made a column of each indicator in {quoted(series)}.")
    return ImportedTable(panel, notes, readings)


def _year_columns(frame: pl.DataFrame) -> dict[str, dict[int, str]]:
    """The columns of each indicator, by year. Plain years are those of the indicator ''."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for name in frame.columns:
        if parts := year_in(name):
            stem, year = parts
            if year in found[stem]:
                raise refusal("years.same_year", other=found[stem][year], name=name)
            found[stem][year] = name
    if "" in found:
        found = {"": found[""]}
    if not found:
        raise refusal("years.none_found", names=quoted(frame.columns))
    for by_year in found.values():
        kinds = {frame[n].dtype.is_numeric(): n for n in by_year.values() if frame[n].count()}
        if len(kinds) > 1:
            text = frame[kinds[False]].drop_nulls()
            raise refusal("years.mixed_types", name=text.name, text=text[0], other=kinds[True])
    return found


def _check_free(new: list[str], labels: list[str]) -> None:
    taken = set(map(fold, labels))
    for name in new:
        if fold(name) in taken:
            raise refusal("years.name_taken", name=name)
        taken.add(fold(name))


def by_place(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Columns under their positions, since polars takes a name such as `*` for a pattern."""
    return pl.DataFrame({f"key{j}": column for j, column in enumerate(columns)})


def spread(
    keys: list[pl.Series], which: pl.Series, values: pl.Series, names: Iterable[str]
) -> pl.DataFrame:
    """A row for each key, and a column for each value of `which` as they come, under `names`."""
    long = by_place(keys).with_columns(which=which.rank("dense"), value=values)
    wide = long.pivot("which", values="value", aggregate_function="first")
    wide.columns = [*(key.name for key in keys), *names]
    return wide


def _by_series(
    panel: pl.DataFrame, series: list[str], value: str, rename: str | None
) -> pl.DataFrame:
    """One column per indicator, from a column that says which indicator a row holds."""
    which = panel[series[0]]
    if which.has_nulls():
        raise refusal("years.no_series", name=which.name)
    # A unit or a source describes the indicator, and would keep an entity's rows apart.
    others = [name for name in panel.columns if name not in (*series, value)]
    keys = [name for name in others if not re.fullmatch(r"units?|单位|source", fold(name))]
    twice = by_place([*(panel[name] for name in keys), which]).is_duplicated()
    if twice.any():
        row = panel.filter(twice).row(0, named=True)
        raise refusal(
            "years.series_twice", key=listed(row[name] for name in keys), series=row[which.name]
        )
    names = which.unique(maintain_order=True).to_list()
    names = [rename] if rename and len(names) == 1 else names
    _check_free(names, keys)
    return spread([panel[name] for name in keys], which, panel[value], names)


def combine(tables: dict[str, ImportedTable], options: ReadingOptions) -> ImportedTable:
    """Match the rows of several files, given by name, and keep every one of them."""
    notes = [f"{file}: {note}" for file, table in tables.items() for note in table.notes]
    spelling = {fold(n): n for table in reversed(tables.values()) for n in table.frame.columns}
    frames = {file: one.frame.rename(lambda n: spelling[fold(n)]) for file, one in tables.items()}
    first = next(iter(frames.values()))
    shared = [name for name in first.columns if all(name in one.columns for one in frames.values())]
    if not options.years_to_rows and sum(map(is_year, shared)) > 1:
        raise refusal("combine.years_as_columns")
    keys = named(options.key, shared, "--key") or _keys(list(frames.values()), shared)
    mixed = [key for key in keys if len({frame[key].dtype for frame in frames.values()}) > 1]
    for file, frame in frames.items():
        frames[file] = frame = frame.with_columns(frame[key].cast(pl.String) for key in mixed)
        if (twice := frame[keys].is_duplicated()).any():
            key = _label(frame[keys].filter(twice).row(0))
            raise refusal("combine.repeated_key", file=file, key=key, names=quoted(keys))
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
        for name in values:
            own = stem if len(values) == 1 else f"{stem} {name}"
            names.append(name if uses[name] == 1 else own)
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
    for name in columns:
        if len({one[name].dtype.is_numeric() for one in frames if one[name].count()}) > 1:
            return False
    apart = not pl.concat(frame[keys] for frame in frames).is_duplicated().any()
    return apart and (len(columns) - len(keys) > 1 or any(map(is_period_name, keys)))


def _unmatched(frames: dict[str, pl.DataFrame], keys: list[str]) -> list[str]:
    """Which entities and periods each file lacks."""
    notes = []
    periods = list(filter(is_period_name, keys))
    for names in filter(None, [[key for key in keys if key not in periods], periods]):
        present = {file: by_place(one[name] for name in names) for file, one in frames.items()}
        everyone = pl.concat(present.values()).unique(maintain_order=True)
        for file, one in present.items():
            lacking = everyone.join(
                one, one.columns, "anti", nulls_equal=True, maintain_order="left"
            )
            if lacking.height:
                absent = listed(map(_label, lacking.head(40).rows()), 40, lacking.height)
                notes.append(f"Not in {file}, so missing its values: {absent}.")
    return notes
