"""Columns that record how a survey was done: weights, clusters, strata and interview details.

They stand beside the answers in every survey's file, and they measure nothing about the respondent.
A heading is a weak sign of them, since `weight` may be a car's and `HH1` says nothing.
"""

import re

import numpy as np
import polars as pl

from eigenindex.importing.drafting.columns.layout import (
    LEADING_COLUMNS,
    KeyedTable,
    as_floats,
    correlation,
)
from eigenindex.importing.drafting.keys import is_key_by_design
from eigenindex.importing.shaping.roles import distinct, is_period
from eigenindex.importing.vocabulary import ends_like_code, words
from eigenindex.messages import Message, msg

_WEIGHT = re.compile(
    r"(?:weights?|wgh?ts?|wt|pond\w*|pesos?|poids|gewicht|fexp|expansi[oó]n)$|^pw$|权[重数]"
)
_OF_A_SAMPLE = re.compile(
    r"\b(?:sampl|survey|design|final|household|hh|person|[apw]w(?:eight|gt)|muestr)|"
    r"抽样|样本|户"
)
_INTERVIEW = re.compile(
    r"\b(?:interviewer|enumerator|encuestador|enquêteur)\b|访问?员|调查员|(?:访问|调查)[年月日时]|"
    r"\b(?:day|month|year|date|time|hour|minutes?|result|length|duration|language|start|end) of "
    r"(?:\w+ )?interview|\binterview (?:day|month|year|date|time|hour|result|length|duration)"
)
# Weights are often scaled to average 1, or a million in the DHS surveys. That is exact in a whole
# sample, and roughly so in a part of one.
_WEIGHT_SCALES = (1, 1e6)
_EXACTLY_SCALED = 1e-4
_ROUGHLY_SCALED = 0.25
# With fewer different values, a mean of 1 may be a rating's.
_FEWEST_WEIGHTS = 21
# People's own weights have a standard deviation under this share of their mean.
_SPREAD_OF_BODIES = 0.3
# A thing's weight correlates this much with its other sizes. A sampling weight corrects for age or
# region, and so correlates with those, but less.
_CORRELATION_OF_SIZES = 0.5
# A column with this rank correlation to a weight is that weight rescaled, or its inverse.
_SAME_ORDER = 0.99
# A survey has at least this many clusters, with at least this many respondents in each on average.
_FEWEST_CLUSTERS = 8
_SMALLEST_CLUSTER = 4
# Serial numbers may skip a few, but their median step is no more than this.
_LARGEST_SERIAL_STEP = 3
# Within a cluster, its days of fieldwork and its team keep under this share of their variance.
_WITHIN_CLUSTER = 0.05
# A rating scale, which has a column of labels beside it, goes no higher than this.
_HIGHEST_RATING = 20


def _wording(layout: KeyedTable, name: str) -> str:
    """The words of a column's heading and label, in lower case."""
    return " ".join(words(f"{name} {layout.labels.get(name, '')}"))


def is_interview_detail(layout: KeyedTable, name: str) -> bool:
    """Whether a column is called something like `Interviewer` or `Day of interview`."""
    return bool(_INTERVIEW.search(_wording(layout, name)))


def is_day_of_month(layout: KeyedTable, name: str) -> bool:
    """Whether whole numbers spread evenly from 1 to about 30, with no tie to anything else."""
    days = layout.frame[name].drop_nulls().to_numpy()
    if not (1 <= days.min() <= 2 and 28 <= days.max() <= 31):
        return False
    # Evenly spread days have a mean of 15.7 and a standard deviation of 8.8.
    return bool(13 < days.mean() < 18 and days.std() > 7) and layout.is_unrelated(name)


def sampling_weights(layout: KeyedTable) -> list[str]:
    """The candidates that are sampling weights, or that follow from one, as a probability does."""
    named = [name for name in layout.candidates if _is_named_as_weight(layout, name)]
    weights = [name for name in layout.candidates if _is_weight(layout, name, named)]
    followers = []
    for weight in weights:
        followers += _in_same_order(layout, weight)
    return [*weights, *followers]


