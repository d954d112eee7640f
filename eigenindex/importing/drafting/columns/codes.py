"""Columns of whole numbers that name things instead of measuring them.

There are two kinds. An *identifier* gives each entity a number of its own, as a district's code
does. A *classification* gives many entities the same number, as an industry's code does. A heading
is a weak sign of either, since `paid` ends like `distid` and `V3` says nothing. So they are told
mostly by their values, and by how those relate to the rest of the table.
"""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.importing.drafting.columns.layout import (
    LEADING_COLUMNS,
    MOST_ROWS,
    KeyedTable,
    as_floats,
)
from eigenindex.importing.drafting.keys import avoids_ties
from eigenindex.importing.shaping.roles import describes, distinct, is_code, role_of
from eigenindex.importing.vocabulary import ends_like_code, words
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector

# Fewer numbers show no pattern. And two classes are a yes or a no, which can be an indicator.
_FEWEST_IDENTIFIERS = 6
_FEWEST_CLASSES = 3
# A classification has at least this many rows for each class, on average.
_ROWS_PER_CLASS = 3
# With fewer periods, a real yes or no may well come only once for each entity.
_FEWEST_PERIODS = 5
# Bands are cut from a column that has at least this many distinct values for each band.
_VALUES_PER_BAND = 3
# No group of classes holds more than this share of the rows.
_LARGEST_GROUP = 0.75
# Frequencies differ beyond chance if they lie this many standard errors apart.
STANDARD_ERRORS = 3
# Area codes lie in bunches: their median step is under this share of their mean step.
_BUNCHED = 0.03
# Stock codes share their first digits, and so span under this share of the lowest.
_NARROW = 0.02
# The lowest numbers that are as long as a stock code, and as a telephone number.
_LOWEST_STOCK_CODE = 1e4
_LOWEST_LONG_NUMBER = 1e9
# No amount has the length of a telephone number in each of this many rows.
_FEWEST_LONG_NUMBERS = 29
# Numbers were given out by the alphabet only if there are this many, under this many initials.
_FEWEST_ALPHABETICAL_CODES = 8
_FEWEST_INITIALS = 5
# Classes that are numbered from 1 use at least this share of the numbers up to the highest.
_SHARE_USED = 0.75
# A counter may skip or start again, but goes up by one in this share of at least this many steps.
_SHARE_COUNTING = 0.9
_FEWEST_STEPS = 30
# Classes differ beyond chance from this z-score on, even if dozens of columns are tried.
_SIGNIFICANT = 4.0
# A measure can have an uneven effect too, so the disorder must explain this many times as much as
# the best trend does.
_DISORDER_OVER_ORDER = 1.5
# Years of birth or of founding lie within these, and half of them after the usual one.
_EARLIEST_YEAR = 1000
_EARLIEST_USUAL_YEAR = 1850
_LATEST_YEAR = 2040
# Such a heading says that a column classifies, but not that it is a code: `industry` may also be
# a share of output. So the values must agree.
_CLASS_WORD = re.compile(
    r"(?:\b(?:sector|industry|branch|type|kind|category|group|class|zone|ward|village|commune|"
    r"cluster|strat(?:um|a)|psu|site|plot|block|batch|race|ethnicity|religion|occupation|origin|"
    r"marital|party|brand|subject|method)|类[型别]|分[类组]|行业|民族|性质|区域)$"
)


def identifies_entities(layout: KeyedTable, column: pl.Series) -> bool:
    """Whether each entity has a number of its own, in a way that measurements would not."""
    # The opening of a long table shows a tie as well as all of it, and far sooner.
    if not layout.period and column.head(MOST_ROWS).drop_nulls().is_duplicated().any():
        return False
    codes = column.drop_nulls().unique().sort().to_numpy().astype(float)
    if len(codes) < _FEWEST_IDENTIFIERS or codes[0] < 0 or column.null_count() > len(column) / 10:
        return False
    filled = layout.frame.filter(column.is_not_null())
    entities = distinct(filled, layout.entity)
    if not len(codes) == entities == distinct(filled, [*layout.entity, column.name]):
        return False
    return avoids_ties(codes) or _look_issued(codes) or _stands_as_code(layout, column, codes)


