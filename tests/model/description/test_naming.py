"""An indicator's names and units say what its figures measure."""

import pytest

from eigenindex.messages import listed, msg, quoted
from eigenindex.messages.language import Language
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.schemas.definition.settings import Settings


@pytest.mark.parametrize(
    ("keys", "observed", "analysed", "unit"),
    [
        ({}, "GDP", "GDP", "bn"),
        ({"per": "people"}, "GDP / Population", "GDP / Population", "bn / thousands"),
        ({"per": "area"}, "GDP / area", "GDP / area", "bn per unit of area"),
        ({"per": "area", "transform": "log"}, "GDP / area", "ln(GDP / area)", None),
        ({"target": -2, "transform": "sqrt"}, "GDP", "√(|GDP + 2|)", "bn"),
        ({"target": [6, 7.5]}, "GDP", "|GDP − [6, 7.5]|", "bn"),
        ({"per": "area", "label": "地均GDP"}, "地均GDP (÷ area)", None, None),
        ({"per": "area", "unit": "万吨/年"}, "GDP / area", None, "万吨/年 (÷ area)"),
        (
            {"per": "people", "unit": "t per day"},
            "GDP / Population",
            None,
            "t per day (÷ thousands)",
        ),
    ],
)
def test_a_name_says_what_its_figures_measure(keys, observed, analysed, unit):
    indicators = {
        "gdp": {"label": "GDP", "unit": "bn"} | keys,
        "people": {"label": "Population", "unit": "thousands"},
    }
    names = IndicatorNames(Settings(entity="id", indicators=indicators))
    assert names.observed("gdp") == observed
    assert names.analysed("gdp") == (analysed or observed)
    assert names.unit("gdp") == (unit or "bn per unit of area")


def test_a_derived_name_is_not_that_of_another_indicator():
    indicators = {"a": {"per": "b"}, "a / b": {}, "x=y": {"categorical": True, "label": "Kind"}}
    names = IndicatorNames(Settings(entity="id", indicators=indicators))
    assert names.observed("a") != names.observed("a / b")
    assert names.analysed("x=y=big") == "Kind=big"


@pytest.mark.parametrize("label", ["HIV/AIDS deaths", "Tourists per year", "人均GDP"])
def test_a_label_and_a_unit_describe_the_sources_column(label):
    indicators = {"a": {"label": label, "unit": "t/year", "per": "people"}, "b": {}}
    names = IndicatorNames(Settings(entity="id", indicators=indicators))
    assert names.in_source("a") == label
    assert names.source_unit("a") == "t/year"


def test_a_reason_gets_labels_in_any_language():
    indicators = {"a": {"label": "产值", "per": "b"}, "b": {"label": "人口"}, "c": {}}
    names = IndicatorNames(Settings(entity="id", indicators=indicators))
    missing = msg("excluded.missing", names=listed(["a / b", "b", "c"]))
    reason = names.in_message(msg("excluded.under_half", missing=missing))
    assert reason.endswith("missing 产值 / 人口, 人口 and c")
    assert Language("zh").word(reason).endswith("产值 / 人口、人口、c")

    # A limit applies to the column, and a gate looks at the ratio.
    assert "'产值' is" in names.in_message(msg("invalid.withheld", name="a", fault="is too low"))
    gate = msg("gate.rejected_values", names=quoted(["a", "c"]), when="", run=2)
    assert "'产值 / 人口' and 'c'" in names.in_message(gate)
    assert names.in_message("missing a") == "missing a"
