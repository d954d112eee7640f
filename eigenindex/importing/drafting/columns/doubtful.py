"""Columns that could be measures or could be codes, where the table proves neither.

`bookkeeping` leaves a column out on evidence. What it lets pass is looked at here, and the user
decides about whatever is found. A column of a few whole numbers must show that it is a measure. It
does so by standing among its like, by following a finer measure, or by how often each number comes:
the frequencies of a count rise to one peak and fall, while classes have any sizes in any order.
"""

import re

import numpy as np
import polars as pl

from eigenindex.importing.drafting.columns import survey
from eigenindex.importing.drafting.columns.codes import (
    STANDARD_ERRORS,
    class_sizes,
    coarser_classes,
    has_a_dip,
    is_numbered_from,
    may_be_years,
)
from eigenindex.importing.drafting.columns.layout import KeyedTable, as_floats, correlation
from eigenindex.importing.vocabulary import is_period_name, year_in
from eigenindex.messages import Message, msg
from eigenindex.pca_ops.arrays import Vector

# A class has this many entities on average.
_SMALLEST_CLASS = 3
# With this many, the sizes of the classes show more than chance.
_TELLING_CLASS = 10
# The frequencies of fewer numbers have no shape: any three rise, fall, peak or dip.
_FEWEST_FOR_A_SHAPE = 4
# The numbers of a clock or a calendar go no higher than this.
_HIGHEST_DAY = 31
# The highest value of a count is rare. It has under this share of the rows of an average value.
_THIN_END = 0.25
# Regions numbered from north to south follow income too, but seldom beyond this rank correlation.
_FOLLOWS_A_MEASURE = 0.6
# Years of school heap at 12 and 16, but they go with income beyond this.
_FOLLOWS_THOUGH_HEAPED = 0.25
# A treaty that is signed or not is an ordinary indicator. Should such a column be only a group, it
# does little harm while its kind makes up no more than this share of the columns.
_HARMLESS_SHARE = 0.1
# This many columns on one scale are the items of a questionnaire.
_FEWEST_ITEMS = 3
# Marks and ratings go no higher than this.
_HIGHEST_SCORE = 10
_MOST_MARKS = _HIGHEST_SCORE + 1
# Fewer numbers may rise in bunches by chance.
_FEWEST_CODES = 30
# Codes rise in this share of their steps, since a few rows may have been added later.
_SHARE_RISING = 0.95
# The median step of codes is under this share of their mean step. A sorted measure's is about half.
_BUNCHED = 0.25


def doubtful_columns(layout: KeyedTable, design: list[str]) -> dict[str, Message]:
    """Find the doubtful candidates, each with the reason. `design` are the codes and weights."""
    names = [name for name in layout.candidates if name not in design]
    coarse = [name for name in names if _has_classes(layout, name)]
    harmless = harmless_yes_or_no(layout, design)
    doubts = {}
    for name in names:
        if is_period_name(name) and not year_in(name):
            doubts[name] = msg("doubtful.period")
        elif name in harmless:
            continue
        elif name in coarse and _may_be_classes(layout, name, names, coarse):
            doubts[name] = msg("doubtful.classes")
        elif may_be_years(layout.opening[name]):
            doubts[name] = msg("doubtful.years")
        elif _may_number_the_rows(layout, name):
            doubts[name] = msg("doubtful.identifier")
    doubts |= _schemes_of_codes(layout, names)
    doubts |= dict.fromkeys(_axes_of_a_map(names), msg("doubtful.axes"))
    if layout.is_survey:
        for name in survey.among_the_design(layout, design):
            doubts.setdefault(name, msg("doubtful.among_design"))
    return doubts


def _schemes_of_codes(layout: KeyedTable, names: list[str]) -> dict[str, Message]:
    """Those of `names` that may be the classes or the groups of one scheme of codes."""
    doubts: dict[str, Message] = {}
    for name in layout.candidates:
        for grouping in coarser_classes(layout, name):
            reason = msg("doubtful.scheme", name=name, grouping=grouping)
            doubts |= {level: reason for level in (name, grouping) if level in names}
    return doubts


def harmless_yes_or_no(layout: KeyedTable, design: list[str]) -> list[str]:
    """The yes-or-no columns, if they are too few among the measures to sway an index."""
    names = [name for name in layout.candidates if name not in design]
    two_valued = [name for name in names if _is_yes_or_no(layout.opening[name])]
    if len(two_valued) > _HARMLESS_SHARE * len(names):
        return []
    return two_valued


def _is_yes_or_no(column: pl.Series) -> bool:
    """Whether a column has 0 and one other value. Sexes and kinds are written 1 and 2."""
    return column.min() == 0 and column.drop_nulls().n_unique() == 2


def _may_number_the_rows(layout: KeyedTable, name: str) -> bool:
    """Whether whole numbers rise down the table in the way of codes, though some of them repeat.

    A table may be sorted by a measure too. So the numbers must also lie in bunches and have one
    length, as the codes of occupations do, or stand first and count up from 1, as families' do.
    """
    values = layout.cross_section[name].drop_nulls()
    if not values.dtype.is_integer() or values.n_unique() < _FEWEST_CODES:
        return False
    steps = np.diff(as_floats(values))
    steps = steps[steps != 0]
    if (steps > 0).mean() < _SHARE_RISING:
        return False
    if name == layout.candidates[0] and is_numbered_from(values, 1):
        return True
    has_one_length = values.cast(pl.String).str.len_chars().n_unique() == 1
    return bool(has_one_length and np.median(steps) < _BUNCHED * steps.mean())


