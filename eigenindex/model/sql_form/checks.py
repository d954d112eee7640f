"""The `checks` of a definition as SQL. A run and the scoring query both take theirs from here."""

from collections.abc import Mapping

from eigenindex.database.columns import SourceColumn, without_codes
from eigenindex.schemas.definition.settings import RowCheck, Settings


def checked_values(
    check: RowCheck, settings: Settings, columns: Mapping[str, str]
) -> dict[str, str]:
    """Write SQL for each column that a check reads, as the check sees it.

    A column that the settings read as a number is a DOUBLE, before any `per`, transform or fill.
    Any other column keeps its type. Missing codes and NaN are NULL in both.

    Args:
        check: One of the settings' checks.
        settings: They say which columns are numbers, and which numbers are gaps.
        columns: SQL for each column, of whatever type, by its name in the settings.
    """
    values = {}
    for name in check.columns:
        value = without_codes(columns[name], settings.codes_of(name) or ())
        if name in check.numbers:
            # Another rule reports an infinity, or text that is no number. Once is enough.
            number = as_double(value)
            values[name] = f"CASE WHEN isfinite({number}) THEN {number} END"
        else:
            is_float = f"typeof({value}) IN ('DOUBLE', 'FLOAT')"
            is_nan = f"{is_float} AND isnan(TRY_CAST({value} AS DOUBLE))"
            values[name] = f"CASE WHEN {is_nan} THEN NULL ELSE {value} END"
    return values


def breaks_check(check: RowCheck, settings: Settings, columns: Mapping[str, str]) -> str:
    """Write SQL that is true for a row that breaks a check. See `checked_values`."""
    values = checked_values(check, settings, columns)
    return check.condition.is_broken([values[name] for name in check.columns])


def as_double(column: str) -> str:
    """Write SQL for a column of any type as a DOUBLE.

    NaN becomes NULL, and text that is no number becomes infinity.
    """
    is_text = f"regexp_matches(typeof({column}), '^(VARCHAR|ENUM)')"
    parsed = SourceColumn(name="", type="VARCHAR", ref=column).as_number()
    return f"nullif(CASE WHEN {is_text} THEN {parsed} ELSE {column}::DOUBLE END, 'nan'::DOUBLE)"
