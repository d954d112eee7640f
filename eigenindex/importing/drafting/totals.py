"""Rows that sum or average other rows, and would distort a ranking of them."""

import re

import numpy as np
import polars as pl

from eigenindex.importing.vocabulary import is_total

# The groups that international and Chinese tables list among their members.
_GROUP = re.compile(
    r"(?:(?:low|high|middle|lower middle|upper middle|low & middle) income|arab world|euro area|"
    r"european union|eu-?2[578]|oecd(?: members| total| average)?|north america|south asia|"
    r"sub-saharan africa|(?:east asia|europe|latin america|middle east)(?: &|,| and) .*|"
    r"africa (?:eastern|western) and \w+|central europe and the baltics|.*small states|"
    r".*demographic dividend|(?:ida|ibrd) (?:only|total|blend|& ibrd total)|not classified|"
    r"fragile and conflict.*|heavily indebted poor.*|least developed countries.*|"
    r"(?:东部|中部|西部|东北)地区)(?: \(.*\))?",
    re.I,
)
_MOST_LETTERS = 80


def total_names(names: pl.Series, numbers: list[pl.Series]) -> list[str]:
    """The names in an entity column that stand for a total or a group of the others."""
    distinct = names.drop_nulls().unique(maintain_order=True)
    totals = [name for name in distinct if is_total(name)]
    groups = [name for name in distinct if len(name) < _MOST_LETTERS and _GROUP.fullmatch(name)]
    # In a table of regions or income groups, those are the entities.
    if 2 * len(groups) < len(distinct) - len(totals) and len(distinct) > 15:
        totals += groups
    if not totals and len(distinct) == len(names):
        totals = [names[row] for row in _sums_of_the_rest(numbers)]
    return totals


def _sums_of_the_rest(numbers: list[pl.Series]) -> list[int]:
    """The row, whatever its name, that is the sum of all others in several columns."""
    votes: list[int] = []
    for column in numbers:
        values = column.cast(pl.Float64).fill_null(0).to_numpy()
        if np.isfinite(values).all() and np.count_nonzero(values) > 4 and values.min() >= 0:
            top = int(values.argmax())
            if abs(values.sum() - 2 * values[top]) <= 1e-3 * values[top]:
                votes.append(top)
    return [row for row in set(votes) if votes.count(row) >= max(2, len(numbers) / 5)]
