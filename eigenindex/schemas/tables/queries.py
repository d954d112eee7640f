"""The SQL of the views that are not stored as they are shown.

Their parts hold a list per row, which is a tenth of the size of a row per cell.
"""

from eigenindex.schemas.tables.spec import ColumnsOf


def _values(columns: ColumnsOf) -> str:
    """The list of `inputs` that has the prepared values."""
    return "prepared" if "prepared" in columns("inputs") else "raw"


def _cells(columns: ColumnsOf, parts: str = "NULL") -> str:
    """Each prepared value as `i`, with any stored part, beside its weight as `w`."""
    values = _values(columns)
    filled = "unnest(gaps)" if values == "prepared" else "false"
    cells = (
        f"SELECT COLUMNS('^k'), unnest({values}) AS value, {filled} AS filled, {parts} AS part, "
        f"generate_subscripts({values}, 1) AS position FROM {{inputs}}"
    )
    if columns("dummies"):
        cells = (
            f"SELECT i.* REPLACE (w.position AS position, {_dummy('value', 'w')} AS value) "
            f"FROM ({cells}) AS i JOIN {{dummies}} AS w ON i.position = w.source{_of(columns, 'w')}"
        )
    return f"({cells}) AS i JOIN {{weights}} AS w ON i.position = w.position{_of(columns, 'w')}"


def _dummy(value: str, row: str) -> str:
    """The prepared value that a row of `dummies` makes of a stored one."""
    return (
        f"CASE WHEN {row}.code IS NULL THEN {value} WHEN isnan({value}) THEN {row}.fill "
        f"ELSE CAST({value} = {row}.code AS DOUBLE) END"
    )


def _of_model(columns: ColumnsOf) -> list[str]:
    return [key for key in ("k_by", "k_period") if key in columns("weights")]


def _of(columns: ColumnsOf, table: str) -> str:
    """The condition that a table's row is of the model that scores `i`."""
    return "".join(f" AND CAST(i.{key} AS VARCHAR) = {table}.{key}" for key in _of_model(columns))


def _using(columns: ColumnsOf) -> str:
    return "USING (k_by, position)" if "k_by" in columns("weights") else "USING (position)"


def _keys(columns: ColumnsOf) -> str:
    return ", ".join(f"i.{name}" for name in columns("inputs") if name.startswith("k")) or "NULL"


def contributions(columns: ColumnsOf) -> str:
    """Each stored input times its weight, unless its part is stored too."""
    if "indivisible" in (stored := columns("inputs")):
        return ""
    parts = next((f"unnest({name})" for name in ("parts", "log_parts") if name in stored), "NULL")
    value = "w.weight * (i.value - w.center) / w.scale" if parts == "NULL" else "i.part"
    query = (
        f"SELECT {_keys(columns)}, w.indicator, i.value, i.filled, {value} AS contribution"
        f"{', true AS of_logarithm' if 'log_parts' in stored else ''} FROM {_cells(columns, parts)}"
    )
    if "constant" in stored:
        query += (
            " UNION ALL SELECT COLUMNS('^k'), '(constant)', NULL, false, constant FROM {inputs} "
            "WHERE constant IS NOT NULL"
        )
    return query


def obstacles(columns: ColumnsOf) -> str:
    """Each weight share times how far its value is from the best, as a share of the row's sum."""
    values, model = _values(columns), _of_model(columns)
    fields, value = ["position", "weight_share", "best", "worst"], f"i.{values}[t.position]"
    using = f"USING ({', '.join([*model, 'position'])})"
    tables = f"{{weights}} AS w JOIN {{ranges}} AS r {using}"
    if columns("dummies"):
        tables += f" JOIN {{dummies}} AS d {using}"
        fields, value = [*fields, "source", "code", "fill"], _dummy(f"i.{values}[t.source]", "t")
    lists = ["list(indicator ORDER BY position) AS names"]
    lists += [f"list(struct_pack({', '.join(fields)}) ORDER BY position) AS terms"]
    size = f"abs(least(greatest((t.best - {value}) / nullif(t.best - t.worst, 0), 0), 1))"
    # A row's sum is taken over a list. A window over its cells takes ten times as long.
    return (
        "SELECT * EXCLUDE (names, sizes, total), unnest(names) AS indicator, "
        "unnest(sizes) / total AS obstacle FROM ("
        "SELECT *, nullif(list_sum(sizes), 0) AS total FROM ("
        f"SELECT {_keys(columns)}, names, list_transform(terms, lambda t: t.weight_share * {size}) "
        f"AS sizes FROM {{inputs}} AS i JOIN (SELECT {', '.join(model + lists)} FROM {tables} "
        f"GROUP BY ALL) AS m ON true{_of(columns, 'm')}))"
    )


def pillar_scores(columns: ColumnsOf) -> str:
    """Each pillar's scores, ranked within their period."""
    within = ", ".join(
        [*(key for key in ("k_by", "k_period") if key in columns("pillar_lists")), "pillar"]
    )
    # Format 1 had one level.
    place = (
        "level, parent"
        if "level" in columns("pillar_names")
        else "1 AS level, NULL::VARCHAR AS parent"
    )
    return (
        f"SELECT COLUMNS('^k'), pillar, score, rank() OVER (PARTITION BY {within} "
        f"ORDER BY score DESC) AS rank, {place} FROM (SELECT COLUMNS('^k'), "
        "unnest(scores) AS score, generate_subscripts(scores, 1) AS position FROM {pillar_lists}) "
        f"JOIN {{pillar_names}} {_using(columns)}"
    )


def change_parts(columns: ColumnsOf) -> str:
    """Each step beside the name of its indicator. Under one model, the inputs give the steps."""
    if columns("period_pairs"):
        values = _values(columns)
        keys = [name for name in columns("inputs") if name.startswith("k")]
        same = "".join(f" AND b.{key} = a.{key}" for key in keys[:-1])
        return (
            "SELECT COLUMNS('^k'), weight * (later - earlier) / scale AS score_change, indicator "
            f"FROM (SELECT a.{', a.'.join(keys)}, unnest(a.{values}) AS later, "
            f"unnest(b.{values}) AS earlier, generate_subscripts(a.{values}, 1) AS position "
            "FROM {inputs} AS a JOIN {period_pairs} AS p ON CAST(a.k_period AS VARCHAR) = period"
            f"{' AND a.k_by = p.k_by' if 'k_by' in keys else ''} "
            f"JOIN {{inputs}} AS b ON CAST(b.k_period AS VARCHAR) = previous{same}) "
            f"JOIN {{weights}} {_using(columns)}"
        )
    return (
        "SELECT * EXCLUDE (position) FROM (SELECT * EXCLUDE (parts), unnest(parts) AS "
        "score_change, generate_subscripts(parts, 1) AS position FROM {steps}) "
        f"JOIN {{sources}} {_using(columns)}"
    )
