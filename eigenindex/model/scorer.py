"""A fitted model as one SQL query, which scores new rows in plain DuckDB."""

import math
from collections.abc import Mapping

from eigenindex.database import sql
from eigenindex.database.columns import Column, category, without_codes
from eigenindex.database.sql import number
from eigenindex.model.fitted import FittedIndex, Model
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
    shaped = [
        f"{_shaped(model, source, level, f'r{origin}')} AS x{j}"
        for j, ((source, level), origin) in enumerate(
            zip(preparation.columns, preparation.origin, strict=True)
        )
    ]
    stages = [
        f"SELECT new_rows AS new_row, {', '.join(read)} FROM new_rows WHERE {where}",
        f"SELECT new_row, list_sum([{gaps}]) <= {allowed}{known} AS rankable, "
        f"{', '.join(shaped)} FROM",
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
    stages.append(f"SELECT new_row, CASE WHEN rankable THEN {score} END AS score FROM")
    grade = ""
    if model.cuts is not None:
        cuts = zip([*model.cuts[::-1], -math.inf], grades, strict=True)
        cases = " ".join(
            f"WHEN eigenindex_score >= {number(cut)} THEN {sql.text(name)}" for cut, name in cuts
        )
        grade = f", CASE {cases} END AS grade"
    stages.append("SELECT unnest(new_row), score AS eigenindex_score FROM")
    stages.append(f"SELECT {_own_columns(grades)}, eigenindex_score AS score{grade} FROM")
    stages[1:] = [f"{stage} stage{n}" for n, stage in enumerate(stages[1:])]
    named = ",\n".join(f"stage{n} AS ({stage})" for n, stage in enumerate(stages[:-1]))
    return f"WITH {named}\n{stages[-1]}"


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
    v, mean, sd = model.vectors, model.mean, model.sd

    def product(name: str, coefficients: list[float]) -> str:
        return f"list_dot_product({name}, [{', '.join(map(number, coefficients))}])"

    if not rank:
        return [], [f"coalesce(x{j}, {number(mean[j])})" for j in columns]
    gaps = ", ".join(f"(x{j} IS NULL)::DOUBLE" for j in columns)
    z = ", ".join(f"coalesce((x{j} - {number(mean[j])}) / {number(sd[j])}, 0)" for j in columns)
    system = [f"{product('z', list(v[:, a]))} AS b{a}" for a in rank] + [
        f"{number((a == c) / model.shrinkage[a])} - {product('gaps', list(v[:, a] * v[:, c]))} "
        f"AS a{a}_{c}"
        for a in rank
        for c in rank
    ]
    stages = [
        f"SELECT *, [{gaps}] AS gaps, [{z}] AS z FROM",
        f"SELECT * EXCLUDE (gaps, z), {', '.join(system)} FROM",
    ]
    for pivot in rank:
        cells = [("b{}", f"b{pivot}")] + [
            (f"a{{}}_{c}", f"a{pivot}_{c}") for c in rank if c > pivot
        ]
        steps = [
            f"{top} / a{pivot}_{pivot} AS {top}"
            if row == pivot
            else f"{cell.format(row)} - a{row}_{pivot} * {top} / a{pivot}_{pivot} "
            f"AS {cell.format(row)}"
            for cell, top in cells
            for row in rank
        ]
        stages.append(f"SELECT * REPLACE ({', '.join(steps)}) FROM")
    stages.append(f"SELECT *, [{', '.join(f'b{a}' for a in rank)}] AS scores FROM")
    return stages, [
        f"coalesce(x{j}, {number(mean[j])} + {product('scores', list(sd[j] * v[j]))})"
        for j in columns
    ]
