"""Recognize a table that lies on its side, with a row for each series and a column for each place.

    Indicator          Beijing   Tianjin   Hebei
    GDP (bn yuan)      4161      1631      4237
    Life span (years)  82.5      81.3      77.8

Read as it stands, it would rank GDP against life span. It is turned if the user or its heading says
that the rows are series, or if both its names and its figures do. If only one of those does, the
user is asked.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.importing import doubts
from eigenindex.importing.groups import is_place
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping import breakdowns
from eigenindex.importing.shaping.dimensions import hints_at_dimensions, is_measure, levels_of
from eigenindex.importing.shaping.roles import distinct, is_code, is_period, role_of
from eigenindex.importing.shaping.shape import Shape
from eigenindex.importing.table import existing_columns
from eigenindex.importing.vocabulary import are_units, names_a_measure, year_in
from eigenindex.messages import msg, quoted

# The thresholds are judgements. They are meant to catch series in different units, and to ask
# nothing about an ordinary table, whose entities differ in size too.

# More rows than this are entities. Where nothing but their sizes suggests series, far fewer are.
_MOST_SERIES = 500
_MOST_UNNAMED_SERIES = 60
_FEWEST_PLACES = 3
# A table is flat if it has this many columns for each row, as one of a few series would.
_COLUMNS_PER_ROW_IF_FLAT = 3
_NAMES_JUDGED = 60

# Spreads, in powers of ten between the largest and the smallest row or column.
_THREE_TIMES = 0.5
_FIVE_TIMES = 0.7
_TEN_TIMES = 1
_HUNDRED_TIMES = 2
_TEN_THOUSAND_TIMES = 4

# Names are those of measures if this share of them have a unit or a word for a rate.
_SHARE_NAMED_AS_MEASURES = 0.25
# Rounding goes by row if this share of the rows are all whole numbers, and as many have decimals in
# most of their cells.
_SHARE_OF_ROWS_ROUNDED_ALIKE = 0.15
_SHARE_OF_CELLS_WITH_DECIMALS = 0.7


@dataclass(frozen=True)
class Sideways:
    """The columns that name the `series`, and the columns of numbers that are the `places`."""

    series: list[str]
    places: list[str]


def sideways(table: pl.DataFrame, options: ReadingOptions) -> Sideways | None:
    """Find how a table lies on its side, or return None if it does not.

    Raises:
        DoubtError: If it only seems to.
    """
    if options.entity or options.value or any(role_of(name) == "value" for name in table.columns):
        return None
    series = existing_columns(options.series, table.columns) or _row_names(table)
    if not series or not 1 < distinct(table, series) <= _MOST_SERIES:
        return None
    frame = Shape(fixed=breakdowns.chosen_levels(table, options.where)).within(table)
    places = [column.name for column in frame if column.name not in series and is_measure(column)]
    if len(places) < _FEWEST_PLACES or not _lacks_entities(frame, series, len(places)):
        return None
    if options.series or role_of(series[0]) == "series":
        return Sideways(series, places)
    if sum(bool(year_in(name)) for name in places) > len(places) / 2:
        return None

    signs = _read_signs(frame, series[0], places)
    if signs.prove_sideways():
        return Sideways(series, places)
    if signs.suggest_sideways():
        rows = quoted(levels_of(frame[series[0]]), 3)
        question = msg("shape.sideways", rows=rows, columns=quoted(places, 3))
        raise doubts.DoubtError(question, [doubts.as_series(*series), doubts.to_rank(*series)])
    return None


def _row_names(frame: pl.DataFrame) -> list[str]:
    """Find the column that would name the series. One headed like entities does not."""
    texts = [column for column in frame if column.dtype == pl.String and not is_period(column)]
    headed = [column for column in texts if role_of(column.name) == "series"]
    others = [column for column in texts if role_of(column.name) in (None, "item", "entity")]
    varying = [column for column in headed + others if column.n_unique() > 1]
    if not varying or role_of(varying[0].name) == "entity":
        return []
    # Of a code and its label, the label is taken.
    as_fine = [column for column in varying if column.n_unique() == varying[0].n_unique()]
    return [min(as_fine, key=is_code).name]


def _lacks_entities(frame: pl.DataFrame, series: list[str], place_count: int) -> bool:
    """Tell whether the series, the periods and breakdowns such as sex tell all rows apart."""
    keys = list(series)
    for column in frame:
        role = role_of(column.name)
        is_small_breakdown = (
            role != "entity" and hints_at_dimensions(column) and column.n_unique() < place_count
        )
        if role in ("breakdown", "unit", "frequency") or is_small_breakdown or is_period(column):
            keys.append(column.name)
    return distinct(frame, keys) == frame.height


@dataclass(frozen=True, kw_only=True)
class _Signs:
    """What tells rows of series from rows of entities.

    Attributes:
        heading: "blank" if the rows' names have no heading, and else its role, such as "item".
        rows: How many different names the rows have.
        columns: How many columns of numbers there are.
        row_spread: The powers of ten between the largest row and the smallest.
        column_spread: The same for the columns, once each row is divided by its own size.
        columns_are_places: Whether most columns are named like places, and most rows are not.
        rows_have_units: Whether the rows' names, or a column beside them, give units.
        rounded_by_row: Whether some rows are all whole numbers and others have decimals.
    """

    heading: str | None
    rows: int
    columns: int
    row_spread: float
    column_spread: float
    columns_are_places: bool
    rows_have_units: bool
    rounded_by_row: bool

    def prove_sideways(self) -> bool:
        """Tell whether the names and the figures both say that the columns are the entities."""
        figures_agree = self.rows < self.columns and self.row_spread > _THREE_TIMES
        return self.columns_are_places and figures_agree

    def suggest_sideways(self) -> bool:
        """Tell whether either does. Places differ in size too, but less than units do."""
        if self.columns_are_places:
            return True
        rows_differ_more = self.row_spread > self.column_spread
        if rows_differ_more and (self.rows_have_units or self.rounded_by_row):
            return True

        columns_are_alike = self.column_spread < _TEN_TIMES
        if self.rows >= self.columns:
            # This is the usual form of a table of entities, so it takes a far wider spread.
            needed = _TEN_THOUSAND_TIMES
            if self.heading == "item":
                needed = _HUNDRED_TIMES
            is_short = self.rows <= _MOST_UNNAMED_SERIES
            return columns_are_alike and self.row_spread > needed and is_short
        if self.heading == "item" and columns_are_alike:
            return True
        needed_spread = _FIVE_TIMES if self.heading == "blank" else _HUNDRED_TIMES
        if self.row_spread <= needed_spread:
            return False
        is_flat = self.columns >= _COLUMNS_PER_ROW_IF_FLAT * self.rows
        return rows_differ_more or (is_flat and self.column_spread < _HUNDRED_TIMES)


def _read_signs(frame: pl.DataFrame, series: str, places: list[str]) -> _Signs:
    """Measure the signs that tell whether a table's rows are series or entities."""
    names = levels_of(frame[series])
    values = np.column_stack([frame[name].cast(pl.Float64).to_numpy() for name in places])
    magnitudes = _magnitudes(frame[series], values)
    power = pl.col("power")
    by_row = magnitudes.group_by("name").agg(power.median())
    relative = magnitudes.with_columns(power - power.median().over("name"))
    by_column = relative.group_by("place").agg(power.median())

    heading = role_of(series)
    if re.fullmatch(r"column_\d+", series):
        heading = "blank"
    # Lower-case names such as `chad` and `turkey` are more likely variables than countries.
    is_capitalized = not any(re.match("[a-z]", name) for name in places)
    named_as_places = _share(places, is_place) > 0.5 > _share(names, is_place)
    return _Signs(
        heading=heading,
        rows=len(names),
        columns=len(places),
        row_spread=_spread(by_row["power"]),
        column_spread=_spread(by_column["power"]),
        columns_are_places=is_capitalized and named_as_places,
        rows_have_units=_rows_have_units(frame, names, places),
        rounded_by_row=len(places) > _FEWEST_PLACES and _is_rounded_by_row(values),
    )


