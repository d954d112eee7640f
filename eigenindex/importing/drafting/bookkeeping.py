"""Columns of numbers that keep the books and measure nothing: codes, weights, interview details.

A name is a weak sign of these, since `weight` may be a car's and `HH1` says nothing. So they are
told by their values, and by their place in the table.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from eigenindex.importing.shaping.roles import distinct, is_code, role_of
from eigenindex.importing.vocabulary import is_code_name, words
from eigenindex.messages import Message, msg

_WEIGHT = re.compile(
    r"(?:weights?|wgh?ts?|wt|pond\w*|pesos?|poids|gewicht|fexp|expansi[oó]n)$|权[重数]"
)
_OF_A_SAMPLE = re.compile(
    r"\b(?:sampl|survey|design|final|household|hh|person|[apw]w(?:eight|gt)|muestr)|"
    r"抽样|样本|户"
)
_ENDS_AS_CODE = re.compile(r"(?:id|no|nr|num|number|key|号)$", re.I)
_INTERVIEW = re.compile(
    r"\b(?:interviewer|enumerator|encuestador|enquêteur)\b|访问?员|调查员|(?:访问|调查)[年月日时]|"
    r"\b(?:day|month|year|date|time|hour|minutes?|result|length|duration|language|start|end) of "
    r"(?:\w+ )?interview|\binterview (?:day|month|year|date|time|hour|result|length|duration)"
)
# Measurements tie about half as often as they lie one step apart. With this many such neighbours,
# they would be without a tie once in a thousand tables.
_NEIGHBOURS = 14
_FEWEST_RESPONDENTS = 30
_MOST_COMPARED = 40
_MOST_ROWS = 5000


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A table, the columns that identify its entities, and what its file calls each column."""

    frame: pl.DataFrame
    entity: list[str]
    period: str | None
    labels: dict[str, str]

    @cached_property
    def is_survey(self) -> bool:
        """Whether the entities are many and have only numbers or codes, as households do."""
        keys = (self.frame[name] for name in self.entity)
        numbered = all(key.dtype.is_numeric() or is_code(key) for key in keys)
        return numbered and self.frame.height >= _FEWEST_RESPONDENTS


def bookkeeping(layout: Layout, names: list[str]) -> dict[str, Message]:
    """Those of the columns of numbers `names` that are no measures, each with the reason."""
    reasons = {}
    for name in names:
        column = layout.frame[name]
        label = layout.labels.get(name, "")
        wording = " ".join(words(f"{name} {label}"))
        whole = column.dtype.is_integer()
        if _is_weight(layout, column, wording, names):
            reasons[name] = msg("unfit.weight")
        elif whole and _INTERVIEW.search(wording):
            reasons[name] = msg("unfit.interview")
        elif (whole and (is_code_name(label) or _identifies(layout, column))) or (
            whole and _classifies(layout, column, label)
        ):
            reasons[name] = msg("unfit.code")
        elif layout.is_survey and _describes_cluster(layout, column):
            reasons[name] = msg("unfit.of_cluster", name=layout.entity[0])
        elif whole and layout.is_survey and _is_day_of_month(layout, column, names):
            reasons[name] = msg("unfit.day")
    return reasons


def _is_weight(layout: Layout, column: pl.Series, wording: str, names: list[str]) -> bool:
    """A sampling weight is positive, and often scaled to average 1, or a million."""
    named = any(map(_WEIGHT.search, wording.split()))
    if not (named or layout.is_survey):
        return False
    values = column.drop_nulls().cast(pl.Float64).to_numpy()
    if values.min() < 0:
        return False
    off_one = min(abs(values.mean() / scale - 1) for scale in (1, 1e6))
    if not named:
        scaled = off_one < 1e-4 and values.min() > 0 and len(np.unique(values)) > 20
        return bool(scaled) and _is_unrelated(layout, column, names)
    if _OF_A_SAMPLE.search(wording):
        return True
    bare = len(set(wording.split())) == 1
    return layout.is_survey and (off_one < 0.25 or (bare and _is_unrelated(layout, column, names)))


