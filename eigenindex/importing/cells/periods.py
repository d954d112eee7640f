"""Months, quarters and days that are written like numbers: 2020.10 and 20200304."""

from dataclasses import replace

import polars as pl

from eigenindex.errors import argument, refusal
from eigenindex.importing.cells.dates import to_dates
from eigenindex.importing.grid import STORED, GridColumn
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.vocabulary import is_period_name, words

_MONTH = r"^(?:19|20)[0-9]{2}\.(?:0?[1-9]|1[0-2])$"
_DAY = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])$"
_MONTH_NAMES = ("月份", "年月", "月度")


def numeric_periods(
    column: GridColumn, options: ReadingOptions
) -> tuple[pl.Series, list[str]] | None:
    """The periods in a column of numbers and a remark on them, or None if it holds amounts."""
    cells = column.cells.str.strip_prefix(STORED)
    name = words(column.name) or [""]
    monthly = name[-1] == "month" or name[-1].endswith(_MONTH_NAMES)
    dated = is_period_name(column.name) or "date" in name or name[-1].endswith(("日期", "时间"))
    if dated and cells.str.contains(_DAY).all():
        return to_dates(replace(column, cells=cells.str.replace(_DAY, "$1-$2-$3")), options)
    if not cells.str.contains(_MONTH).all():
        return None
    written = cells.drop_nulls().unique(maintain_order=True).to_list()
    # Nothing that writes amounts would put both 2020.2 and 2020.10 in one column.
    spelled = any(one.endswith(".10") for one in written) and any(len(one) == 6 for one in written)
    if not (dated or monthly or spelled):
        return None
    if not monthly and all(one[5:] in ("1", "2", "3", "4") for one in written):
        if name in (["quarter"], ["季度"]):
            return cells.str.replace(".", "-Q", literal=True), ["quarters"]
        return cells, ["periods"]
    months = {one: f"{one[:4]}-{one[5:]:0>2}" for one in written}
    for one in written:
        if one.endswith(".1"):
            months[one] = f"{one[:4]}-{_january_or_october(one, set(written), column)}"
    return cells.replace(months), [f"months: {written[0]} is {months[written[0]]}"]


def _january_or_october(cell: str, written: set[str], column: GridColumn) -> str:
    """A spreadsheet keeps 2020.10 as 2020.1, and saves it to CSV that way too."""
    year = int(cell[:4])
    anywhere = {one[5:] for one in written}
    that_year = {one[5:] for one in written if one.startswith(f"{year}.")}
    if "10" in anywhere and not (column.cells == STORED + cell).any():
        return "01"
    if any(month.startswith("0") for month in anywhere):
        if anywhere.isdisjoint("23456789"):
            return "10"
    elif that_year.isdisjoint(("9", "11", "12")) and (
        "2" in that_year or f"{year - 1}.12" in written
    ):
        return "01"
    raise refusal(
        "cell.january_or_october",
        cited=column.cite(column.cells.str.strip_prefix(STORED) == cell),
        year=year,
        cell=cell,
        argument=argument(column.name),
    )
