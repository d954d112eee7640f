"""Stopping a run on numbers such as -999 that look like codes for "missing", and are not declared.

One such code can turn a ranking over. The first pass notes the codes at either end of each column
(`Tails`). This module reports those that lie far from the column's other values, and says how to
declare each for that column alone, since the same number may be a real value in another.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import yaml

from eigenindex.database import sql
from eigenindex.messages import Message, joined, msg, quoted
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.statistics.missing_codes import (
    MOST_DETAILED,
    Suspect,
    Tails,
    code_as_typed,
    describe_suspect,
)
from eigenindex.schemas.definition.sections import Indicator
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Passes
from eigenindex.validation.cases import find_cases

# How many further columns a message names, after those that it describes.
_NAMED_COLUMNS = 20


def code_problems(passes: Passes, settings: Settings, tails: Tails) -> list[str]:
    """Report each undeclared code, with its first rows and the way out."""
    layout = passes.source.layout
    names = [*layout.indicators, *layout.side]
    # A quotient is no code. The numbers that it was made from are among the side columns.
    quotients = {
        column for column, name in enumerate(layout.indicators) if settings.indicators[name].per
    }
    by_name_and_code = {
        (names[suspect.column], suspect.code): suspect
        for suspect in tails.suspects()
        if suspect.column not in quotients
        and not _is_declared_real(settings, names[suspect.column], suspect.code)
    }
    suspects = list(by_name_and_code.values())
    if not suspects:
        return []
    detailed = suspects[:MOST_DETAILED]

    def rows_with_codes(column: int, values: Vector) -> Iterator[tuple[float, Integers]]:
        for suspect in detailed:
            if suspect.column == column:
                yield suspect.code, np.flatnonzero(values == suspect.code)

    search = find_cases(passes, [suspect.column for suspect in detailed], rows_with_codes)
    problems: list[str] = []
    for suspect in detailed:
        name = names[suspect.column]
        examples = search.cases[suspect.column, suspect.code].examples
        finding = describe_suspect(name, suspect, [quoted([example.row]) for example in examples])
        codes = [code for column_name, code in by_name_and_code if column_name == name]
        problems.append(joined(finding, _advice(settings, name, suspect, codes)))
    undescribed = [names[suspect.column] for suspect in suspects[MOST_DETAILED:]]
    if undescribed:
        problems.append(msg("codes.also_in", names=quoted(undescribed, _NAMED_COLUMNS)))
    return problems


def _is_declared_real(settings: Settings, name: str, code: float) -> bool:
    """Tell whether the definition says that this number is a real value of the column."""
    if settings.codes_of(name) == ():
        return True
    indicator = settings.indicators.get(name)
    if indicator is None:
        return False
    return indicator.categorical or code in (indicator.min, indicator.max)


def _advice(settings: Settings, name: str, suspect: Suspect, found: Sequence[float]) -> Message:
    """Say how to declare the codes `found` in a column as gaps, or the suspect as a real value.

    For an indicator, the advice is a new entry in the definition. A side column has no entry, so
    the advice for it has SQL that turns the codes into NULL.
    """
    declared = settings.codes_of(name) or ()
    # An indicator's own list replaces the definition's, so it repeats what that declares.
    codes = ", ".join(code_as_typed(code) for code in [*declared, *found])
    indicator = settings.indicators.get(name)
    if indicator is None:
        gap_codes = ", ".join(map(code_as_typed, found))
        column = sql.name(name)
        replacement = f"CASE WHEN {column}::DOUBLE NOT IN ({gap_codes}) THEN {column} END"
        return msg("codes.advice_for_others", codes=codes, clause=f"{replacement} AS {column}")

    keys_if_real = "`missing_codes: []`"
    if declared:  # which an empty list would undo
        keys_if_real = _as_bound(suspect)
    return msg("codes.advice", text=_entry_with_codes(name, indicator, codes), keys=keys_if_real)


def _as_bound(suspect: Suspect) -> str:
    """Write the key that makes a code the lowest or the highest real value."""
    if suspect.code < suspect.low:
        return f"`min: {code_as_typed(suspect.code)}`"
    return f"`max: {code_as_typed(suspect.code)}`"


def _entry_with_codes(name: str, indicator: Indicator, codes: str) -> str:
    """Write an indicator's entry as one line of YAML, with all its keys and these codes.

    >>> _entry_with_codes("pay: net", Indicator(direction="lower", min=0), "-9, 99")
    "'pay: net': {direction: lower, min: 0.0, missing_codes: [-9, 99]}"
    """
    keys = indicator.model_dump(mode="json", exclude_unset=True, exclude={"missing_codes"})
    keys["missing_codes"] = []
    mapping = yaml.safe_dump(
        {name: keys}, default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    )
    # The codes go in as they are typed. YAML would write -9.0.
    start = mapping.strip().removeprefix("{").removesuffix("]}}")
    return f"{start}{codes}]}}"