def _in_same_order(layout: KeyedTable, name: str) -> list[str]:
    """The other candidates that put the rows in a column's order, or in the reverse of it."""
    ranks = as_floats(layout.opening[name].rank())
    return [
        other
        for other in layout.others_than(name)
        if abs(correlation(ranks, as_floats(layout.opening[other].rank()))) > _SAME_ORDER
    ]


def _is_named_as_weight(layout: KeyedTable, name: str) -> bool:
    # Survey files abbreviate at the start too, as in WTINT2YR. In a panel that is as often a wage.
    is_abbreviated = not layout.period and name.casefold().startswith(("wt", "wgt"))
    return is_abbreviated or any(map(_WEIGHT.search, _wording(layout, name).split()))


def _is_weight(layout: KeyedTable, name: str, named: list[str]) -> bool:
    """Whether a column is a sampling weight. `named` are all that are called a weight.

    In a survey, a column of that name stays only if it behaves like the weight of a thing.
    """
    if not (name in named or layout.is_survey):
        return False
    values = as_floats(layout.frame[name].drop_nulls())
    is_yes_or_no = np.isin(values, (0, 1)).all()
    if values.min() < 0 or is_yes_or_no:
        return False
    off_scale = min(abs(values.mean() / scale - 1) for scale in _WEIGHT_SCALES)
    if name not in named:
        is_scaled = off_scale < _EXACTLY_SCALED and values.min() > 0
        is_weight_like = is_scaled and len(np.unique(values)) >= _FEWEST_WEIGHTS
        return bool(is_weight_like) and layout.is_unrelated(name)
    if _OF_A_SAMPLE.search(_wording(layout, name)):
        return True
    # A panel gives each member one weight for good, while a measured weight changes.
    if layout.is_steady(name):
        return True
    if not layout.is_survey:
        return False
    like_weights = [*named, *_in_same_order(layout, name)]
    sizes = [other for other in layout.others_than(name) if other not in like_weights]
    # A group that was oversampled goes with the weight too, but a yes or a no is no size.
    sizes = [other for other in sizes if layout.level_counts[other] > 2]
    is_a_size = max(layout.correlations(name, sizes).values(), default=0) > _CORRELATION_OF_SIZES
    is_widely_spread = values.std() > _SPREAD_OF_BODIES * values.mean()
    return bool(off_scale < _ROUGHLY_SCALED or is_widely_spread) and not is_a_size


def among_the_design(layout: KeyedTable, design: list[str]) -> list[str]:
    """The candidates that stand alone between two `design` columns, and are tied to no answer.

    A survey's file opens with a block of such columns, so one in their midst may be of the same
    kind, like the length of the interview between the interviewer and the weight.
    """
    columns = layout.frame.columns
    strays = []
    for before, name, after in zip(columns, columns[1:], columns[2:], strict=False):
        if name in layout.candidates and name not in design:
            if before not in design or after not in design:
                break
            if ends_like_code(name) or not _is_tied_to_an_answer(layout, name, design):
                strays.append(name)
    return strays


def _is_tied_to_an_answer(layout: KeyedTable, name: str, design: list[str]) -> bool:
    """Whether a column correlates with an answer beyond chance. A rare yes does so only weakly."""
    answers = [other for other in layout.others_than(name) if other not in design]
    return not layout.is_unrelated(name, answers, trace=0)