def _have_one_length(codes: Vector) -> bool:
    """Whether sorted numbers all have the same number of digits, and four or more."""
    return len(f"{codes[0]:.0f}") == len(f"{codes[-1]:.0f}") > 3


def _look_issued(codes: Vector) -> bool:
    """Whether sorted numbers look like area codes, stock codes or telephone numbers."""
    if not _have_one_length(codes):
        return False
    steps = np.diff(codes)
    are_bunched = np.median(steps) < _BUNCHED * steps.mean()
    share_first_digits = codes[0] >= _LOWEST_STOCK_CODE and np.ptp(codes) < _NARROW * codes[0]
    are_long = codes[0] >= _LOWEST_LONG_NUMBER and len(codes) >= _FEWEST_LONG_NUMBERS
    return bool(are_bunched or share_first_digits or are_long)


def _stands_as_code(layout: KeyedTable, column: pl.Series, codes: Vector) -> bool:
    """Whether a column's place and order are those of a code."""
    place = layout.frame.columns.index(column.name)
    key_places = [layout.frame.columns.index(name) for name in layout.entity]
    # A table gives an entity's number before its name, and its figures after.
    is_just_before_keys = place == min(key_places) - 1
    is_among_first_two = place < 2
    if is_just_before_keys and is_among_first_two:
        return True
    if not column.drop_nulls().unique(maintain_order=True).is_sorted():
        return False
    # A table is sorted by one thing. Numbers that rise with the alphabet were given out by it.
    names = layout.frame[layout.entity[-1]].unique(maintain_order=True)
    if names.dtype == pl.String and not is_code(names) and len(codes) >= _FEWEST_ALPHABETICAL_CODES:
        initials = names.str.head(1)
        if initials.is_sorted() and initials.n_unique() >= _FEWEST_INITIALS:
            return True
    # Round and rising numbers of one length, right after the name, are codes like 110000.
    steps = np.diff(codes)
    has_regular_steps = (steps == steps.min()).sum() > 3
    are_round = not (codes % 100).any() and has_regular_steps
    return bool(_have_one_length(codes) and are_round and place <= max(key_places) + 1)


def is_part_of_key(layout: KeyedTable, column: pl.Series) -> bool:
    """Whether each number stands at the same place in its entity's key, as 95 does in `1_95`."""
    rows = layout.opening.filter(layout.opening[column.name].is_not_null())
    values = rows[column.name]
    if values.n_unique() < 2:
        return False
    for name in layout.entity:
        if rows[name].dtype != pl.String:
            continue
        numbers = rows[name].str.extract_all("[0-9]+")
        for position in range(len(numbers[0])):
            part = numbers.list.get(position, null_on_oob=True).cast(pl.Int64, strict=False)
            if part.eq_missing(values).all():
                return True
    return False


def classifies_entities(layout: KeyedTable, column: pl.Series) -> bool:
    """Whether the numbers of a column stand for groups of entities."""
    values = layout.opening[column.name]
    classes = values.n_unique()
    if classes < _FEWEST_CLASSES:
        return False
    if _is_named_as_code(layout, values) or _begins_the_key(layout, values):
        return True
    if classes > len(values) / _ROWS_PER_CLASS:
        return False
    if _numbers_a_key(layout, values):
        return True
    headings = (column.name, layout.labels.get(column.name, ""))
    if any(role_of(heading) == "entity" for heading in headings):
        return True
    if _lies_within_places(layout, column.name):
        return True
    present = values.drop_nulls()
    if present.n_unique() < _FEWEST_CLASSES or present.lt(0).any():
        return False
    if any(_CLASS_WORD.search(" ".join(words(heading))) for heading in headings):
        is_numbered = is_numbered_from(present, 0) or is_numbered_from(present, 1)
        is_grouped = len(present.rle()) == present.n_unique()
        is_of_entity = is_grouped or layout.is_steady(column.name)
        return is_numbered or is_of_entity or layout.is_unrelated(column.name)
    if not is_numbered_from(present, 1):
        return False
    return _sorts_the_rows(layout, present) or _has_no_order(layout, column.name)


