"""Columns that could be measures or could be codes, where the table proves neither.

`bookkeeping` leaves a column out on evidence. What it lets pass is looked at here, and the user
decides about whatever is found. A count or a rating is told from numbered classes by how often each
number comes: its frequencies rise to one peak and fall, while classes have any sizes in any order.
"""

import numpy as np
import polars as pl

from eigenindex.importing.drafting.columns import survey
from eigenindex.importing.drafting.columns.codes import is_numbered_from
from eigenindex.importing.drafting.columns.layout import KeyedTable, correlation
from eigenindex.importing.vocabulary import is_period_name
from eigenindex.messages import Message, msg
from eigenindex.pca_ops.arrays import Vector

# A class has this many entities on average.
_SMALLEST_CLASS = 3
# Under this share of a column, zeros may be answers that were not given.
_RARE_ZERO = 0.15
# Counts heap at round numbers, but no heap above 0 holds this share of them.
_LEADING_CLASS = 0.5
# Frequencies differ beyond chance if they lie this many standard errors apart.
_STANDARD_ERRORS = 3
# Regions numbered from north to south follow income too, but seldom beyond this rank correlation.
_FOLLOWS_A_MEASURE = 0.6
# This many columns on one scale are the items of a questionnaire.
_FEWEST_ITEMS = 3
# Marks and ratings go no higher than this.
_HIGHEST_SCORE = 10


def doubtful_columns(layout: KeyedTable, design: list[str]) -> dict[str, Message]:
    """Find the doubtful candidates, each with the reason. `design` are the codes and weights."""
    names = [name for name in layout.candidates if name not in design]
    coarse = [name for name in names if _has_classes(layout.cross_section[name])]
    doubts = {}
    for name in names:
        if is_period_name(name):
            doubts[name] = msg("doubtful.period")
        elif name in coarse and _may_be_classes(layout, name, names, coarse):
            doubts[name] = msg("doubtful.classes")
    if layout.is_survey:
        for name in survey.among_the_design(layout, design):
            doubts.setdefault(name, msg("doubtful.among_design"))
    return doubts


def _has_classes(column: pl.Series) -> bool:
    """Whether a column has a few whole numbers from 1 up, each shared by several entities."""
    values = _stated(column)
    if not values.dtype.is_integer() or values.min() != 1:
        return False
    return 1 < values.n_unique() <= len(values) / _SMALLEST_CLASS


def _stated(column: pl.Series) -> pl.Series:
    """A column's values, without a rare 0, which among codes stands for "not stated"."""
    values = column.drop_nulls()
    is_zero = values.eq(0)
    if is_zero.sum() < _RARE_ZERO * len(values):
        return values.filter(~is_zero)
    return values


def _may_be_classes(layout: KeyedTable, name: str, names: list[str], coarse: list[str]) -> bool:
    """Whether nothing shows that the numbers of one of the `coarse` columns are amounts."""
    if _is_an_item(layout, name, names, coarse):
        return False
    values = _stated(layout.cross_section[name])
    sizes = values.sort().unique_counts().to_numpy().astype(float)
    # A measure that is a yes or a no is written 0 and 1. Sexes and kinds are written 1 and 2.
    if values.max() == 2:
        return True
    if layout.cross_section[name].min() == 0:
        # Counts and marks start at 0 too, and are often about equally frequent.
        return _has_a_dip(sizes) and sizes.max() > _LEADING_CLASS * sizes.sum()
    others = [other for other in layout.others_than(name) if other in names]
    if _has_a_dip(sizes):
        # Years of school heap at 12 and 16, but they go with other measures.
        graded = [other for other in others if layout.level_counts[other] > 2]
        return layout.is_unrelated(name, graded)
    if not is_numbered_from(values, 1) or not _are_even(sizes):
        return False
    finer = [other for other in others if other not in coarse]
    ties = (abs(correlation(layout.ranks(name), layout.ranks(other))) for other in finer)
    # This is the correlation that lies two standard errors above the limit, by Fisher's z.
    surely_above = np.tanh(np.arctanh(_FOLLOWS_A_MEASURE) + 2 / np.sqrt(len(values) - 3))
    return bool(max(ties, default=0) < surely_above)


def _is_an_item(layout: KeyedTable, name: str, names: list[str], coarse: list[str]) -> bool:
    """Whether a column is one rating of several, in a survey or in a table made of small scores."""
    rows = layout.cross_section
    highest = rows[name].max()
    on_its_scale = [other for other in coarse if rows[other].max() == highest]
    if layout.is_survey and len(on_its_scale) >= _FEWEST_ITEMS:
        return True
    whole = [other for other in names if rows[other].dtype.is_integer()]
    scores = [other for other in whole if rows[other].is_between(0, _HIGHEST_SCORE).all()]
    return name in scores and 2 * len(scores) > len(names)


def _are_even(sizes: Vector) -> bool:
    """Whether classes are of one size but for chance, by Pearson's chi-squared test."""
    chi_squared = np.square(sizes - sizes.mean()).sum() / sizes.mean()
    freedom = len(sizes) - 1
    return bool(chi_squared < freedom + _STANDARD_ERRORS * np.sqrt(2 * freedom))


def _has_a_dip(sizes: Vector) -> bool:
    """Whether some number is clearly rarer than both a lower and a higher one."""
    largest_below = np.maximum.accumulate(sizes)
    largest_above = np.maximum.accumulate(sizes[::-1])[::-1]
    rims = np.minimum(largest_below, largest_above)
    return bool((rims - sizes > _STANDARD_ERRORS * np.sqrt(rims + sizes)).any())
