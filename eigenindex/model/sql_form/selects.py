"""The steps of one model as nested SELECTs, from validated values to a score and a grade.

This is the SQL twin of `Preparation.apply` and `Model.score`, and follows their order. Each SELECT
adds columns to the one inside it. They are named by a letter and a position, which is that of the
source indicator for the first two and that of the prepared column for the others:

    r0   the value as it was read and validated
    c0   the number of a category
    x0   the value after its target, transform and caps, or a dummy; it may still be NULL
    t0   the value after fills and the treatment of skew
    y0   the value on a scale by rank
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from eigenindex.database import sql
from eigenindex.model.batch import Levels
from eigenindex.model.index import Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.model.sql_form.completion import completion_sql
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.composite.scoring import score_sql
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.pca_ops.statistics.outliers import treated_sql

# Writes SQL for one of a model's numbers: a literal, or a slot in the list of a row's own model.
Number = Callable[[float], str]


@dataclass(frozen=True)
class _Select:
    """One level of the query: its select list, and any alias and join after the level inside."""

    columns: str
    join: str = ""


@dataclass(frozen=True)
class _Step:
    """The levels that a step adds, innermost first, and SQL for each prepared column after it."""

    selects: list[_Select]
    values: list[str]


def scoring_query(
    model: Model, rows: str, *, levels: Levels, grades: Sequence[str], number: Number
) -> str:
    """Write the query that gives each row's own columns, its `score` and any `grade`.

    Args:
        model: The model.
        rows: What to select from. It has r0, r1 and so on, the flag `valid`, the original row as
            `new_row`, the number of its model or 0 as `place`, and maybe its `fill_group`.
        levels: The categories that any model has. They are numbered from 1, and any other is 0.
        grades: The names of the grades, from the highest scores down.
        number: The way to write a number. Models of one shape call it in the same order.
    """
    preparation = model.preparation
    shaped = _shaping_step(preparation, levels, number)
    filled = _filling_step(preparation, shaped.values, number)
    treated = _treated_values(preparation, filled.values, number)
    scaled = _scaling_step(preparation, treated, number)
    score = score_sql(model.solution, scaled.values, number)

    results = {"score": "score"}
    if model.cuts is not None:
        results["grade"] = _grade(model.cuts, grades, number)
    selects = [
        *shaped.selects,
        *filled.selects,
        *scaled.selects,
        _Select(f"*, CASE WHEN rankable THEN {score} END AS score"),
        *_beside_own_columns(results),
    ]
    query = f"SELECT * FROM {rows}"
    for select in selects:
        query = f"SELECT {select.columns} FROM (\n{query}){select.join}"
    return query


def _shaping_step(preparation: Preparation, levels: Levels, number: Number) -> _Step:
    """Give the columns x0, x1 and so on, and the flag `rankable`."""
    selects = []
    shaped = []
    conditions = ["place > 0", "valid", _has_enough_values(preparation)]
    for position, source in enumerate(preparation.sources):
        read = f"r{position}"
        if source not in levels:
            shaped.append(_shaped_number(preparation, source, read, number))
            continue
        code = f"c{position}"
        looked_up = f"list_position([{', '.join(map(sql.text, levels[source]))}], {read})"
        numbered = f"CASE WHEN {read} IS NOT NULL THEN coalesce({looked_up}, 0) END"
        selects.append(_Select(f"*, {numbered} AS {code}"))
        fitted_codes = [
            number(levels[source].index(level) + 1) for level in preparation.levels[source]
        ]
        shaped += [f"({code} = {fitted_code})::DOUBLE" for fitted_code in fitted_codes]
        # A category that the model was not fitted on excludes the row. A gap is counted above.
        conditions.append(f"coalesce({code} IN ({', '.join(fitted_codes)}), true)")
    selects.append(_Select(f"*, {' AND '.join(conditions)} AS rankable, {_named(shaped, 'x')}"))
    return _Step(selects, values=[f"x{column}" for column in range(len(shaped))])


def _has_enough_values(preparation: Preparation) -> str:
    """Write the condition that a row has no more gaps than can be filled."""
    most_gaps = 0
    if preparation.fills_gaps:
        most_gaps = preparation.most_gaps
    gaps = [f"(r{position} IS NULL)::INTEGER" for position in range(len(preparation.sources))]
    return f"list_sum([{', '.join(gaps)}]) <= {most_gaps}"


def _shaped_number(preparation: Preparation, source: str, read: str, number: Number) -> str:
    """Write a numeric indicator after its target, its transform and its caps."""
    value = read
    if source in preparation.targets:
        low, high = map(number, preparation.targets[source])
        value = f"greatest({low} - {value}, {value} - {high}, 0)"
    if source in preparation.transforms:
        value = TRANSFORMS[preparation.transforms[source]].sql.format(value)
    if source in preparation.caps:
        low, high = map(number, preparation.caps[source])
        value = f"least(greatest({value}, {low}), {high})"
    if value == read:
        return read
    # `least` and `greatest` skip NULL, which would turn a gap into a value.
    return f"CASE WHEN {read} IS NOT NULL THEN {value} END"


def _filling_step(preparation: Preparation, values: list[str], number: Number) -> _Step:
    """Fill gaps: from the row's group and then overall, or else by the completion."""
    if preparation.group_fills is not None and preparation.group_fills.size:
        values = [
            f"coalesce({value}, [{', '.join(map(number, fills))}][fill_group])"
            for value, fills in zip(values, preparation.group_fills, strict=True)
        ]
    if preparation.fills is not None:
        values = [
            f"coalesce({value}, {number(fill)})"
            for value, fill in zip(values, preparation.fills, strict=True)
        ]
    elif preparation.completion is not None:
        completed = completion_sql(preparation.completion, values, number)
        return _Step([_Select(columns) for columns in completed.select_lists], completed.values)
    return _Step(selects=[], values=values)


