"""A fitted model as one SQL query, which scores new rows in plain DuckDB."""

import math
from collections.abc import Mapping
from functools import reduce

from eigenindex.database import sql
from eigenindex.database.columns import Column, category, without_codes
from eigenindex.database.sql import number
from eigenindex.model.fitted import FittedIndex, Model
from eigenindex.pca_ops.arrays import Vector
from eigenindex.pca_ops.completion import Completion
from eigenindex.pca_ops.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.scoring import score_sql
from eigenindex.pca_ops.transforms import TRANSFORMS

MOST_INDICATORS = 500


def scorer_query(
    fitted: FittedIndex,
    columns: Mapping[str, str],
    period: str | None,
    grades: tuple[str, ...] = (),
) -> str:
    """Every row of `new_rows` with its `score`, which is NULL where a run would exclude it.

    `columns` gives each indicator as SQL, from `new_column`.
    """
    if not fitted.per_period or period is None:
        return _query(fitted.model_for(""), columns, "true", grades)
    label = sql.name(period)
    known = ", ".join(map(sql.text, fitted.models))
    queries = [
        _query(m, columns, f"{label} = {sql.text(p)}", grades) for p, m in fitted.models.items()
    ]
    queries.append(
        f"SELECT {_own_columns(grades)}, NULL{', NULL' if grades else ''} FROM new_rows "
        f"WHERE {label} IS NULL OR {label} NOT IN ({known})"
    )
    return "\nUNION ALL\n".join(f"({query})" for query in queries)


def new_column(name: str, codes: tuple[float, ...] | None) -> str:
    """SQL for a column of `new_rows`, with gaps in place of its missing codes."""
    return without_codes(f"new_rows.{sql.name(name)}", codes or ())


def _own_columns(grades: tuple[str, ...]) -> str:
    """The columns of `new_rows`, without any that the computed ones replace."""
    replaced = "'score', 'eigenindex_score'" + (", 'grade'" if grades else "")
    return f"COLUMNS(lambda name: lower(name) NOT IN ({replaced}))"


def _query(model: Model, columns: Mapping[str, str], where: str, grades: tuple[str, ...]) -> str:
    preparation, solution = model.preparation, model.solution
    read = [f"{_read(model, s, columns[s])} AS r{n}" for n, s in enumerate(preparation.sources)]
    gaps = ", ".join(f"(r{n} IS NULL)::INTEGER" for n in range(len(read)))
    allowed = len(read) // 2 if preparation.fills_gaps else 0
    known = "".join(
        f" AND coalesce(r{n} IN ({', '.join(map(sql.text, preparation.levels[source]))}), true)"
        for n, source in enumerate(preparation.sources)
        if source in preparation.levels
    )
    each = enumerate(zip(preparation.columns, preparation.origin, strict=True))
    shaped = [f"{_shaped(model, *column, f'r{n}')} AS x{j}" for j, (column, n) in each]
    stages = [
        f"new_rows AS new_row, {', '.join(read)} FROM new_rows WHERE {where}",
        f"new_row, list_sum([{gaps}]) <= {allowed}{known} AS rankable, {', '.join(shaped)}",
    ]
    values = [f"x{j}" for j in range(len(shaped))]
    if preparation.fills is not None:
        values = [f"coalesce(x{j}, {number(fill)})" for j, fill in enumerate(preparation.fills)]
    elif preparation.completion is not None:
        more, values = _completed(preparation.completion)
        stages += more
    if normalization := NORMALIZATIONS[preparation.normalization]:
        learned = zip(values, preparation.scales, strict=True)
        values = [f"({normalization.sql(x, list(map(number, own)))})" for x, own in learned]
    score = score_sql(solution, values, number)
    stages.append(f"new_row, CASE WHEN rankable THEN {score} END AS score")
    stages.append("unnest(new_row), score AS eigenindex_score")
    stages.append(f"{_own_columns(grades)}, eigenindex_score AS score")
    if model.cuts is not None:
        cuts = zip(map(number, [*model.cuts[::-1], -math.inf]), map(sql.text, grades), strict=True)
        cases = " ".join(f"WHEN eigenindex_score >= {cut} THEN {name}" for cut, name in cuts)
        stages[-1] += f", CASE {cases} END AS grade"
    return "SELECT " + reduce(lambda inner, outer: f"{outer} FROM (\nSELECT {inner})", stages)


