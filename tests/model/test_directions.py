"""What a run says about which way its indicators count."""

import polars as pl
import pytest

import eigenindex
from tests.support import factor_data


def emissions():
    return factor_data().with_columns(co2=pl.col("d"), forest=-pl.col("e")).drop("d", "e")


def test_the_summary_and_the_report_say_how_free_indicators_count(project):
    indicators = {"a": "higher", "b": "higher", "co2": "free", "forest": "free"}
    said = "more co2 raises the score; more forest lowers the score"
    assert said in project.index(emissions(), indicators=indicators).run().out
    for lang, words in (("en", said), ("zh", "co2 越大，得分越高；forest 越大，得分越低")):
        project.command("report", "--out", page := project.folder / f"{lang}.html", "--lang", lang)
        assert words in page.read_text(encoding="utf-8").partition('id="cautions"')[2]


def test_the_direction_error_offers_free_last_with_its_consequence(project):
    indicators = {"a": "higher", "b": "higher", "c": "higher", "co2": "lower", "forest": "higher"}
    message = project.index(emissions(), indicators=indicators).refused()
    assert message.index("squared_loadings") < message.index("drop") < message.index("`free`")
    assert "more co2 raises the score and more forest lowers the score" in message
    assert "pillar" not in message

    project.define(pillars={"trade": ["a", "b"], "links": ["c"], "green": ["co2", "forest"]})
    assert "The whole pillar 'green' opposes the rest" in project.refused()
    for way_out in (
        {"method": "squared_loadings"},
        {"method": None, "pillar_weights": {"trade": 1, "links": 1, "green": 1}},
    ):
        project.define(**way_out).run()
        assert project.value("SELECT weight FROM x_weights WHERE indicator = 'co2'") < 0


@pytest.mark.parametrize(("direction", "counted"), [("free", 2), ("higher", 7)])
def test_methods_that_borrow_a_sign_are_not_counted(project, direction, counted):
    indicators = {"a": "higher", "b": "higher", "c": direction}
    project.index(factor_data(20), indicators=indicators, components=2, sensitivity=True)
    out = project.run().out
    assert f"of {counted} other methods" in out
    assert project.value("SELECT count(*) FROM x_methods WHERE borrows_signs") == 4 * (counted == 2)


def test_a_weak_first_component_is_in_the_summary(project):
    frame = factor_data(200, 12, factors=14)
    out = project.index(frame, indicators=dict.fromkeys(frame.columns[1:], "free")).run().out
    share = project.value("SELECT share FROM x_components WHERE component = 1")
    assert f"holds only {share:.1%} of the indicators' variance" in out
    assert "holds only" not in project.index(factor_data(), name="y").run().out


def test_python_refuses_an_unset_direction():
    with pytest.raises(eigenindex.InputError, match="No direction is set for 'a'"):
        eigenindex.fit(factor_data(), entity="id", indicators={"a": "unset", "b": "higher"})
