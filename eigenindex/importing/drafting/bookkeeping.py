"""Columns of numbers that keep the books and measure nothing: codes, weights, interview details.

A name is a weak sign of these, since `weight` may be a car's and `HH1` says nothing. So they are
told by their values, and by their place in the table.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from eigenindex.importing.drafting.keys import is_key_by_design
from eigenindex.importing.shaping.roles import distinct, is_code, is_period, role_of
from eigenindex.importing.vocabulary import ends_like_code, is_code_name, words
from eigenindex.messages import Message, msg

_WEIGHT = re.compile(
    r"(?:weights?|wgh?ts?|wt|pond\w*|pesos?|poids|gewicht|fexp|expansi[oó]n)$|权[重数]"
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
# Measurements tie about half as often as they lie one step apart. With this many such neighbours,
# they would be without a tie once in a thousand tables.
_NEIGHBOURS = 14
_FEWEST_RESPONDENTS = 30
_LEADING = 6
_SMALLEST_CLUSTER = 4
# Within a cluster, its days of fieldwork and its team keep under this share of their variance.
_WITHIN_CLUSTER = 0.05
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
    def opening(self) -> pl.DataFrame:
        """The first rows, which show a long table's design as well as all of them."""
        return self.frame.head(_MOST_ROWS)

    @cached_property
    def before_text(self) -> list[str]:
        """The leading columns that stand before one of text, as descriptions do."""
        names = self.frame.columns[:_LEADING]
        texts = [place for place, name in enumerate(names) if self.frame[name].dtype == pl.String]
        return names[: max(texts, default=0)]

    @cached_property
    def places(self) -> list[str]:
        """The columns of text, other than keys, that are headed like a region."""
        texts = (name for name, kind in self.frame.schema.items() if kind == pl.String)
        return [name for name in texts if name not in self.entity and role_of(name) == "entity"]

    @cached_property
    def is_survey(self) -> bool:
        """Whether the entities are many and have only numbers or codes, as households do."""
        keys = (self.frame[name] for name in self.entity)
        numbered = all(key.dtype.is_numeric() or _has_digits(key) for key in keys)
        return numbered and self.frame.height >= _FEWEST_RESPONDENTS


def _has_digits(key: pl.Series) -> bool:
    return key.dtype == pl.String and bool(key.head(100).str.contains("[0-9]").all())


def bookkeeping(layout: Layout, names: list[str]) -> dict[str, Message]:
    """Those of the columns of numbers `names` that are no measures, each with the reason."""
    reasons = _of_the_sample(layout, names) if layout.is_survey and not layout.period else {}
    for name in names:
        column = layout.frame[name]
        label = layout.labels.get(name, "")
        wording = " ".join(words(f"{name} {label}"))
        whole = column.dtype.is_integer()
        if _is_weight(layout, column, wording, names):
            reasons[name] = msg("unfit.weight")
        elif whole and _INTERVIEW.search(wording):
            reasons[name] = msg("unfit.interview")
        elif (
            (whole and (is_code_name(label) or _identifies(layout, column)))
            or (whole and _classifies(layout, column, label))
            or (whole and layout.is_survey and _is_stray_code(layout, column, names))
        ):
            reasons[name] = msg("unfit.code")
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
    # People's own weights lie within a quarter of their mean, and sampling weights spread further.
    spread = values.std() > 0.3 * values.mean()
    return layout.is_survey and (
        off_one < 0.25 or (spread and _is_unrelated(layout, column, names))
    )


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
    # Stock codes share their first digits, and no amount has the length of a telephone number.
    if one_length and codes[0] >= 1e4 and np.ptp(codes) < 0.02 * codes[0]:
        return True
    if one_length and codes[0] >= 1e9 and len(codes) > 2 * _NEIGHBOURS:
        return True
    # A table gives an entity's number before its name, and its figures after.
    place = layout.frame.columns.index
    first_name = min(map(place, layout.entity))
    if place(column.name) == first_name - 1 < 2:
        return True
    # Round and rising numbers of one length, right after the name, are codes too.
    rounded = one_length and not (codes % 100).any() and (steps == steps.min()).sum() > 3
    if not column.drop_nulls().unique(maintain_order=True).is_sorted():
        return False
    # A table is sorted by one thing. Numbers that rise with the alphabet were given out by it.
    key = layout.frame[layout.entity[-1]].unique(maintain_order=True)
    if key.dtype == pl.String and not is_code(key) and len(codes) > 7:
        letters = key.str.head(1)
        if letters.is_sorted() and letters.n_unique() > 4:
            return True
    return bool(rounded and place(column.name) <= max(map(place, layout.entity)) + 1)


