"""`output_schema` accepts each view as users read it, and refuses one that has been spoilt."""

import pandera.polars as pa
import polars as pl
import pytest

import eigenindex
from eigenindex.errors import InputError
from eigenindex.schemas import output_schema
from eigenindex.schemas.definition.loading import load_definition
from eigenindex.schemas.tables import VIEWS
from tests.support import factor_data


def panel():
    years = [factor_data(40, 3, seed=year).with_columns(year=year) for year in (2020, 2021)]
    return pl.concat(years).with_columns(zone=pl.col("id") % 2, size=pl.col("id") % 3)


@pytest.mark.parametrize("by", [None, "zone"])
def test_every_view_of_a_run_passes(project, by):
    keys = {"period": "year", "by": by, "fit": "per_period", "accumulate": True, "gates": "off"}
    keys |= {"grades": {"quantiles": 3}, "rollup": {"by": "size"}}
    # This key is named like a column of the notices.
    project.index(panel().rename({"year": "level"}), **keys | {"period": "level"}).run("--start")
    settings = load_definition(project.definition)
    present = project.column("SELECT view_name[3:] FROM duckdb_views() WHERE view_name LIKE 'x_%'")
    views = VIEWS.keys() & set(present)
    assert {"scores", "changes", "ledger", "weights", "rollup", "notices"} <= views
    for view in views:
        rows = project.sql(f"FROM x_{view}")
        assert output_schema(view, settings).validate(rows).columns == rows.columns
        output_schema(view).validate(rows)


def test_the_frames_of_an_index_pass_until_they_are_spoilt():
    index = eigenindex.fit(panel(), entity="id", period="year", indicators=["a", "b", "c"])
    schema = output_schema("scores", index.settings)
    ranking = index.rank(panel())
    schema.validate(ranking)
    output_schema("weights", index.settings).validate(index.table("weights"))
    for spoilt in [
        ranking.with_columns(rank=0),
        ranking.with_columns(pl.col("rank") + 0.5),
        ranking.with_columns(score=float("nan")),
        ranking.with_columns(pc1=pl.lit("x")),
        ranking.drop("percentile"),
        ranking.drop("year"),
        ranking.with_columns(year=2020),
    ]:
        with pytest.raises(pa.errors.SchemaError):
            schema.validate(spoilt)


def test_an_unknown_view_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"no table 'score'.*scores.*scorer"):
        output_schema("score")


def test_a_key_is_required_but_the_segment_is_not():
    schema = output_schema("scores", {"entity": "id", "indicators": ["a", "b"], "by": "zone"})
    scores = pl.DataFrame({"id": 7, "score": [0.3, 0.1], "rank": [1, 2], "percentile": 50.0})
    for frame, check in [
        (scores.drop("id"), "column_in_dataframe"),
        (scores, "multiple_fields_uniqueness"),
    ]:
        with pytest.raises(pa.errors.SchemaErrors) as raised:
            schema.validate(frame, lazy=True)
        assert set(raised.value.failure_cases["check"]) == {check}