def _read(model: Model, source: str, name: str) -> str:
    if source in model.preparation.levels:
        return category(name)
    text = Column("", "", name).as_text()
    value = f"CASE typeof({name}) WHEN 'VARCHAR' THEN {text}::DOUBLE ELSE {name}::DOUBLE END"
    fault = sql.text(f"A value of '{source}' is infinite")
    return f"CASE WHEN isinf({value}) THEN error({fault}) ELSE nullif({value}, 'nan'::DOUBLE) END"


def _shaped(model: Model, source: str, level: str | None, value: str) -> str:
    preparation, read = model.preparation, value
    if level is not None:
        return f"({value} = {sql.text(level)})::DOUBLE"
    if target := preparation.targets.get(source):
        value = f"greatest({number(target[0])} - {value}, {value} - {number(target[1])}, 0)"
    if transform := preparation.transforms.get(source):
        fault = sql.text(f"A value of '{source}' is outside the domain of {transform}")
        entry = TRANSFORMS[transform]
        allowed = f"{value} {'>=' if entry.closed else '>'} {entry.bound}"
        value = entry.sql.format(f"CASE WHEN {allowed} THEN {value} ELSE error({fault}) END")
    if cap := preparation.caps.get(source):
        value = f"least(greatest({value}, {number(cap[0])}), {number(cap[1])})"
    # least and greatest skip NULL, which would turn a gap into a value.
    return value if value == read else f"CASE WHEN {read} IS NOT NULL THEN {value} END"


def _completed(model: Completion) -> tuple[list[str], list[str]]:
    """The stages that solve each row's system by Gauss-Jordan steps, and the filled values."""
    rank, columns = range(len(model.shrinkage)), range(len(model.mean))
    v, mean, sd, signal = model.vectors, model.mean, model.sd, model.shrinkage

    def product(name: str, coefficients: Vector) -> str:
        return f"list_dot_product({name}, [{', '.join(map(number, coefficients))}])"

    if not rank:
        return [], [f"coalesce(x{j}, {number(mean[j])})" for j in columns]
    gaps = ", ".join(f"(x{j} IS NULL)::DOUBLE" for j in columns)
    z = ", ".join(f"coalesce((x{j} - {number(mean[j])}) / {number(sd[j])}, 0)" for j in columns)
    # The cells of the augmented matrix: its last column is the right-hand side.
    system = [f"{product('z', v[:, a])} AS a{a}_{len(rank)}" for a in rank] + [
        f"{number((a == c) / signal[a])} - {product('gaps', v[:, a] * v[:, c])} AS a{a}_{c}"
        for a in rank
        for c in rank
    ]
    stages = [f"*, [{gaps}] AS gaps, [{z}] AS z", f"* EXCLUDE (gaps, z), {', '.join(system)}"]
    for k in rank:
        steps = [
            ("" if a == k else f"a{a}_{c} - a{a}_{k} * ") + f"a{k}_{c} / a{k}_{k} AS a{a}_{c}"
            for c in range(k + 1, len(rank) + 1)
            for a in rank
        ]
        stages.append(f"* REPLACE ({', '.join(steps)})")
    stages.append(f"*, [{', '.join(f'a{a}_{len(rank)}' for a in rank)}] AS scores")
    fills = [f"{number(mean[j])} + {product('scores', sd[j] * v[j])}" for j in columns]
    return stages, [f"coalesce(x{j}, {fill})" for j, fill in enumerate(fills)]
