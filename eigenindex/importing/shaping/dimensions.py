"""The shape of a table with dimensions: its entity, period, series and value.

The dimensions are the fewest columns that tell the rows apart, so that labels, flags and row
numbers drop out whatever they are called. Names only decide which dimension is which.
"""

import re
from dataclasses import dataclass, field

import polars as pl

from eigenindex.errors import InputError, argument, refusal, suggest
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping import roles
from eigenindex.importing.shaping.roles import ATTRIBUTES, SERIES, distinct, role_of
from eigenindex.importing.table import among
from eigenindex.importing.vocabulary import is_code_name, is_period_name, is_total, is_unit, words
from eigenindex.messages import Message, msg, quoted

_MOST_DIMENSIONS = 60
_MOST_NUMBERED_LEVELS = 30
_TOTAL = re.compile(
    r"tot|_t|_z|\w+_t|btsx|not applicable|both( sexes)?|ambos sexos|総数|总数", re.I
)
_LIKELY_TOTAL = re.compile(r"(?:total|all|tod[ao]s|tous|toutes)\b.*|.*[合总総][计計]", re.I)
_SCALES = {"unit": 0, "ten": 1, "hundred": 2, "thousand": 3, "million": 6, "billion": 9}
_SCALES |= {"trillion": 12}

Levels = list[str]


