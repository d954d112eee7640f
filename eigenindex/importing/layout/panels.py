"""Turning years as columns into a row per entity and year."""

import re
from collections import defaultdict

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.table import ImportedTable, by_place, check_shape, spread
from eigenindex.importing.vocabulary import respellings, series_columns, year_in
from eigenindex.messages import listed, quoted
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
    series = [name for name in series_columns(labels) if frame[name].dtype == pl.String]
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
        if spellings := respellings(which):
            panel = panel.with_columns(which.replace(spellings))
            notes += [f"Read '{old}' as '{new}'." for old, new in spellings.items()]
        panel = _spread(panel, series, names[""], value_name)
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
    return dict(found)


def _check_free(new: list[str], labels: list[str]) -> None:
    taken = set(map(fold, labels))
    for name in new:
        if fold(name) in taken:
            raise refusal("years.name_taken", name=name)
        taken.add(fold(name))


def _spread(panel: pl.DataFrame, series: list[str], value: str, rename: str | None) -> pl.DataFrame:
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