def _magnitudes(row_names: pl.Series, values: np.ndarray) -> pl.DataFrame:
    """List the `name`, `place` and `power` of ten of each cell that is not 0 or missing."""
    rows, places = values.shape
    cells = pl.DataFrame(
        {
            "name": row_names.gather(np.repeat(np.arange(rows), places)),
            "place": np.tile(np.arange(places), rows),
            "power": pl.Series(values.ravel()).abs().log10(),
        }
    )
    return cells.filter(pl.col("power").is_finite())


def _rows_have_units(frame: pl.DataFrame, names: list[str], places: list[str]) -> bool:
    """Tell whether the rows, and not the columns, are named as measures or have units."""
    if _share(names, names_a_measure) >= _SHARE_NAMED_AS_MEASURES > _share(places, names_a_measure):
        return True
    texts = (column for column in frame if column.dtype == pl.String)
    return any(role_of(text.name) == "unit" and are_units(levels_of(text)) for text in texts)


def _is_rounded_by_row(values: np.ndarray) -> bool:
    """Tell whether some rows are counts and others have decimals, as different series would."""
    share_with_decimals = (np.nan_to_num(values, posinf=0, neginf=0) % 1 != 0).mean(axis=1)
    whole_rows = (share_with_decimals == 0).mean()
    decimal_rows = (share_with_decimals > _SHARE_OF_CELLS_WITH_DECIMALS).mean()
    return bool(min(whole_rows, decimal_rows) >= _SHARE_OF_ROWS_ROUNDED_ALIKE)


def _spread(powers: pl.Series) -> float:
    if powers.is_empty():
        return 0.0
    return float(np.ptp(powers.to_numpy()))


def _share(names: list[str], test: Callable[[str], bool]) -> float:
    """Return the share of the first names that pass a test."""
    judged = names[:_NAMES_JUDGED]
    return sum(map(test, judged)) / len(judged)
