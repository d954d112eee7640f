"""The SQL of the views that are not stored as they are shown.

Their parts hold a list per row, which is a tenth of the size of a row per cell.
"""

from eigenindex.schemas.tables.spec import ColumnsOf


def contributions(columns: ColumnsOf) -> str:
    """Each stored input times its weight."""
    prepared = "prepared" in columns("inputs")
    values, filled = ("prepared", "unnest(gaps)") if prepared else ("raw", "false")
    cells = (
        f"SELECT COLUMNS('^k'), unnest({values}) AS value, {filled} AS filled, "
        f"generate_subscripts({values}, 1) AS position FROM {{inputs}}"
    )
    per_period = "k_period" in columns("weights")
    same_model = " AND CAST(i.k_period AS VARCHAR) = w.k_period" if per_period else ""
    if columns("dummies"):
        cells = (
            "SELECT i.* REPLACE (w.position AS position, CASE WHEN code IS NULL THEN value WHEN "
            "isnan(value) THEN fill ELSE CAST(value = code AS DOUBLE) END AS value) "
            f"FROM ({cells}) AS i JOIN {{dummies}} AS w ON i.position = w.source{same_model}"
        )
    query = (
        "SELECT i.* EXCLUDE (position, value, filled), w.indicator, i.value, i.filled, "
        f"w.weight * (i.value - w.center) / w.scale AS contribution FROM ({cells}) AS i "
        f"JOIN {{weights}} AS w ON i.position = w.position{same_model}"
    )
    if "constant" in columns("inputs"):
        query += (
            " UNION ALL SELECT COLUMNS('^k'), '(constant)', NULL, false, constant FROM {inputs}"
        )
    return query


def pillar_scores(columns: ColumnsOf) -> str:
    """Each pillar's scores, ranked within their period."""
    within = "k_period, pillar" if "k_period" in columns("pillar_lists") else "pillar"
    return (
        f"SELECT COLUMNS('^k'), pillar, score, rank() OVER (PARTITION BY {within} "
        "ORDER BY score DESC) AS rank FROM (SELECT COLUMNS('^k'), "
        "unnest(scores) AS score, generate_subscripts(scores, 1) AS position FROM {pillar_lists}) "
        "JOIN {pillar_names} USING (position)"
    )


def change_parts(columns: ColumnsOf) -> str:
    """Each step beside the name of its indicator. Under one model, the inputs give the steps."""
    if columns("period_pairs"):
        values = "prepared" if "prepared" in columns("inputs") else "raw"
        keys = [name for name in columns("inputs") if name.startswith("k")]
        same = "".join(f" AND b.{key} = a.{key}" for key in keys[:-1])
        return (
            "SELECT COLUMNS('^k'), weight * (later - earlier) / scale AS score_change, indicator "
            f"FROM (SELECT a.{', a.'.join(keys)}, unnest(a.{values}) AS later, "
            f"unnest(b.{values}) AS earlier, generate_subscripts(a.{values}, 1) AS position "
            "FROM {inputs} AS a JOIN {period_pairs} ON CAST(a.k_period AS VARCHAR) = period "
            f"JOIN {{inputs}} AS b ON CAST(b.k_period AS VARCHAR) = previous{same}) "
            "JOIN {weights} USING (position)"
        )
    return (
        "SELECT * EXCLUDE (position) FROM (SELECT * EXCLUDE (parts), unnest(parts) AS "
        "score_change, generate_subscripts(parts, 1) AS position FROM {steps}) "
        "JOIN {sources} USING (position)"
    )
