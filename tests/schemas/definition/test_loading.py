"""Reading a definition's file: what it means, and how its mistakes and conflicts are worded."""

import pytest

from eigenindex.errors import InputError
from eigenindex.schemas.definition.loading import load_definition

HEAD = "name: x\nsource: {database: a.duckdb, table: t}\nentity: id\n"
PLAIN = HEAD + "indicators: [a, b]\n"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "x.yaml").write_bytes(text.encode(encoding))
    return load_definition(tmp_path / "x.yaml")


def test_unknown_repeated_and_bad_keys_are_listed_together(tmp_path):
    text = HEAD + "indicators:\n  a: lowr\n  b: {mn: 1}\n  c: free\n  c: free\nmetod: x\n"
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert len(caught.value.problems) == 4
    for expected in ("lines 7 and 8", "mean 'lower'", "mean 'min'", "mean 'method'"):
        assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "needs `name`"),
        (HEAD + "indicators: [*, b]", "Line 4 is not valid YAML"),
        (HEAD + "indicators: [a, a]", "more than once"),
        (HEAD + "indicators:\n  a:\n  b:\n", "`indicators.a` has no value"),
        (HEAD + "indicators: [id, b]", "used twice"),
        (HEAD + "indicators: {a: {target: 1, direction: lower}, b: free}", "remove `direction`"),
        (HEAD + "indicators: {a: {categorical: true, min: 1}, b: free}", "no `min`"),
        (HEAD + "indicators: {a: {importance: 0}, b: free}", "greater than 0"),
        (HEAD + "indicators: {a: free, b: higher}\nmethod: squared_loadings", "every direction"),
        (PLAIN + "components: 1.5", "not a share"),
        (PLAIN + "rotation: varimax", "no first component"),
        (PLAIN + "method: squared_loadings\nrotation: none", "rotates by varimax"),
        (PLAIN + "method: squared_loadings\ncomponent_scores: raw", "unit scores"),
        (PLAIN + "method: squared_loadings\nmatrix: covariance", "needs `matrix: correlation`"),
        (PLAIN + "fit: per_period", "Add `period`"),
        (PLAIN + "missing: carry_forward", "needs a `period`"),
        (PLAIN + "max_age: 2", "goes with"),
        (PLAIN + "period: y\nfit: per_period\nfrozen: true", "no model for a new period"),
        (PLAIN + "orient: {2: c}", "not an indicator"),
        (PLAIN + "schedule: {cron: every day}", "not a cron expression"),
        (PLAIN + "schedule: {cron: 0 1 * * *, timezone: Peking}", "not a time zone"),
        (
            PLAIN.replace("table: t", "table: t, holds: correlation") + "missing: mean",
            "no rows for",
        ),
        (PLAIN + "x: &x [*x]", "nests or repeats"),
    ],
)
def test_refusals(tmp_path, text, expected):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert expected in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_stay_text_and_paths_start_at_the_file(tmp_path, encoding):
    definition = load(tmp_path, HEAD + "indicators: [2020, no, 1.50, 收入]\r\n", encoding)
    assert list(definition.indicators) == ["2020", "no", "1.50", "收入"]
    assert definition.source.database == tmp_path / "a.duckdb"
    assert definition.results == tmp_path / "x_results.duckdb"
    assert definition.written()["source"]["database"] == "a.duckdb"


def test_a_legacy_encoding_is_named_as_the_cause(tmp_path):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load(tmp_path, HEAD + "indicators: [收入, 支出]", "gbk")


def test_a_count_of_one_is_not_a_share_of_one(tmp_path):
    count, share = (load(tmp_path, PLAIN + f"components: {value}") for value in ("1", "1.0"))
    assert count.recipe() != share.recipe()
    assert count.digest() != share.digest()


@pytest.mark.parametrize(
    "path", [r"D:\temp\regions.duckdb", r"C:\Users\ann\regions.duckdb", r"D:\data\regions.duckdb"]
)
def test_backslashes_in_double_quotes_are_refused_with_the_way_out(tmp_path, path):
    file = tmp_path / "x.yaml"
    text = "name: x\nsource: {{database: {0}{1}{0}, table: t}}\nentity: id\nindicators: [a, b]\n"
    file.write_text(text.format('"', path))
    with pytest.raises(InputError, match="write a Windows path in single quotes"):
        load_definition(file)
    file.write_text(text.format("'", path))
    assert str(load_definition(file).source.database).endswith(path)
