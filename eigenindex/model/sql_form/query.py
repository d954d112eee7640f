"""A fitted model as one SQL query, which scores new rows in plain DuckDB."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, combinations_with_replacement

import numpy as np

from eigenindex.database import sql
from eigenindex.database.columns import category, without_codes
from eigenindex.model.batch import Levels
from eigenindex.model.index import FittedIndex, Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.model.sql_form.inputs import read_indicators
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.composite.scoring import score_sql
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.pca_ops.decomposition.completion import Completion
from eigenindex.pca_ops.statistics.outliers import treated_sql
from eigenindex.schemas.definition.settings import Settings

MOST_INDICATORS = 500
MOST_KNOTS = 1_000_000


# Gives the SQL for one of a model's numbers.
Number = Callable[[float], str]


def scorer_query(
    fitted: FittedIndex,
    settings: Settings,
    columns: Mapping[str, str],
    period: str | None,
    only: str = "true",
) -> str:
    """Every row of `new_rows` with its `score`, which is NULL where a run would exclude it.

    The query raises an error on a value that would stop a run. `columns` gives each column as SQL,
    from `new_column`. The models of periods share one query, and each row is joined to the numbers
    of its own. `only` picks the rows of a segment.
    """
    grades = settings.grades.names if settings.grades else ()
    models = list(fitted.models.values())
    levels = {
        name: tuple(sorted({level for one in models for level in one.preparation.levels[name]}))
        for name in models[0].preparation.levels
    }
    groups = tuple(sorted({group for one in models for group in one.preparation.groups}))
    models, first = list(_of_one_shape(models, groups)), models[0].preparation
    reading = read_indicators(settings, fitted.sources, columns)
    read = list(reading.read)
    if settings.fill_by and groups:
        known = f"[{', '.join(map(sql.text, groups))}]"
        read.append(f"list_position({known}, {category(columns[settings.fill_by])}) AS fill_group")
    tables = [_knots(models)] if first.by_rank else []

    def checked_rows(place: str) -> str:
        given = f"{place} AS place, new_rows AS new_row, {', '.join(read)}"
        checked = ", ".join(reading.checked)
        return f"(SELECT *, {checked} FROM (SELECT {given} FROM new_rows WHERE {only}))"

    if not fitted.per_period or period is None:
        query = _query(models[0], levels, grades, checked_rows("1"), sql.number)
        return f"WITH {tables[0]}\n{query}" if tables else query
    cases = " ".join(f"WHEN {sql.text(key)} THEN {n}" for n, key in enumerate(fitted.models, 1))
    place = f"CASE new_rows.{sql.name(period)} {cases} ELSE 0 END"
    rows = f"{checked_rows(place)} JOIN models USING (place)"

    def split(model: Model, rows: str) -> tuple[str, str]:
        numbers: list[float] = []

        def slot(value: float) -> str:
            numbers.append(float(value))
            return f"model[{len(numbers)}]"

        return _query(model, levels, grades, rows, slot), str(numbers)

    # Without `rows`, which names every period and would be copied for each.
    shapes, lists = zip(*(split(model, "") for model in models), strict=True)
    assert len(set(shapes)) == 1
    query = split(models[0], rows)[0]
    # One text is parsed far faster than its numbers. Place 0 is for periods without a model.
    table = f"unnest(string_split('{';'.join([lists[0], *lists])}', ';'))::DOUBLE[] AS model"
    tables.append(f"models AS (SELECT unnest(range({len(lists) + 1})) AS place, {table})")
    return f"WITH {', '.join(tables)}\n{query}"


def _knots(models: Sequence[Model]) -> str:
    """A table with the line from each knot to the next, for every model and column."""
    lines = [
        f"({place}, {j}, '{xs.tolist()}', '{ys.tolist()}')"
        for place, model in enumerate(models, 1)
        for j, (xs, ys) in enumerate(scale.reshape(2, -1) for scale in model.preparation.scales)
    ]
    return (
        "knots AS MATERIALIZED (SELECT *, coalesce((lead(y) OVER own - y) / (lead(x) OVER own - x),"
        " 0) AS slope FROM (SELECT place, j, unnest(xs::DOUBLE[]) AS x, unnest(ys::DOUBLE[]) AS y "
        f"FROM (VALUES {', '.join(lines)}) AS given(place, j, xs, ys)) "
        "WINDOW own AS (PARTITION BY place, j ORDER BY x))"
    )


def new_column(name: str, codes: tuple[float, ...] | None) -> str:
    """SQL for a column of `new_rows`, with gaps in place of its missing codes."""
    return without_codes(f"new_rows.{sql.name(name)}", codes or ())


def _of_one_shape(models: Sequence[Model], groups: tuple[str, ...]) -> Iterator[Model]:
    """Models that score as these do, with equally many categories, groups and components."""
    each = [model.preparation for model in models]
    counts = {name: max(len(one.levels[name]) for one in each) for name in each[0].levels}
    rank = max(len(one.completion.shrinkage) if one.completion else 0 for one in each)
    for model, old in zip(models, each, strict=True):
        # A category is repeated to make up the number, and its repeats weigh nothing.
        levels = {s: own + own[-1:] * (counts[s] - len(own)) for s, own in old.levels.items()}
        new, place = replace(old, levels=levels), {c: j for j, c in enumerate(old.columns)}
        at = np.array([place[column] for column in new.columns])
        counted, solution = np.diff(at, prepend=-1), model.solution
        if old.fills is not None:
            new = replace(new, fills=old.fills[at])
        if old.fills is not None and old.group_fills is not None:
            own = {group: n for n, group in enumerate(old.groups)}
            table = np.column_stack([old.group_fills, old.fills])[at]
            new = replace(new, group_fills=table[:, [own.get(group, -1) for group in groups]])
        if old.scales:
            new = replace(new, scales=tuple(old.scales[j] for j in at))
        if fit := old.completion:
            spare = 0, rank - len(fit.shrinkage)
            vectors = np.pad(fit.vectors[at] * counted[:, None], [(0, 0), spare])
            shrinkage = np.pad(fit.shrinkage, spare, constant_values=1)
            new = replace(
                new,
                completion=Completion(
                    mean=fit.mean[at], sd=fit.sd[at], vectors=vectors, shrinkage=shrinkage
                ),
            )
        weights, center = solution.weights[at] * counted, solution.center[at]
        solution = replace(solution, weights=weights, center=center, scale=solution.scale[at])
        yield replace(model, preparation=new, solution=solution)


def _query(model: Model, levels: Levels, grades: tuple[str, ...], rows: str, number: Number) -> str:
    """`levels` numbers the categories from 1. Any other category is 0."""
    preparation, stages, shaped = model.preparation, [f"* FROM {rows}"], []
    gaps = ", ".join(f"(r{n} IS NULL)::INTEGER" for n in range(len(preparation.sources)))
    allowed = preparation.most_gaps if preparation.fills_gaps else 0
    rankable = f"place > 0 AND valid AND list_sum([{gaps}]) <= {allowed}"
    for n, source in enumerate(preparation.sources):
        if source not in levels:
            shaped.append(_shaped(preparation, source, f"r{n}", number))
            continue
        position = f"list_position([{', '.join(map(sql.text, levels[source]))}], r{n})"
        stages.append(f"*, CASE WHEN r{n} IS NOT NULL THEN coalesce({position}, 0) END AS c{n}")
        codes = [number(levels[source].index(level) + 1) for level in preparation.levels[source]]
        shaped += [f"(c{n} = {code})::DOUBLE" for code in codes]
        rankable += f" AND coalesce(c{n} IN ({', '.join(codes)}), true)"
    values = [f"x{j}" for j in range(len(shaped))]
    named = ", ".join(f"{value} AS x{j}" for j, value in enumerate(shaped))
    stages.append(f"*, {rankable} AS rankable, {named}")
    if preparation.group_fills is not None and preparation.group_fills.size:
        each = enumerate(preparation.group_fills)
        values = [f"coalesce(x{j}, [{', '.join(map(number, own))}][fill_group])" for j, own in each]
    if preparation.fills is not None:
        fills = zip(values, preparation.fills, strict=True)
        values = [f"coalesce({x}, {number(fill)})" for x, fill in fills]
    elif preparation.completion is not None:
        more, values = _completed(preparation.completion, number)
        stages += more
    for name, treatment in preparation.treatments.items():
        j = preparation.names.index(name)
        values[j] = treated_sql(values[j], *map(number, treatment))
    joins = {}
    if normalization := NORMALIZATIONS[preparation.normalization]:
        stages.append(f"*, {', '.join(f'{x} AS t{j}' for j, x in enumerate(values))}")
        for j, own in enumerate(preparation.scales):
            if normalization.sql:
                values[j] = f"({normalization.sql(f't{j}', list(map(number, own)))})"
                continue
            on_line = f"coalesce(k.y + k.slope * (t{j} - k.x), {number(own[len(own) // 2])})"
            joins[len(stages)] = (
                f" AS r ASOF LEFT JOIN (FROM knots WHERE j = {j}) AS k "
                f"ON r.place = k.place AND r.t{j} >= k.x"
            )
            stages.append(f"r.*, {on_line} AS y{j}")
            values[j] = f"y{j}"
    score = score_sql(model.solution, values, number)
    stages.append(f"*, CASE WHEN rankable THEN {score} END AS score")
    computed = {"score": "score"}
    if model.cuts is not None:
        cuts = zip(map(number, [*model.cuts[::-1], -math.inf]), map(sql.text, grades), strict=True)
        computed["grade"] = f"CASE {' '.join(f'WHEN score >= {c} THEN {g}' for c, g in cuts)} END"
    # The computed columns take the place of any of their names in `new_rows`.
    hidden = {f"eigenindex_{name}": value for name, value in computed.items()}
    replaced = ", ".join(map(sql.text, [*computed, *hidden]))
    stages.append(f"unnest(new_row), {', '.join(f'{v} AS {name}' for name, v in hidden.items())}")
    shown = ", ".join(f"eigenindex_{name} AS {name}" for name in computed)
    stages.append(f"COLUMNS(lambda name: lower(name) NOT IN ({replaced})), {shown}")
    query = stages[0]
    for place, outer in enumerate(stages[1:], 1):
        query = f"{outer} FROM (\nSELECT {query}){joins.get(place, '')}"
    return f"SELECT {query}"


def _shaped(preparation: Preparation, source: str, read: str, number: Number) -> str:
    value = read
    if target := preparation.targets.get(source):
        value = f"greatest({number(target[0])} - {value}, {value} - {number(target[1])}, 0)"
    if transform := preparation.transforms.get(source):
        value = TRANSFORMS[transform].sql.format(value)
    if cap := preparation.caps.get(source):
        value = f"least(greatest({value}, {number(cap[0])}), {number(cap[1])})"
    # least and greatest skip NULL, which would turn a gap into a value.
    return value if value == read else f"CASE WHEN {read} IS NOT NULL THEN {value} END"


def _completed(model: Completion, number: Number) -> tuple[list[str], list[str]]:
    """The stages that solve each row's system by Gauss-Jordan steps, and the filled values."""
    rank, columns = range(len(model.shrinkage)), range(len(model.mean))
    mean, sd, *v = ([number(x) for x in own] for own in (model.mean, model.sd, *model.vectors.T))
    if not rank:
        return [], [f"coalesce(x{j}, {mean[j]})" for j in columns]
    gaps = ", ".join(f"(x{j} IS NULL)::DOUBLE" for j in columns)
    z = ", ".join(f"coalesce((x{j} - {mean[j]}) / {sd[j]}, 0)" for j in columns)
    # The cells of the augmented matrix: its last column is the right-hand side.
    system = [f"list_dot_product(z, [{', '.join(v[a])}]) AS a{a}_{len(rank)}" for a in rank]
    for a, c in combinations_with_replacement(rank, 2):
        products = ", ".join(f"{v[a][j]} * {v[c][j]}" for j in columns)
        own = number(1 / model.shrinkage[a]) if a == c else 0
        system.append(f"{own} - list_dot_product(gaps, [{products}]) AS a{a}_{c}")
    mirrored = "".join(f", a{a}_{c} AS a{c}_{a}" for a, c in combinations(rank, 2))
    stages = [f"*, [{gaps}] AS gaps, [{z}] AS z", f"*, {', '.join(system)}", f"*{mirrored}"]
    for k in rank:
        steps = [
            ("" if a == k else f"a{a}_{c} - a{a}_{k} * ") + f"a{k}_{c} / a{k}_{k} AS a{a}_{c}"
            for c in range(k + 1, len(rank) + 1)
            for a in rank
        ]
        stages.append(f"* REPLACE ({', '.join(steps)})")
    fits = [" + ".join(f"a{a}_{len(rank)} * {v[a][j]}" for a in rank) for j in columns]
    return stages, [f"coalesce(x{j}, {mean[j]} + {sd[j]} * ({fits[j]}))" for j in columns]