def _treated_values(preparation: Preparation, values: list[str], number: Number) -> list[str]:
    """Apply the treatments of skew."""
    treated = list(values)
    for name, treatment in preparation.treatments.items():
        column = preparation.names.index(name)
        treated[column] = treated_sql(values[column], *map(number, treatment))
    return treated


def _scaling_step(preparation: Preparation, values: list[str], number: Number) -> _Step:
    """Normalize, by a formula or by a join for each column to the table `knots`."""
    normalization = NORMALIZATIONS[preparation.normalization]
    if not normalization:
        return _Step(selects=[], values=values)
    selects = [_Select(f"*, {_named(values, 't')}")]
    scaled = []
    for column, scale in enumerate(preparation.scales):
        if normalization.sql:
            formula = normalization.sql(f"t{column}", list(map(number, scale)))
            scaled.append(f"({formula})")
        else:
            selects.append(_through_knots(column, scale, number))
            scaled.append(f"y{column}")
    return _Step(selects, scaled)


def _through_knots(column: int, knots: Vector, number: Number) -> _Select:
    """Join a value to the last knot at or below it, and follow that knot's line.

    The array `knots` has the knots' values and then their heights. The SQL table of that name has
    a row for each knot: its model's `place`, its column `j`, its `x` and `y`, and its line's slope.
    """
    _values, heights = knots.reshape(2, -1)
    # A value below the first knot joins to none, and gets that knot's height.
    height = f"coalesce(k.y + k.slope * (t{column} - k.x), {number(heights[0])})"
    join = (
        f" AS r ASOF LEFT JOIN (FROM knots WHERE j = {column}) AS k "
        f"ON r.place = k.place AND r.t{column} >= k.x"
    )
    return _Select(f"r.*, {height} AS y{column}", join)


def _grade(ascending_cuts: Vector, grades: Sequence[str], number: Number) -> str:
    """Write the grade of `score`. A NULL score reaches no bound, and so has no grade."""
    lower_bounds = [*ascending_cuts[::-1], -math.inf]
    cases = [
        f"WHEN score >= {number(bound)} THEN {sql.text(grade)}"
        for bound, grade in zip(lower_bounds, grades, strict=True)
    ]
    return f"CASE {' '.join(cases)} END"


def _beside_own_columns(results: dict[str, str]) -> list[_Select]:
    """Give the row's own columns and then the results, which replace any columns of their names.

    The results go by other names while both are there.
    """
    aliases = {name: f"eigenindex_{name}" for name in results}
    aliased = ", ".join(f"{value} AS {aliases[name]}" for name, value in results.items())
    dropped = ", ".join(map(sql.text, [*results, *aliases.values()]))
    renamed = ", ".join(f"{alias} AS {name}" for name, alias in aliases.items())
    return [
        _Select(f"unnest(new_row), {aliased}"),
        _Select(f"COLUMNS(lambda name: lower(name) NOT IN ({dropped})), {renamed}"),
    ]


def _named(values: Sequence[str], letter: str) -> str:
    """Write a select list that names some values by a letter and their positions."""
    return ", ".join(f"{value} AS {letter}{position}" for position, value in enumerate(values))
