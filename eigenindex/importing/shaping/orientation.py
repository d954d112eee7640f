"""Tables that are turned on their side: a row for each series, and a column for each place."""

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
from eigenindex.importing.table import among
from eigenindex.importing.vocabulary import are_units, names_a_measure, year_in
from eigenindex.messages import msg, quoted

# No table has more series than this as its rows.
_MOST_SERIES = 500
_MOST_UNNAMED_SERIES = 60
_FEWEST_PLACES = 3


@dataclass(frozen=True)
class Sideways:
    """The columns that name the `series`, and the columns of numbers that are the `places`."""

    series: list[str]
    places: list[str]


def sideways(table: pl.DataFrame, options: ReadingOptions) -> Sideways | None:
    """How a table lies on its side, if it does. Raises `DoubtError` if it only seems to."""
    if options.entity or options.value or any(role_of(name) == "value" for name in table.columns):
        return None
    series = among(options.series, table.columns) or _row_names(table)
    if not series or not 1 < distinct(table, series) <= _MOST_SERIES:
        return None
    frame = Shape(fixed=breakdowns.chosen_levels(table, options.where)).within(table)
    places = [column.name for column in frame if column.name not in series and is_measure(column)]
    if len(places) < _FEWEST_PLACES or not _lacks_entities(frame, series, len(places)):
        return None
    if options.series or role_of(series[0]) == "series":
        return Sideways(series, places)
    if 2 * sum(bool(year_in(name)) for name in places) > len(places):
        return None
    signs = _signs(frame, series[0], places)
    if signs.prove:
        return Sideways(series, places)
    if signs.suggest:
        rows = quoted(levels_of(frame[series[0]]), 3)
        question = msg("shape.sideways", rows=rows, columns=quoted(places, 3))
        raise doubts.DoubtError(question, [doubts.as_series(*series), doubts.to_rank(*series)])
    return None


def _row_names(frame: pl.DataFrame) -> list[str]:
    """The column that would name the series, unless it is headed as one of entities."""
    texts = [column for column in frame if column.dtype == pl.String and not is_period(column)]
    headed = [column for column in texts if role_of(column.name) == "series"]
    others = [column for column in texts if role_of(column.name) in (None, "item", "entity")]
    varying = [column for column in headed + others if column.n_unique() > 1]
    if not varying or role_of(varying[0].name) == "entity":
        return []
    alike = [column for column in varying if column.n_unique() == varying[0].n_unique()]
    return [min(alike, key=is_code).name]


def _lacks_entities(frame: pl.DataFrame, series: list[str], places: int) -> bool:
    """Whether the series, the periods and breakdowns such as sex tell all rows apart."""
    keys = list(series)
    for column in frame:
        role = role_of(column.name)
        totalled = role != "entity" and hints_at_dimensions(column) and column.n_unique() < places
        if role in ("breakdown", "unit", "frequency") or totalled or is_period(column):
            keys.append(column.name)
    return distinct(frame, keys) == frame.height


@dataclass(frozen=True, kw_only=True)
class _Signs:
    """What tells series from entities.

    The spreads are the powers of ten between the largest and the smallest row, or column. The
    `heading` of the rows' names is "blank", or has a role such as "item".
    """

    heading: str | None
    rows: int
    columns: int
    row_spread: float
    column_spread: float
    columns_are_places: bool
    rows_have_units: bool
    rounded_by_row: bool

    @property
    def prove(self) -> bool:
        """Whether names and figures both say that the columns are the entities."""
        return self.columns_are_places and self.rows < self.columns and self.row_spread > 0.5

    @property
    def suggest(self) -> bool:
        """Whether either does. Places differ in size too, but less than units do."""
        if self.columns_are_places:
            return True
        by_row = self.row_spread > self.column_spread
        if by_row and (self.rows_have_units or self.rounded_by_row):
            return True
        alike_columns = self.column_spread < 1
        if self.rows >= self.columns:
            far_apart = self.row_spread > (2 if self.heading == "item" else 4)
            return alike_columns and far_apart and self.rows <= _MOST_UNNAMED_SERIES
        if self.heading == "item" and alike_columns:
            return True
        # Five times is much for a heading that is blank, and a hundred for one that is not.
        apart = self.row_spread > (0.7 if self.heading == "blank" else 2)
        return apart and (by_row or (3 * self.rows <= self.columns and self.column_spread < 2))


def _signs(frame: pl.DataFrame, series: str, places: list[str]) -> _Signs:
    names = levels_of(frame[series])
    values = np.column_stack([frame[name].cast(pl.Float64).to_numpy() for name in places])
    cells = pl.DataFrame(
        {
            "name": frame[series].gather(np.repeat(np.arange(len(values)), len(places))),
            "place": np.tile(np.arange(len(places)), len(values)),
            "value": values.ravel(),
        }
    )
    power = pl.col("value").abs().log10()
    cells = cells.filter(power.is_finite())
    of_series = cells.group_by("name").agg(power.median())["value"]
    cells = cells.with_columns(power - power.median().over("name"))
    of_places = cells.group_by("place").agg(pl.col("value").median())["value"]
    fractions = (np.nan_to_num(values, posinf=0, neginf=0) % 1 != 0).mean(axis=1)
    rounded_by_row = min((fractions == 0).mean(), (fractions > 0.7).mean()) >= 0.15
    other_texts = (column for column in frame if column.dtype == pl.String)
    unit_column = any(
        role_of(text.name) == "unit" and are_units(levels_of(text)) for text in other_texts
    )
    worded = _share(names, names_a_measure) >= 0.25 > _share(places, names_a_measure)
    capitalized = not any(re.match("[a-z]", name) for name in places)
    return _Signs(
        heading="blank" if re.fullmatch(r"column_\d+", series) else role_of(series),
        rows=len(names),
        columns=len(places),
        row_spread=_spread(of_series),
        column_spread=_spread(of_places),
        columns_are_places=capitalized and _share(places, is_place) > 0.5 > _share(names, is_place),
        rows_have_units=worded or unit_column,
        rounded_by_row=bool(rounded_by_row and len(places) > _FEWEST_PLACES),
    )


def _spread(powers: pl.Series) -> float:
    return float(np.ptp(powers.to_numpy())) if len(powers) else 0.0


def _share(names: list[str], test: Callable[[str], bool]) -> float:
    return sum(map(test, names[:60])) / len(names[:60])
