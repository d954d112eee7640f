"""A unit written after every number of a column: 1394.89亿元."""

from dataclasses import replace

import polars as pl

from eigenindex.errors import argument, refusal
from eigenindex.importing.cells.numbers import looks_numeric
from eigenindex.importing.grid import STORED, GridColumn

_SUFFIXED = r"^([^\p{L}]*\d)\s*([\p{L}‰°℃㎡]\D{0,15}[23]?)$"
_CHINESE = (
    "[美欧日港]?元|人次?|户|个|家|件|张|台|辆|次|所|名|项|床|头|只|岁|天|小时|分钟?|倍|吨|"
    "公?斤|克|升|亩|公顷|(?:平方|立方)?(?:公里|[千厘毫]?米)|瓦时?|度|标准煤"
)
_LATIN = (
    "[kcm]?m[²³23]?|[kmµμ]?g|k?t|ha|ml|[kmgt]wh?|k|bn|mn|thousand|million|billion|tonnes?|tons?|"
    "years?|days?|hours?|people|persons?|usd|eur|yuan|dollars?|ppm|‰|°[cf]?|℃|㎡"
)
_KNOWN = rf"(?i)^(?:(?:[十百千万亿]|{_CHINESE})+|(?:{_LATIN})(?: (?:{_LATIN}))?)(?:/.+)?$"


def without_unit(column: GridColumn, strays: pl.Series) -> tuple[GridColumn, str] | None:
    """The column less its unit, and the unit. `strays` are the cells that are not numbers."""
    parts = column.cells.set(~strays, None).str.extract_groups(_SUFFIXED).struct.unnest()
    amounts, units = parts.select(pl.when(looks_numeric(pl.nth(0))).then(pl.all())).get_columns()
    marked = units.is_not_null()
    if 2 * units.count() < column.cells.count():
        return None
    # 1班 and 2班 are names, so whole numbers need a unit that is known as one.
    known = 2 * units.str.contains(_KNOWN).sum() >= units.count()
    measured = (
        units.drop_nulls().n_unique() <= 2 < units.count()
        and amounts.str.contains("[.,]").any()
        and not units.str.contains("^[年月季]").any()
    )
    if not (known or measured):
        return None
    unit = units.drop_nulls()[0]
    zero = column.cells.str.contains(rf"^{STORED}?0(?:[.,]0+)?$").fill_null(False)
    others = (marked & (units != unit)) | (column.cells.is_not_null() & ~strays & ~zero)
    if others.any():
        raise refusal(
            "cell.mixed_magnitudes",
            cell=column.cite(marked),
            other=column.cite(others),
            argument=argument(column.name),
        )
    return replace(column, cells=amounts.zip_with(marked, column.cells)), unit
