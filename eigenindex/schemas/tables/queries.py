"""The SQL of the views that are not stored as they are shown.

These views have a row for each cell, but their tables hold a list for each row, which is a tenth
of the size. Each function is told which columns the run's tables have, and gives SQL that names
those tables in braces. In that SQL, `i` is a row of `inputs` and `w` one of `weights`. Every key
begins with ``k``, so ``COLUMNS('^k')`` is all of them.
"""

from eigenindex.schemas.tables.spec import ColumnsOf


def contributions(columns: ColumnsOf) -> str:
    """Each indicator's part of each score. There is no view if the score is no sum of parts."""
    stored = columns("inputs")
    if "indivisible" in stored:
        return ""
    # The parts of a linear score follow from the weights, and only the others are stored.
    stored_part = "NULL"
    contribution = "w.weight * (i.value - w.center) / w.scale"
    for name in ("parts", "log_parts"):
        if name in stored:
            stored_part = f"unnest({name})"
            contribution = "i.part"
    select = [_keys(columns), "w.indicator", "i.value", "i.filled"]
    select.append(f"{contribution} AS contribution")
    if "log_parts" in stored:
        select.append("true AS of_logarithm")
    query = f"SELECT {', '.join(select)} FROM {_cells_with_weights(columns, stored_part)}"
    if "constant" in stored:
        query += (
            " UNION ALL SELECT COLUMNS('^k'), '(constant)', NULL, false, constant FROM {inputs} "
            "WHERE constant IS NOT NULL"
        )
    return query


def obstacles(columns: ColumnsOf) -> str:
    """Each indicator's obstacle degree: its share of what keeps a row from the best score.

    An obstacle's size is the indicator's weight share times its distance from the best value. That
    distance runs from 0 at the best to 1 at the worst. A row's sizes are then divided by their sum.

    Each model's indicators are gathered into a list of terms `t`, so that a row's sum is taken
    over a list. A window over its cells takes ten times as long.
    """
    values = _prepared_values(columns)
    model_keys = _model_keys(columns)
    using = f"USING ({', '.join([*model_keys, 'position'])})"
    tables = f"{{weights}} AS w JOIN {{ranges}} AS r {using}"
    fields = ["position", "weight_share", "best", "worst"]
    value = f"i.{values}[t.position]"
    if columns("dummies"):
        tables += f" JOIN {{dummies}} AS d {using}"
        fields += ["source", "code", "fill"]
        value = _dummy_value(f"i.{values}[t.source]", "t")

    lists = [
        "list(indicator ORDER BY position) AS names",
        f"list(struct_pack({', '.join(fields)}) ORDER BY position) AS terms",
    ]
    models = f"SELECT {', '.join(model_keys + lists)} FROM {tables} GROUP BY ALL"
    from_best = f"(t.best - {value}) / nullif(t.best - t.worst, 0)"
    distance = f"abs(least(greatest({from_best}, 0), 1))"  # `abs` turns -0.0 into 0.0
    sizes = (
        f"SELECT {_keys(columns)}, names, "
        f"list_transform(terms, lambda t: t.weight_share * {distance}) AS sizes "
        f"FROM {{inputs}} AS i JOIN ({models}) AS m ON true{_and_same_model(columns, 'm')}"
    )
    with_totals = f"SELECT *, nullif(list_sum(sizes), 0) AS total FROM ({sizes})"
    return (
        "SELECT * EXCLUDE (names, sizes, total), unnest(names) AS indicator, "
        f"unnest(sizes) / total AS obstacle FROM ({with_totals})"
    )


def pillar_scores_query(columns: ColumnsOf) -> str:
    """Each pillar's scores, ranked within their segment and period."""
    groups = [key for key in ("k_by", "k_period") if key in columns("pillar_lists")]
    rank = f"rank() OVER (PARTITION BY {', '.join([*groups, 'pillar'])} ORDER BY score DESC)"
    cells = (
        "SELECT COLUMNS('^k'), unnest(scores) AS score, "
        "generate_subscripts(scores, 1) AS position FROM {pillar_lists}"
    )
    return (
        f"SELECT COLUMNS('^k'), pillar, score, {rank} AS rank, level, parent "
        f"FROM ({cells}) JOIN {{pillar_names}} {_using_position(columns)}"
    )