def _identifies(layout: Layout, column: pl.Series) -> bool:
    """Whether each entity has a number of its own, in a way that measurements would not."""
    # A sample of a long table shows a tie as well as all of it, and far sooner.
    opening = column.head(_MOST_ROWS).drop_nulls()
    if not layout.period and opening.is_duplicated().any():
        return False
    codes = column.drop_nulls().unique().sort().to_numpy().astype(float)
    if len(codes) < 6 or codes[0] < 0 or column.null_count() > len(column) / 10:
        return False
    filled = layout.frame.filter(column.is_not_null())
    count = distinct(filled, layout.entity)
    if not len(codes) == count == distinct(filled, [*layout.entity, column.name]):
        return False
    steps = np.diff(codes)
    if (steps == steps.min()).sum() >= _NEIGHBOURS:
        return True
    # Area codes have one length, and lie in tight bunches with wide gaps between.
    one_length = len(f"{codes[0]:.0f}") == len(f"{codes[-1]:.0f}") > 3
    if one_length and np.median(steps) < 0.03 * steps.mean():
        return True
    # A table gives an entity's number before its name, and its figures after.
    place = layout.frame.columns.index
    first_name = min(map(place, layout.entity))
    if place(column.name) == first_name - 1 < 2:
        return True
    # Round and rising numbers of one length, right after the name, are codes too.
    rounded = one_length and not (codes % 100).any() and (steps == steps.min()).sum() > 3
    in_order = column.drop_nulls().unique(maintain_order=True).is_sorted()
    return bool(rounded and in_order and place(column.name) <= max(map(place, layout.entity)) + 1)


def _classifies(layout: Layout, column: pl.Series, label: str) -> bool:
    """Whether numbers stand for groups, going by the name, their order or a twin of text."""
    size = column.head(_MOST_ROWS).n_unique()
    if size < 3:
        return False
    # `distid` is a code and `paid` is none, but only a code keeps its equal values together.
    opening = layout.frame.head(_MOST_ROWS)
    together = len(opening[column.name].rle()) == size <= opening.height / 2
    if column.name.casefold().endswith("code") or (together and _ENDS_AS_CODE.search(column.name)):
        return True
    if size > opening.height / 3:
        return False
    if "entity" in (role_of(column.name), role_of(label)):
        return True
    # A rating scale has labels too, so those of SPSS and Stata are no sign.
    places = (
        text for text in opening if text.dtype == pl.String and role_of(text.name) == "entity"
    )
    return any(
        text.name not in layout.entity
        and text.n_unique() == size == distinct(opening, [text.name, column.name])
        for text in places
    )


def _describes_cluster(layout: Layout, column: pl.Series) -> bool:
    """A stratum, a team or a weight is the same for all households of a cluster."""
    if len(layout.entity) < 2:
        return False
    opening = layout.frame.head(_MOST_ROWS)
    cluster = layout.entity[0]
    clusters = opening[cluster].n_unique()
    steady = distinct(opening, [cluster, column.name]) == clusters
    return steady and opening[column.name].n_unique() > 1 and opening.height >= 4 * clusters


def _is_day_of_month(layout: Layout, column: pl.Series, names: list[str]) -> bool:
    """Whether numbers spread evenly from 1 to about 30, with no tie to anything else."""
    days = column.drop_nulls().to_numpy()
    if not (1 <= days.min() <= 2 and 28 <= days.max() <= 31):
        return False
    return bool(13 < days.mean() < 18 and days.std() > 7) and _is_unrelated(layout, column, names)


def _is_unrelated(layout: Layout, column: pl.Series, names: list[str]) -> bool:
    """Whether no other column correlates with this one, beyond chance and a trace."""
    step = layout.frame.height // _MOST_ROWS + 1
    values = column.gather_every(step).cast(pl.Float64)
    for name in [name for name in names if name != column.name][:_MOST_COMPARED]:
        other = layout.frame[name].gather_every(step).cast(pl.Float64)
        pairs = pl.DataFrame({"x": values, "y": other}).drop_nulls()
        correlation = pairs.select(pl.corr("x", "y")).item() or 0.0
        if abs(correlation) > 0.1 + 3 / np.sqrt(max(pairs.height, 1)):
            return False
    return True