@dataclass
class Shape:
    """How to read a table. Without `series` it is wide, and only `fixed` matters.

    `fixed` has the levels to keep of each further dimension, as text. Together the `series`
    columns name an indicator. `scale` is a column, and the power of ten for each of its levels.
    """

    fixed: dict[str, Levels] = field(default_factory=dict)
    entity: list[str] = field(default_factory=list)
    period: str | None = None
    series: list[str] = field(default_factory=list)
    value: str = ""
    units: list[str] = field(default_factory=list)
    scale: tuple[str, dict[str, int]] | None = None
    notes: list[Message] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """The columns that identify a row once the table is wide."""
        return [*self.entity, self.period] if self.period else self.entity

    def within(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The rows at the fixed levels."""
        for name, levels in self.fixed.items():
            frame = frame.filter(frame[name].cast(pl.String).is_in(levels))
        return frame


@dataclass(frozen=True)
class _Dimension:
    """Columns that say the same, such as a code and its label. The most readable is first."""

    columns: list[str]
    role: str | None
    size: int

    @property
    def name(self) -> str:
        return self.columns[0]


def shape_of(table: pl.DataFrame, options: ReadingOptions, value: str | None = None) -> Shape:
    """Find a table's shape, or stop and show the candidates. `value` is its column, if known."""
    shape = Shape(_chosen_levels(table, options.where))
    shape.notes = [_fixed_note(name, levels) for name, levels in shape.fixed.items()]
    frame = shape.within(table)
    measures = [one.name for one in frame if is_measure(one)]
    value = value or _value(frame, measures, options)
    if not (value or options.series or any(map(_hints_at_dimensions, frame))):
        return shape
    entity = among(options.entity, frame.columns)
    series = among(options.series, frame.columns)
    every = _dimensions(frame, value, [*entity, *series])
    key = _key(frame, every, [*entity, *series])
    others = set(measures) - {value} - {name for one in key for name in one.columns}
    long = any(one.role in (*SERIES, "unit") for one in key)
    if others and not (series or long or options.value):
        value = None
    period = next((one for one in key if one.role == "period" and one.name not in entity), None)
    key = [one for one in key if one is not period]
    entities = _entities(frame, key, entity, series, long=bool(value))
    rest = [one for one in key if one not in entities]
    named = [one for one in rest if one.name in series or one.role in (*SERIES, "unit")]
    if any(one.role == "series" for one in named):
        # Beside the series, a `subject` or `item` with a total is one more breakdown.
        named = [
            one
            for one in named
            if one.role != "item" or one.name in series or not _totals(frame, one)
        ]
    if not value:
        if entities and not entity:
            _check_wide(frame, every, named, measures)
        _fix_totals(shape, frame, [one for one in rest if one not in named] if entities else [])
        return shape
    if not key or not (entities or period):
        named, rest = [], []
    elif not series and all(one.role == "unit" for one in named):
        named += _unnamed_series(frame, [one for one in rest if one not in named], bool(named))
    _settle(shape, frame, [one for one in rest if one not in named])
    shape.entity, shape.period = [one.name for one in entities], period.name if period else None
    if entities and not period:
        steady = (n for n in frame.columns if is_period_name(n) and n not in shape.fixed)
        shape.period = next(
            (n for n in steady if frame[n].n_unique() == 1 and frame[n].count()), None
        )
    named.sort(key=lambda one: (one.role == "unit", frame.columns.index(one.name)))
    shape.value, shape.series = value, [one.name for one in named]
    if shape.keys:
        _complete(shape, frame, every)
    return shape


def _chosen_levels(frame: pl.DataFrame, where: tuple[str, ...]) -> dict[str, Levels]:
    fixed: dict[str, Levels] = {}
    for wanted, _, level in (one.partition("=") for one in where):
        for name in among([wanted], frame.columns):
            if level not in (levels := _levels(frame[name])):
                hint = suggest(level, levels) or msg("phrase.it_has", names=quoted(levels, 20))
                raise refusal("shape.no_level", level=level, name=name, hint=hint)
            fixed.setdefault(name, []).append(level)
    return fixed


def _levels(column: pl.Series) -> Levels:
    return column.drop_nulls().unique(maintain_order=True).cast(pl.String).to_list()


def _fixed_note(name: str, levels: Levels) -> Message:
    return msg("shape.fixed", name=name, levels=quoted(levels))


def is_measure(column: pl.Series) -> bool:
    """Whether a column holds amounts, and not codes, periods or facts about other amounts."""
    name = column.name
    if not column.dtype.is_numeric() or column.min() == column.max():
        return False
    if is_code_name(name) or role_of(name) in ATTRIBUTES or roles.is_uncertainty(name):
        return False
    return not roles.counts_rows(column) and not roles.is_period(column.head(10_000))


def _value(frame: pl.DataFrame, measures: list[str], options: ReadingOptions) -> str | None:
    if given := among(filter(None, [options.value]), frame.columns):
        if not frame[given[0]].dtype.is_numeric():
            raise refusal("shape.value_is_text", name=given[0])
        return given[0]
    named = [name for name in measures if role_of(name) == "value"]
    # `FactValueNumeric` and `Value` are one value written twice, but `value1` and `value2` are two.
    if named and len({tuple(words(name)) for name in named}) == len(named):
        return named[0]
    return measures[0] if len(measures) == 1 else None


def _hints_at_dimensions(column: pl.Series) -> bool:
    if column.dtype != pl.String or not 1 < column.n_unique() <= len(column) / 3:
        return False
    return role_of(column.name) in ("series", "unit") or bool(_totals_of(column))


def _dimensions(frame: pl.DataFrame, value: str | None, chosen: list[str]) -> list[_Dimension]:
    """The columns whose levels repeat, with those that say the same taken together."""
    twins: list[tuple[int, list[str]]] = []
    for column in frame:
        name, kind = column.name, column.dtype
        labelled = is_code_name(name) or is_period_name(name) or role_of(name) or name in chosen
        if name == value or not (kind == pl.String or kind.is_temporal() or kind.is_integer()):
            continue
        size = column.n_unique()
        if kind.is_integer() and not (labelled or roles.is_period(column)):
            if not value or size > _MOST_NUMBERED_LEVELS:
                continue
        elif size > 0.75 * frame.height:
            if kind == pl.String and role_of(name) in ("entity", None) and not twins:
                return []  # each row has a name of its own
            continue
        same = (ns for n, ns in twins if n == size and distinct(frame, [ns[0], name]) == size)
        if names := next(same, None):
            names.append(name)
        elif size > 1 and len(twins) < _MOST_DIMENSIONS:
            twins.append((size, [name]))
    return [_dimension(frame, names, size, chosen) for size, names in twins]


def _dimension(frame: pl.DataFrame, names: list[str], size: int, chosen: list[str]) -> _Dimension:
    found = {name: role_of(name) for name in names}
    periods = [n for n in names if found[n] not in ATTRIBUTES and roles.is_period(frame[n])]
    found |= dict.fromkeys(periods, "period")

    def unreadable(name: str) -> tuple[bool, ...]:
        coded = frame[name].dtype != pl.String or roles.is_code(frame[name])
        if name in periods:
            return name not in chosen, False, is_code_name(name), not is_period_name(name)
        return (
            name not in chosen,
            bool(periods) or found[name] in ATTRIBUTES,
            coded,
            not found[name],
        )

    names = sorted(names, key=unreadable)
    order = ("period", "entity", *SERIES, "breakdown", "frequency")
    role = next((one for one in order if one in found.values()), found[names[0]])
    if role is None and "unit" in found.values() and _holds_units(frame, names):
        role = "item"
    return _Dimension(names, role, size)


def _holds_units(frame: pl.DataFrame, names: list[str]) -> bool:
    """`Unit` and 单位 also name a place of work."""
    each = (_levels(frame[name])[:200] for name in names if role_of(name) == "unit")
    return any(2 * sum(map(is_unit, levels)) >= len(levels) > 0 for levels in each)


def _key(frame: pl.DataFrame, every: list[_Dimension], chosen: list[str]) -> list[_Dimension]:
    """The fewest dimensions that tell the rows apart, or none if all of them do not."""
    most = distinct(frame, (one.name for one in every))
    if most < 0.6 * frame.height:
        return []

    def worth(one: _Dimension) -> tuple[int, int]:
        if one.role in ("remark", "scale") or (not one.role and frame[one.name].dtype != pl.String):
            return 0, -one.size
        if not one.role:
            return 1, -one.size
        if one.role != "period" and is_code_name(one.name):
            return 2, -one.size
        return (3 if one.role in ("unit", "breakdown") else 4), -one.size

    key = list(every)
    for one in sorted(every, key=worth):
        # Years and quarters in one column tell their rows apart, but are not to be ranked together.
        if one.name in chosen or one.role == "frequency":
            continue
        if distinct(frame, (other.name for other in key if other is not one)) == most:
            key.remove(one)
    return key


def _entities(
    frame: pl.DataFrame, key: list[_Dimension], chosen: list[str], series: list[str], long: bool
) -> list[_Dimension]:
    if chosen:
        return [one for one in key if one.name in chosen]
    free = [one for one in key if one.name not in series]
    found = [one for one in free if one.role == "entity"]
    workplaces = [
        one for one in free if one.role == "unit" and not _holds_units(frame, one.columns)
    ]
    unnamed = [one for one in free if one.role in (None, "remark")]
    if not found and (candidates := unnamed or workplaces):
        largest, *others = sorted(candidates, key=lambda one: -one.size)
        others = [one for one in others if not _lies_within(frame, largest, one)]
        named = bool(series) or any(one.role in SERIES for one in free)
        untotalled = [one for one in others if not _totals(frame, one)]
        if long and (untotalled or (others and not named and largest.size < 2 * others[0].size)):
            names = [one.name for one in (largest, *others)]
            raise refusal("shape.which_entity", names=quoted(names), option=argument(names[0]))
        found = [largest]
    nested = [one for one in unnamed if any(_lies_within(frame, one, other) for other in found)]
    return [one for one in key if one in found or one in nested]


def _lies_within(frame: pl.DataFrame, one: _Dimension, other: _Dimension) -> bool:
    """Whether two dimensions are like states and counties, and not like states and sexes."""
    pairs = distinct(frame, [one.name, other.name])
    return pairs < 2 * max(one.size, other.size) and pairs <= 0.6 * one.size * other.size


def _unnamed_series(frame: pl.DataFrame, rest: list[_Dimension], units: bool) -> list[_Dimension]:
    """With no column named like a series, the one dimension that can be it."""
    rest = [one for one in rest if one.role not in ("frequency", "period", "remark")]
    untotalled = [one for one in rest if not one.role and not _totals(frame, one)]
    candidates = untotalled if units else untotalled or [d for d in rest if not d.role] or rest
    if len(candidates) > 1:
        names = [one.name for one in candidates]
        raise refusal("shape.which_series", names=quoted(names), option=argument(names[0]))
    return candidates


def _totals_of(column: pl.Series) -> Levels:
    levels = _levels(column)[:1000]
    bare = {one: one.rpartition(": ")[2] for one in levels}  # `Sex: Total`
    sure = [one for one in levels if is_total(bare[one]) or _TOTAL.fullmatch(bare[one])]
    likely = [one for one in levels if _LIKELY_TOTAL.fullmatch(one)]
    likely += ["T"] if "T" in levels and len(levels) < 5 else []
    return sure or (likely if len(likely) == 1 else [])


def _totals(frame: pl.DataFrame, dimension: _Dimension) -> Levels:
    """The levels that stand for all others, going by their labels or their codes."""
    for name in dimension.columns:
        levels = ["A", "Annual"] if dimension.role == "frequency" else _totals_of(frame[name])
        if found := _levels(
            frame[dimension.name].filter(frame[name].cast(pl.String).is_in(levels))
        ):
            return found
    return []


def _fix_totals(shape: Shape, frame: pl.DataFrame, further: list[_Dimension]) -> None:
    for one in further:
        if levels := _totals(frame, one):
            shape.fixed[one.name] = levels
            shape.notes.append(_fixed_note(one.name, levels))


def _settle(shape: Shape, frame: pl.DataFrame, further: list[_Dimension]) -> None:
    """Fix each further dimension at its total, or ask about all that have none."""
    _fix_totals(shape, frame, further)
    frame = shape.within(frame)
    if frame.is_empty():
        names = [one.name for one in further]
        raise refusal("shape.which_series", names=quoted(names), option=argument(names[0]))
    problems = [
        msg(
            "shape.which_level",
            name=one.name,
            levels=quoted(levels, 12),
            where=argument(f"{one.name}={levels[0]}"),
            series=argument(one.name),
        )
        for one in further
        if one.name not in shape.fixed and len(levels := _levels(frame[one.name])) > 1
    ]
    if problems:
        raise InputError(*problems)


def _check_wide(
    frame: pl.DataFrame, every: list[_Dimension], named: list[_Dimension], measures: list[str]
) -> None:
    """Stop where rows of different series or units would be ranked against each other."""
    mixed = [one for one in named if one.role not in ("item", "unit")]
    mixed += [one for one in every if one.role == "unit" and _holds_units(frame, one.columns)]
    if mixed and measures:
        name = mixed[0].name
        raise refusal(
            "shape.which_value",
            name=name,
            names=quoted(measures),
            value=argument(measures[0]),
            where=argument(f"{name}={_levels(frame[name])[0]}"),
        )


def _complete(shape: Shape, table: pl.DataFrame, every: list[_Dimension]) -> None:
    """Name a lone series, and see that each series is in one unit and at one scale."""
    frame = shape.within(table)
    frame = frame.filter(frame[shape.value].is_not_null())
    texts = [one for one in frame if one.dtype == pl.String and one.name not in shape.keys]
    constant = [one for one in texts if one.n_unique() == 1 and one.count()]
    lone = [one for one in constant if role_of(one.name) == "series"]
    if not shape.series:
        shape.series = [one.name for one in sorted(lone, key=roles.is_code)[:1]]
    elif lost := distinct(table, shape.series) - distinct(shape.within(table), shape.series):
        shape.notes.append(msg("shape.series_lost", n=lost))
    units = (one for one in texts if role_of(one.name) == "unit")
    shape.units = [one.name for one in sorted(units, key=roles.is_code)]
    # Where one label serves several codes, its unit may tell them apart as well.
    worded = [
        one.name for one in every if one.role in SERIES and not roles.is_code(frame[one.name])
    ]
    if worded and any(roles.is_code(frame[name]) for name in set(shape.series) - {*shape.units}):
        worded += shape.units[:1]
        if (
            len({distinct(table, one) for one in (worded, shape.series, worded + shape.series)})
            == 1
        ):
            shape.series = worded
    for one in every:
        if one.role not in ("unit", "scale") or one.name in (*shape.series, *shape.keys):
            continue
        if distinct(frame, [*shape.series, one.name]) == distinct(frame, shape.series):
            continue
        if one.role == "scale" and (powers := _powers(frame[one.name])):
            shape.scale = one.name, powers
            shape.notes.append(msg("shape.scaled", name=one.name))
        elif not _holds_units(frame, one.columns) and _describes(frame, one, shape.entity):
            shape.units = []
        else:
            shape.series.append(one.name)
            shape.notes.append(msg("shape.split_by_unit", name=one.name))


def _describes(frame: pl.DataFrame, one: _Dimension, entity: list[str]) -> bool:
    ambiguous = one.name.casefold() in ("unit", "单位") and not roles.is_code(frame[one.name])
    return ambiguous and distinct(frame, [*entity, one.name]) == distinct(frame, entity)


def _powers(column: pl.Series) -> dict[str, int] | None:
    """The power of ten that each level stands for, if all are known."""
    known = _SCALES | {str(n): n for n in range(-6, 16)}
    plain = {level: level.casefold().removesuffix("s") for level in _levels(column)}
    return {k: known[v] for k, v in plain.items()} if known.keys() >= {*plain.values()} else None