def change_parts(columns: ColumnsOf) -> str:
    """Each indicator's part of a row's change of score, beside the indicator's name."""
    if columns("period_pairs"):
        return _change_parts_from_inputs(columns)
    cells = (
        "SELECT * EXCLUDE (parts), unnest(parts) AS score_change, "
        "generate_subscripts(parts, 1) AS position FROM {steps}"
    )
    return f"SELECT * EXCLUDE (position) FROM ({cells}) JOIN {{sources}} {_using_position(columns)}"


def _change_parts_from_inputs(columns: ColumnsOf) -> str:
    """Under one linear model, a part is the weight times the value after, `a`, less before, `b`."""
    values = _prepared_values(columns)
    keys = [name for name in columns("inputs") if name.startswith("k")]
    same_entity = "".join(f" AND b.{key} = a.{key}" for key in keys if key != "k_period")
    same_segment = " AND a.k_by = p.k_by" if "k_by" in keys else ""
    cells = (
        f"SELECT a.{', a.'.join(keys)}, unnest(a.{values}) AS later, "
        f"unnest(b.{values}) AS earlier, generate_subscripts(a.{values}, 1) AS position "
        "FROM {inputs} AS a "
        f"JOIN {{period_pairs}} AS p ON CAST(a.k_period AS VARCHAR) = period{same_segment} "
        f"JOIN {{inputs}} AS b ON CAST(b.k_period AS VARCHAR) = previous{same_entity}"
    )
    return (
        "SELECT COLUMNS('^k'), weight * (later - earlier) / scale AS score_change, indicator "
        f"FROM ({cells}) JOIN {{weights}} {_using_position(columns)}"
    )


def _prepared_values(columns: ColumnsOf) -> str:
    """The list of `inputs` that has the prepared values. It is `raw` if nothing is prepared."""
    if "prepared" in columns("inputs"):
        return "prepared"
    return "raw"


def _cells_with_weights(columns: ColumnsOf, stored_part: str) -> str:
    """Each prepared value as `i`, with any stored part, beside its weight as `w`."""
    values = _prepared_values(columns)
    filled = "unnest(gaps)" if values == "prepared" else "false"
    same_model = _and_same_model(columns, "w")
    cells = (
        f"SELECT COLUMNS('^k'), unnest({values}) AS value, {filled} AS filled, "
        f"{stored_part} AS part, generate_subscripts({values}, 1) AS position FROM {{inputs}}"
    )
    if columns("dummies"):
        # A category's cell becomes a cell for each of its dummies. Here `w` is a row of `dummies`.
        cells = (
            f"SELECT i.* REPLACE (w.position AS position, {_dummy_value('value', 'w')} AS value) "
            f"FROM ({cells}) AS i JOIN {{dummies}} AS w ON i.position = w.source{same_model}"
        )
    return f"({cells}) AS i JOIN {{weights}} AS w ON i.position = w.position{same_model}"


def _dummy_value(value: str, dummy: str) -> str:
    """The prepared value that a row of `dummies` makes of a stored one."""
    return (
        f"CASE WHEN {dummy}.code IS NULL THEN {value} WHEN isnan({value}) THEN {dummy}.fill "
        f"ELSE CAST({value} = {dummy}.code AS DOUBLE) END"
    )


def _model_keys(columns: ColumnsOf) -> list[str]:
    """The keys that tell the run's models apart."""
    return [key for key in ("k_by", "k_period") if key in columns("weights")]


def _and_same_model(columns: ColumnsOf, table: str) -> str:
    """The further conditions that a table's row is of the model that scores `i`."""
    conditions = [f" AND CAST(i.{key} AS VARCHAR) = {table}.{key}" for key in _model_keys(columns)]
    return "".join(conditions)


def _using_position(columns: ColumnsOf) -> str:
    if "k_by" in columns("weights"):
        return "USING (k_by, position)"
    return "USING (position)"


def _keys(columns: ColumnsOf) -> str:
    return ", ".join(f"i.{name}" for name in columns("inputs") if name.startswith("k")) or "NULL"