def _is_named_as_code(layout: KeyedTable, values: pl.Series) -> bool:
    """Whether a heading or a place hints at a code, and the values bear that out."""
    if values.name.casefold().endswith("code"):
        return True
    classes = values.n_unique()
    repeats = classes <= len(values) / 2
    is_hinted = ends_like_code(values.name)
    if is_hinted and repeats and values.ge(1e6).all():
        return True
    could_be_stray_code = is_hinted and layout.is_survey and classes > 4 and values.ge(1).all()
    if could_be_stray_code and layout.is_unrelated(values.name):
        return True
    is_hinted |= values.name in layout.before_text and bool(values.ge(100).all())
    # `distid` is a code and `paid` is none, but only a code keeps its equal values together.
    return is_hinted and repeats and len(values.rle()) == classes


def _begins_the_key(layout: KeyedTable, values: pl.Series) -> bool:
    """Whether each number is the first digits of the entity's, as 101 is of household 10107."""
    key = layout.opening[layout.entity[-1]]
    if not key.dtype.is_integer() or values.n_unique() > len(values) / 2:
        return False
    return any((key // 10**digits).eq_missing(values).all() for digits in range(1, 7))


def _numbers_a_key(layout: KeyedTable, values: pl.Series) -> bool:
    """Whether the names in one of several keys are numbered from 1, as those on a ballot are."""
    rows = layout.opening
    if values.has_nulls() or not is_numbered_from(values, 1):
        return False
    return any(
        rows[key].n_unique() == values.n_unique() == distinct(rows, [key, values.name])
        for key in layout.entity
    )


def regression_dummies(layout: KeyedTable) -> list[str]:
    """The columns of a panel that only single out an entity or a moment, for a regression."""
    if not layout.period:
        return []
    dummies = [name for name in layout.candidates if _singles_out(layout, name)]
    # One or two may mark a capital or a flood.
    if len(dummies) < _FEWEST_CLASSES:
        return []
    return dummies


def _singles_out(layout: KeyedTable, name: str) -> bool:
    """Whether a column is 0 but for one entity, or but for one period of each entity.

    An entity's dummy and its own trend are of the first kind. A period's dummy is of the second,
    and so are the leads and lags of an event.
    """
    rows = layout.frame
    is_marked = rows[name].ne(0).fill_null(value=False)
    if not rows[name].dtype.is_integer() or is_marked.sum() > rows[name].count() / _FEWEST_CLASSES:
        return False
    marked = rows.filter(is_marked)
    entities = distinct(marked, layout.entity)
    if entities == 1:
        return True
    has_many_periods = rows[str(layout.period)].n_unique() >= _FEWEST_PERIODS
    return has_many_periods and entities == marked.height and bool(marked[name].eq(1).all())


def may_be_years(column: pl.Series) -> bool:
    """Whether whole numbers could all be years, but for a 0, and most of them recent ones."""
    if not column.dtype.is_integer():
        return False
    values = column.filter(column.ne(0)).cast(pl.Float64)
    are_recent = values.ge(_EARLIEST_USUAL_YEAR).sum() > column.count() / 2
    return are_recent and bool(values.is_between(_EARLIEST_YEAR, _LATEST_YEAR).all())


def counts_up(layout: KeyedTable, name: str) -> bool:
    """Whether most entities have the number after the one above, as samples in batches do."""
    steps = as_floats(layout.cross_section[name].cast(pl.Float64).diff())[1:]
    return len(steps) >= _FEWEST_STEPS and bool((steps == 1).mean() >= _SHARE_COUNTING)


def stands_before_the_name(layout: KeyedTable, column: pl.Series) -> bool:
    """Whether numbers of one length, and three digits or more, precede the entities' names.

    A table gives an entity's codes before its name, and its figures after.
    """
    names = layout.frame[layout.entity[0]]
    name_place = layout.frame.columns.index(names.name)
    before = [name for name in layout.candidates if name in layout.frame.columns[:name_place]]
    if names.dtype != pl.String or column.name not in before or name_place >= LEADING_COLUMNS:
        return False
    lengths = layout.opening[column.name].drop_nulls().cast(pl.String).str.len_chars().unique()
    return 2 * len(before) <= len(layout.candidates) and len(lengths) == 1 and lengths[0] > 2


def banded_column(layout: KeyedTable, name: str) -> str | None:
    """The finer column that this one only cuts into numbered bands, as a map's classes do."""
    rows = layout.cross_section
    bands = rows[name].drop_nulls()
    if not _FEWEST_CLASSES <= bands.n_unique() <= len(bands) / 4 or not is_numbered_from(bands, 1):
        return None
    for other in layout.others_than(name):
        if layout.level_counts[other] < _VALUES_PER_BAND * bands.n_unique():
            continue
        pairs = pl.DataFrame({"band": rows[name], "value": rows[other]}).drop_nulls()
        in_order = pairs.sort("value", maintain_order=True)["band"]
        is_monotone = in_order.is_sorted() or in_order.reverse().is_sorted()
        if is_monotone and 2 * pairs.height > rows.height:
            return other
    return None


def coarser_classes(layout: KeyedTable, name: str) -> list[str]:
    """The columns that gather this one's numbers into a few groups, as a scheme of codes does.

    An age has its bands too. So the numbers must also run up from 1, or be too uneven in their
    frequencies for an amount.
    """
    rows = layout.cross_section
    values = rows[name].drop_nulls()
    classes = values.n_unique()
    if not values.dtype.is_integer() or not 0 < classes <= len(values) / _ROWS_PER_CLASS:
        return []
    if not (is_numbered_from(values, 1) or has_a_dip(class_sizes(values))):
        return []
    groupings = []
    for other in [*layout.others_than(name), *layout.texts]:
        sizes = rows[other].unique_counts()
        # A column that has mostly one value may follow from another by chance.
        is_spread = bool(sizes.le(_LARGEST_GROUP * rows.height).all())
        is_coarser = _FEWEST_CLASSES <= len(sizes) <= classes / 2
        if is_spread and is_coarser and describes(rows, other, [name]):
            groupings.append(other)
    return groupings


def class_sizes(values: pl.Series) -> Vector:
    """How often each number comes, from the lowest up."""
    return values.sort().unique_counts().to_numpy().astype(float)


def has_a_dip(sizes: Vector) -> bool:
    """Whether some number is clearly rarer than both a lower and a higher one."""
    largest_below = np.maximum.accumulate(sizes)
    largest_above = np.maximum.accumulate(sizes[::-1])[::-1]
    rims = np.minimum(largest_below, largest_above)
    return bool((rims - sizes > STANDARD_ERRORS * np.sqrt(rims + sizes)).any())


def _lies_within_places(layout: KeyedTable, name: str) -> bool:
    """Whether each number belongs to one region, as the region's code and its districts' do.

    Other columns of text are no such sign, since a rating scale has its labels too.
    """
    for place in layout.places:
        classes = layout.opening[name].n_unique()
        if layout.opening[place].n_unique() == classes == distinct(layout.opening, [place, name]):
            return True
        rows = layout.cross_section
        classes = rows[name].n_unique()
        is_nested = distinct(rows, [place, name]) == classes <= rows.height / _ROWS_PER_CLASS
        if is_nested and rows[place].drop_nulls().n_unique() >= _FEWEST_CLASSES:
            return True
    return False


def is_numbered_from(values: pl.Series, start: int) -> bool:
    """Whether numbers run up from `start` and skip few."""
    numbers = values.unique().sort()
    return bool(numbers[0] == start and len(numbers) >= _SHARE_USED * (numbers[-1] - start + 1))


def _sorts_the_rows(layout: KeyedTable, values: pl.Series) -> bool:
    """Whether the rows come class by class from 1 on, though the numbers tell nothing of them."""
    by_entity = layout.cross_section[values.name].drop_nulls()
    classes = by_entity.n_unique()
    if (
        len(by_entity.rle()) != classes
        or not _FEWEST_CLASSES <= classes <= len(by_entity) / _ROWS_PER_CLASS
    ):
        return False
    return by_entity[0] == 1 and layout.is_unrelated(values.name)


def _has_no_order(layout: KeyedTable, name: str) -> bool:
    """Whether the rows of each number differ in other columns, but not in the numbers' order.

    Households of 2, 3 and 4 people spend more and more. Industries 2, 3 and 4 differ as much, but
    in any order. This is the lack-of-fit test of an analysis of variance, on ranks.
    """
    numbers = as_floats(layout.cross_section[name])
    # A run of one number may be one family. It counts once, if each number has several runs.
    starts_a_run = np.diff(numbers, prepend=np.nan) != 0
    present = ~np.isnan(numbers)
    if starts_a_run.sum() > _ROWS_PER_CLASS * layout.level_counts[name]:
        present &= starts_a_run
    _, classes, sizes = np.unique(numbers[present], return_inverse=True, return_counts=True)
    others = layout.others_than(name)
    if not others or not _FEWEST_CLASSES <= len(sizes) <= len(classes) / _ROWS_PER_CLASS:
        return False
    ranks = np.column_stack([layout.ranks(other)[present] for other in others])
    shares = _shares_explained(classes, ranks)
    unordered = shares.beyond_order[shares.z_scores > _SIGNIFICANT]
    # Two numberings of regions may agree in their order. Among finer measures, only those count.
    is_fine = np.array([layout.level_counts[other] > 2 * len(sizes) for other in others])
    trends = shares.by_order
    if is_fine.mean() > 0.5:
        trends = trends[is_fine]
    return bool(unordered.max(initial=0) > _DISORDER_OVER_ORDER * trends.max(initial=0))


@dataclass(frozen=True, kw_only=True)
class _Shares:
    """How much of the variance of each of some columns the numbers of another explain.

    Attributes:
        by_order: The share that a smooth trend along the numbers explains.
        beyond_order: The further share that the classes explain, less what chance would.
        z_scores: How far beyond chance that further share is.
    """

    by_order: Vector
    beyond_order: Vector
    z_scores: Vector


def _shares_explained(classes: Integers, values: Matrix) -> _Shares:
    """Split the variance of each column of `values` by the rows' `classes`, numbered from 0."""
    sizes = np.bincount(classes)
    deviations = values - values.mean(axis=0)
    # With a sum of squares of 1, every further sum of squares is a share.
    deviations /= np.maximum(np.linalg.norm(deviations, axis=0), 1e-12)
    class_sums = np.column_stack([np.bincount(classes, column) for column in deviations.T])
    # These are the classes' means, weighted so that least squares counts every row once.
    class_means = class_sums / np.sqrt(sizes)[:, None]
    between = np.square(class_means).sum(axis=0)
    # A trend may bend, as income does with age, if there are classes enough to tell.
    degree = min(2, (len(sizes) - 1) // 2)
    midranks = (sizes.cumsum() - sizes / 2) / len(classes)
    trends, _ = np.linalg.qr(np.vander(midranks, degree + 1) * np.sqrt(sizes)[:, None])
    by_order = np.square(trends.T @ class_means).sum(axis=0)
    freedom = len(sizes) - 1 - degree
    freedom_within = len(classes) - len(sizes)
    noise = np.maximum(1 - between, 1e-12) / freedom_within
    ratios = np.maximum(between - by_order, 0) / freedom / noise
    return _Shares(
        by_order=by_order,
        beyond_order=between - by_order - freedom * noise,
        z_scores=_z_scores_of_f(ratios, freedom, freedom_within),
    )


def _z_scores_of_f(ratios: Vector, freedom: int, freedom_within: int) -> Vector:
    """Paulson's normal approximation to the F distribution, which spares the import of SciPy."""
    above = 2 / (9 * freedom)
    below = 2 / (9 * freedom_within)
    roots = np.cbrt(ratios)
    return np.asarray(((1 - below) * roots - (1 - above)) / np.sqrt(above + below * roots**2))
