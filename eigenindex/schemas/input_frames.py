"""`input_schema`: a run's rules for its source, as one pandera schema for a user's own frame.

The columns and their checks are those of `schemas.inputs`. A run reads its source with SQL, and
this module reads a polars frame to the same effect.
"""

import math
from collections.abc import Sequence
from functools import partial

import pandera.polars as pa
import polars as pl

from eigenindex.messages import msg
from eigenindex.schemas.definition.conditions import sealed_database
from eigenindex.schemas.definition.given_settings import AnySettings, checked_settings
from eigenindex.schemas.definition.settings import RowCheck, Settings
from eigenindex.schemas.frame_schema import FrameSchema, schema_name
from eigenindex.schemas.inputs import Interval, key_schema, rules
from eigenindex.schemas.text_cells import SPACES

_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
# The key in a column's metadata that marks it as a measure, and holds its missing codes.
_CODES = "missing_codes"


class InputSchema(FrameSchema):
    """The schema of a source. It reads each measure as Float64, with null for every gap."""

    def read(self, column: pl.Series) -> pl.Series:
        """Convert a measure to numbers. One of a type that holds none is left to fail."""
        declared = self.columns.get(column.name)
        if declared is None or _CODES not in (declared.metadata or {}):
            return column
        column = _with_gaps_as_null(column, declared.metadata[_CODES])
        if column.dtype in _TEXT_TYPES:
            return _numbers_in_text(column)
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return column.cast(pl.Float64)
        return column


def input_schema(settings: AnySettings) -> pa.DataFrameSchema:
    """Give the pandera schema that a table must pass to be ranked under these settings.

    It requires every column that the settings name, and allows others. Keys must be present and
    unique. Measures must be finite numbers within their bounds, and every row must meet the
    `checks`. It judges rows only: `on_invalid`, and faults of the whole table such as a constant
    column, are left to a run.

    >>> settings = Settings(entity="id", indicators={"a": {"min": 0}, "b": "lower"})
    >>> frame = pl.DataFrame({"id": [1, 2], "a": [3, -1], "b": [0.5, None]})
    >>> try:
    ...     input_schema(settings).validate(frame, lazy=True)
    ... except pa.errors.SchemaErrors as errors:
    ...     errors.failure_cases.select("column", "check", "index").rows()
    [('a', 'min', 1)]
    """
    settings = checked_settings(settings)
    any_type = [
        *settings.indicators,
        *settings.label_columns(),
        *settings.text_columns().values(),
        *settings.check_only_columns(),
    ]
    keys = key_schema([schema_name(key) for key in settings.row_keys])
    columns = {schema_name(name): pa.Column(nullable=True) for name in any_type}
    columns |= _measures(settings)
    others = {name: column for name, column in columns.items() if name not in keys.columns}
    checks = [
        pa.Check(partial(_meets_check, check, settings), name=check.name, error=check.name)
        for check in settings.row_checks()
    ]
    for by in settings.row_keys[len(settings.key_names) :]:
        keys.columns[schema_name(by)].checks = [pa.Check(_names_a_segment, error="blank")]
    return InputSchema(keys.columns | others, checks=checks, unique=keys.unique)


def _names_a_segment(data: pa.PolarsData) -> pl.LazyFrame | bool:
    """Refuse text that is empty without its outer spaces, which a run takes off `by`."""
    if data.lazyframe.collect_schema()[data.key] not in _TEXT_TYPES:
        return True
    return data.lazyframe.select(pl.col(data.key).cast(pl.String).str.strip_chars(SPACES) != "")


def _measures(settings: Settings) -> dict[str, pa.Column]:
    """Give the pandera column of each indicator and side column that is read as a number."""
    side = settings.side_columns()
    numeric = [name for name, indicator in settings.indicators.items() if not indicator.categorical]
    source_rules = dict(zip(side, rules(settings, (), side), strict=True))
    quotient_checks = {}
    for name, rule in zip(numeric, rules(settings, numeric, ()), strict=True):
        denominator = settings.indicators[name].per
        if denominator:
            test = partial(_quotient_is_within, schema_name(denominator), rule.interval)
            quotient_checks[name] = pa.Check(test, name="quotient", error="quotient")
        else:
            source_rules[name] = rule

    columns = {}
    for name, rule in source_rules.items():
        column = rule.column()
        column.metadata = {_CODES: settings.codes_of(name) or ()}
        if name in quotient_checks:
            column.checks.append(quotient_checks[name])
        columns[schema_name(name)] = column
    return columns


def _quotient_is_within(denominator: str, interval: Interval, data: pa.PolarsData) -> pl.LazyFrame:
    """Test an indicator after its `per`. A denominator of 0 or less fails a check of its own."""
    quotient = pl.when(pl.col(denominator) > 0).then(pl.col(data.key) / pl.col(denominator))
    return data.lazyframe.select(quotient.is_between(interval.lowest, interval.highest))


def _meets_check(check: RowCheck, settings: Settings, data: pa.PolarsData) -> pl.LazyFrame:
    """Have DuckDB compute one of the `checks` for each row."""
    frame = data.lazyframe.collect()
    columns = []
    for place, name in enumerate(check.columns):
        column = _with_gaps_as_null(frame[schema_name(name)], settings.codes_of(name) or ())
        if name in check.numbers:
            # An infinity fails a check of its own.
            column = column.replace([math.inf, -math.inf], None)
        columns.append(column.alias(f"c{place}"))
    names = [column.name for column in columns]
    with sealed_database().cursor() as cursor:
        cursor.register("given", pl.DataFrame(columns).to_arrow())
        result_type = str(cursor.sql(f"SELECT {check.condition.sql(names)} FROM given").types[0])
        if result_type != "BOOLEAN":
            raise TypeError(msg("check.not_boolean", name=check.name, type=result_type))
        query = f"SELECT NOT {check.condition.is_broken(names)} FROM given"
        passes: pl.DataFrame = cursor.sql(query).pl()
    return passes.lazy()


def _with_gaps_as_null(column: pl.Series, codes: Sequence[float]) -> pl.Series:
    """Put null in place of NaN and of the missing codes. The column keeps its type."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if not codes:
        return column
    if column.dtype.is_float():
        # In the column's own precision, since a code like -99.9 is rounded in a Float32.
        is_code = column.is_in(pl.Series(codes, dtype=column.dtype).implode())
    elif column.dtype in _TEXT_TYPES:
        is_code = _numbers_in_text(column).is_in(codes)
    elif column.dtype.is_numeric():
        is_code = column.cast(pl.Float64).is_in(codes)
    else:
        return column
    return pl.select(pl.when(~is_code).then(column)).to_series().alias(column.name)


def _numbers_in_text(column: pl.Series) -> pl.Series:
    """Read text as Float64. A blank is null, and text that is no number becomes infinity."""
    text = column.cast(pl.String).str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False).fill_nan(math.inf).fill_null(math.inf)
    return pl.select(pl.when(text != "").then(numbers)).to_series().alias(column.name)