def _classifies(layout: Layout, column: pl.Series, label: str) -> bool:
    """Whether numbers stand for groups, going by the name, their order or a twin of text."""
    size = column.head(_MOST_ROWS).n_unique()
    if size < 3:
        return False
    # `distid` is a code and `paid` is none, but only a code keeps its equal values together.
    opening = layout.opening
    if column.name.casefold().endswith("code"):
        return True
    values = opening[column.name]
    long = size <= len(opening) / 2 and bool(values.ge(100).all())
    if ends_like_code(column.name) and long and bool(values.ge(1e6).all()):
        return True
    suggestive = ends_like_code(column.name) or (long and column.name in layout.before_text)
    if suggestive and len(values.rle()) == size <= len(opening) / 2:
        return True
    if size > opening.height / 3:
        return False
    if "entity" in (role_of(column.name), role_of(label)):
        return True
    # A rating scale has labels too, so those of SPSS and Stata are no sign.
    return any(
        opening[name].n_unique() == size == distinct(opening, [name, column.name])
        for name in layout.places
    )


def _of_the_sample(layout: Layout, names: list[str]) -> dict[str, Message]:
    """A survey's cluster, the numbers within it, and what describes it: stratum, team, weight."""
    rows = layout.opening
    leading = [column.name for column in rows[:, :_LEADING] if column.dtype.is_integer()]
    leading = [name for name in leading if rows[name].drop_nulls().n_unique() > 1]
    found: dict[str, Message] = {}
    for cluster in sorted(leading, key=lambda name: -rows[name].n_unique()):
        size = rows[cluster].n_unique()
        keyed = len(layout.entity) > 1 and cluster == layout.entity[0]
        numbered = np.median(np.diff(rows[cluster].drop_nulls().unique().sort()), axis=0) <= 3
        together = (
            len(rows[cluster].rle()) == size > 7 and numbered and not is_period(rows[cluster])
        )
        if not (keyed or together) or rows.height < _SMALLEST_CLUSTER * size:
            continue
        shares = {
            name: _share_within(rows[name], rows[cluster]) for name in names if name != cluster
        }
        steady = [name for name in shares if shares[name] < 1e-12]
        counting = (name for name in leading if rows[name].eq(1).any() and rows[name].ge(0).all())
        members = [name for name in counting if is_key_by_design(rows, [cluster, name])]
        # A table that is merely sorted by age has neither, and repeated measures vary in little.
        if not (keyed or members or len(steady) > 2) or len(shares) - len(steady) < 2:
            continue
        nearly = [name for name in shares if rows[name].dtype.is_integer() and steady]
        steady += [name for name in nearly if shares[name] < _WITHIN_CLUSTER]
        found |= dict.fromkeys(steady, msg("unfit.of_cluster", name=cluster))
        found |= dict.fromkeys([cluster, *members], msg("unfit.code"))
        break
    return {name: reason for name, reason in found.items() if name in names}


def _share_within(column: pl.Series, clusters: pl.Series) -> float:
    """The share of a column's variance that lies within the clusters."""
    rows = pl.DataFrame({"x": column.cast(pl.Float64), "cluster": clusters})
    x = pl.col("x")
    share = rows.select((x - x.mean().over("cluster")).var() / x.var()).fill_nan(1).fill_null(1)
    return float(share.item())


def _is_stray_code(layout: Layout, column: pl.Series, names: list[str]) -> bool:
    """Whether a column is named somewhat like a code, and has no tie to anything else."""
    if not ends_like_code(column.name) or column.head(_MOST_ROWS).n_unique() < 5:
        return False
    return bool(column.ge(1).all()) and _is_unrelated(layout, column, names)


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