def describing_strata(layout: KeyedTable, codes: list[str]) -> dict[str, Message]:
    """The candidates that have one value for each class of another column, with the reason.

    A probability of selection is the same throughout each size class, and so says nothing of a
    respondent that the class does not. The classes are those of the texts, and of the `codes`.
    The classes must mostly differ in it. A measure that many classes share, as many models of a
    car share an engine's power, is more than their label.
    """
    rows = layout.cross_section
    most_classes = rows.height / _SMALLEST_CLUSTER
    strata = [name for name in (*layout.texts, *codes) if 2 < rows[name].n_unique() <= most_classes]
    reasons = {}
    for name in layout.candidates:
        values = rows[name].drop_nulls()
        is_rating = values.dtype.is_integer() and values.le(_HIGHEST_RATING).all()
        if name in codes or is_rating or not 1 < values.n_unique() <= most_classes:
            continue
        for stratum in strata:
            # SPSS files often label years of school or children with the number itself.
            spells_it = rows[stratum].cast(pl.Float64, strict=False).eq(rows[name]).any()
            classes = rows[stratum].n_unique()
            is_steady = distinct(rows, [stratum, name]) == classes
            if is_steady and not spells_it and 2 * values.n_unique() > classes:
                reasons[name] = msg("unfit.of_cluster", name=stratum)
                break
    return reasons


def describing_clusters(layout: KeyedTable) -> dict[str, Message]:
    """A survey's cluster, the numbers within it, and what describes it: stratum, team, weight.

    Returns:
        The reason for each such candidate. It is empty if no leading column is a cluster.
    """
    rows = layout.opening
    leading = [
        column.name
        for column in rows[:, :LEADING_COLUMNS]
        if column.dtype.is_integer() and column.drop_nulls().n_unique() > 1
    ]
    for cluster in sorted(leading, key=lambda name: -rows[name].n_unique()):
        reasons = _design_around(layout, cluster, leading)
        if reasons:
            return {name: reason for name, reason in reasons.items() if name in layout.candidates}
    return {}


def _design_around(layout: KeyedTable, cluster: str, leading: list[str]) -> dict[str, Message]:
    """The columns of the design if `cluster` is the cluster, and otherwise none."""
    rows = layout.opening
    is_first_key = len(layout.entity) > 1 and cluster == layout.entity[0]
    if not (is_first_key or _numbers_runs(rows[cluster])):
        return {}
    if rows.height < _SMALLEST_CLUSTER * rows[cluster].n_unique():
        return {}
    others = [name for name in layout.candidates if name != cluster]
    shares = {name: _share_within(rows[name], rows[cluster]) for name in others}
    steady = [name for name in others if shares[name] < 1e-12]
    counting = (name for name in leading if rows[name].eq(1).any() and rows[name].ge(0).all())
    members = [name for name in counting if is_key_by_design(rows, [cluster, name])]
    # A table that is merely sorted by age has no such sign, and repeated measures vary in little.
    if not (is_first_key or members or len(steady) > 2) or len(others) - len(steady) < 2:
        return {}
    if steady:
        whole_numbers = (name for name in others if rows[name].dtype.is_integer())
        steady += [name for name in whole_numbers if shares[name] < _WITHIN_CLUSTER]
    reasons = dict.fromkeys(steady, msg("unfit.of_cluster", name=cluster))
    return reasons | dict.fromkeys([cluster, *members], msg("unfit.code"))


def _numbers_runs(column: pl.Series) -> bool:
    """Whether each value fills one run of rows, and the values are close, as serial numbers are."""
    steps = np.diff(column.drop_nulls().unique().sort())
    are_together = len(column.rle()) == column.n_unique() >= _FEWEST_CLUSTERS
    return bool(are_together and np.median(steps) <= _LARGEST_SERIAL_STEP and not is_period(column))


def _share_within(column: pl.Series, clusters: pl.Series) -> float:
    """The share of a column's variance that lies within the clusters."""
    rows = pl.DataFrame({"value": column.cast(pl.Float64), "cluster": clusters})
    value = pl.col("value")
    share = rows.select((value - value.mean().over("cluster")).var() / value.var())
    return float(share.fill_nan(1).fill_null(1).item())
