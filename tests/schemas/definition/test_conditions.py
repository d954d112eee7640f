"""A check is one deterministic condition on a row, and anything else is refused unread."""

import duckdb
import pytest

from eigenindex.errors import InputError
from eigenindex.schemas.definition.conditions import parse_condition
from eigenindex.schemas.definition.loading import validated
from eigenindex.schemas.definition.settings import Settings

ROWS = """(VALUES (1.5, 2, 'é''x', DATE '2020-03-01'), (3, 2, 'b', DATE '2021-01-01'),
    (NULL, 0, NULL, NULL)) AS t(a, "b ""c", s, d)"""


@pytest.mark.parametrize(
    "text",
    [
        'a <= "b ""c" -- a comment',
        'a - ("b ""c" - 1) * -1 BETWEEN 1e0 AND 2.75;',
        "s = 'é''x' OR s ILIKE 'A%' OR s SIMILAR TO '[a-c]'",
        "s NOT IN ('a', 's') AND NOT a > 2",
        "CASE s WHEN 'b' THEN a > 5 ELSE a IS NOT NULL END",
        "nullif(a, 3) IS DISTINCT FROM if(a > 2, NULL, coalesce(a, 0))",
        "year(d) = 2020 AND d + INTERVAL 1 MONTH > DATE '2020-03-15'",
        "extract(month FROM d) = 3 AND trim(s) <> '' AND s[1:1] = 'é'",
        "list_sum([a, 1]) > 3 AND a::DECIMAL(4, 1) % 2 = 1",
        "s COLLATE NOCASE = 'B'",
    ],
)
def test_a_condition_means_what_it_meant_as_written(text):
    condition = parse_condition(text)
    names = ['"' + name.replace('"', '""') + '"' for name in condition.columns]
    rewritten = duckdb.sql(f"SELECT {condition.sql(names)} FROM {ROWS}").fetchall()
    assert rewritten == duckdb.sql(f"SELECT {text.rstrip(';')}\nFROM {ROWS}").fetchall()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a <", "cannot read it"),
        ("a > 0) OR (b > 0", "cannot read it"),
        ("a > 0; SELECT 1", "one condition"),
        ("a > 0; COPY t TO 'out.csv'", "one condition"),
        ("a > 0 FROM read_csv('in.csv')", "one condition"),
        ("a > 0 WHERE b", "one condition"),
        ("a > 0 UNION SELECT true", "one condition"),
        ("DISTINCT a > 0", "one condition"),
        ("a > 0, b > 0", "one condition"),
        ("a < total people", "double quotes"),
        ("'a <= b'", "no column"),
        ("a IN (SELECT x FROM read_csv('in.csv'))", "subquery"),
        ("a < sum(a) OVER ()", "window"),
        ("COLUMNS(*) > 0", "star"),
        ("a > $1", "parameter"),
        ("#1 > a", "named columns"),
        ("t.a > 0", "'t.a' has a dot"),
        ("a < avg(a)", "`avg`"),
        ("a < geomean(a)", "`geomean`"),
        ("unnest([a]) > 0", "`unnest`"),
        ("read_text('in.csv') = a", "`read_text`"),
        ("getenv('HOME') = a", "`getenv`"),
        ("current_setting('threads') = a", "`current_setting`"),
        ("json_serialize_plan('SELECT 1') = a", "`json_serialize_plan`"),
        ("a > random()", "`random`"),
        ("a < now()", "`now`"),
        ("a < ago(INTERVAL 1 DAY)", "`ago`"),
        ("age(a) > INTERVAL 1 DAY", "`age`"),
        ("pg_sleep(a) IS NULL", "`pg_sleep`"),
        pytest.param(" + ".join("a" * 600) + " > 0", "too deeply", id="a long sum"),
        ("own.abs(a) > 0", "`own.abs`"),
    ],
)
def test_anything_else_is_refused_by_the_name_of_the_check(text, words):
    with pytest.raises(InputError) as raised:
        validated(Settings, {"entity": "id", "indicators": ["a", "b"], "checks": {"rule": text}})
    assert "`checks.rule`" in str(raised.value)
    assert words in str(raised.value)


@pytest.mark.parametrize("operator", ["<==", "=<", "==="])
def test_a_mistyped_operator_is_called_one(operator):
    with pytest.raises(ValueError, match=f"`{operator}` is not an operator"):
        parse_condition(f"a {operator} b")