def _axes_of_a_map(names: list[str]) -> list[str]:
    """The pairs of columns whose headings differ only in an X and a Y, if there are others too.

    >>> _axes_of_a_map(["price", "rooms", "X_CENTRE", "Y_CENTRE", "x2"])
    ['X_CENTRE', 'Y_CENTRE']
    """
    by_words = {tuple(re.split(r"[\W_]+", name.casefold())): name for name in names}
    axes = []
    for heading, name in by_words.items():
        partner = tuple("y" if word == "x" else word for word in heading)
        if partner != heading and partner in by_words:
            axes += [name, by_words[partner]]
    if len(axes) == len(names):
        return []
    return axes


def _has_classes(layout: KeyedTable, name: str) -> bool:
    """Whether a column has a few small whole numbers, each shared by several entities."""
    values = layout.cross_section[name].drop_nulls()
    if not values.dtype.is_integer() or values.is_empty():
        return False
    if layout.opening[name].drop_nulls().n_unique() == 2:
        return len(values) >= 2 * _SMALLEST_CLASS
    is_small = values.min() in (0, 1) or values.is_between(0, _HIGHEST_DAY).all()
    return bool(is_small) and 2 < values.n_unique() <= len(values) / _SMALLEST_CLASS


def _may_be_classes(layout: KeyedTable, name: str, names: list[str], coarse: list[str]) -> bool:
    """Whether nothing shows that the numbers of one of the `coarse` columns are amounts."""
    if _is_an_item(layout, name, names, coarse):
        return False
    values = layout.cross_section[name].drop_nulls()
    # A yes or a no that follows a measure is as often a group, such as the South, as an outcome.
    if values.n_unique() <= 2:
        return True
    finer = [other for other in layout.others_than(name) if other in names and other not in coarse]
    return not _is_shaped_like_a_count(values) and not _follows_a_measure(layout, name, finer)


def _is_shaped_like_a_count(values: pl.Series) -> bool:
    """Whether the frequencies of whole numbers have one peak, and no end as abrupt as a clock's."""
    sizes = class_sizes(values)
    # Events are counted from 0, which is the commonest number if they are rare.
    is_mostly_none = bool(values.min() == 0 and sizes[0] > sizes[1:].max())
    if len(sizes) < _FEWEST_FOR_A_SHAPE:
        return is_mostly_none
    # A few rows look even whatever they are, so there the numbers must also run up from 1.
    is_telling = sizes.mean() >= _TELLING_CLASS
    if (is_telling or is_numbered_from(values, 1)) and _are_even(sizes):
        return False
    # Large counts heap at round numbers, so a dip tells nothing of them.
    if is_mostly_none or values.gt(_HIGHEST_DAY).any():
        return True
    # Marks may crowd at the top of their scale, but a longer count thins out.
    ends_abruptly = len(sizes) > _MOST_MARKS and sizes[-1] >= _THIN_END * sizes.mean()
    return not (has_a_dip(sizes) or (is_telling and ends_abruptly))


def _follows_a_measure(layout: KeyedTable, name: str, finer: list[str]) -> bool:
    """Whether a column follows one of the `finer` ones more closely than numbered classes do."""
    column = layout.cross_section[name]
    values = column.drop_nulls()
    limit = _FOLLOWS_A_MEASURE
    is_counted = column.is_not_null()
    if values.n_unique() > _MOST_MARKS and has_a_dip(class_sizes(values)):
        limit = _FOLLOWS_THOUGH_HEAPED
        # A 0 for "not stated" comes in several columns at once, and alone gives so weak a tie.
        is_counted &= column.ne(0)
    rows = is_counted.arg_true().to_numpy()
    ranks = layout.ranks(name)[rows]
    ties = (abs(correlation(ranks, layout.ranks(other)[rows])) for other in finer)
    # This is the correlation that lies two standard errors above the limit, by Fisher's z.
    surely_above = np.tanh(np.arctanh(limit) + 2 / np.sqrt(len(rows) - 3))
    return bool(max(ties, default=0) >= surely_above)


def _is_an_item(layout: KeyedTable, name: str, names: list[str], coarse: list[str]) -> bool:
    """Whether a column is one rating of several, in a survey or in a table made of small scores."""
    rows = layout.cross_section
    highest = rows[name].max()
    on_its_scale = [other for other in coarse if rows[other].max() == highest]
    # Three dummies make no questionnaire, so a yes or a no must be in the majority.
    if layout.is_survey and highest != 1 and len(on_its_scale) >= _FEWEST_ITEMS:
        return True
    whole = [other for other in names if rows[other].dtype.is_integer()]
    scores = [other for other in whole if rows[other].is_between(0, _HIGHEST_SCORE).all()]
    return name in scores and 2 * len(scores) > len(names)


def _are_even(sizes: Vector) -> bool:
    """Whether classes are of one size but for chance, by Pearson's chi-squared test."""
    chi_squared = np.square(sizes - sizes.mean()).sum() / sizes.mean()
    freedom = len(sizes) - 1
    return bool(chi_squared < freedom + STANDARD_ERRORS * np.sqrt(2 * freedom))
