"""The small views of early runs are given what today's have."""

import json

import polars as pl

from eigenindex.results.upgrade.report_tables import code_of_plain_reason, upgrade_report_tables


def early_tables(rank_correlation):
    verdict = {"top": 5, "agreeing": 1, "methods": 7, "lowest": 0.7}
    return {
        "notices": pl.DataFrame({"kind": ["verdict"], "facts": [json.dumps(verdict)]}),
        "diagnostics": pl.DataFrame({"statistic": ["rank_interval_width"], "value": [9.0]}),
        "methods": pl.DataFrame({"rank_correlation": [rank_correlation]}),
    }


def test_an_early_verdict_is_of_the_latest_period_and_a_second_upgrade_changes_nothing():
    once = upgrade_report_tables(early_tables(0.7), "2020")
    assert json.loads(once["notices"]["facts"].item())["of_period"] == "2020"
    assert once["diagnostics"].rows() == [("rank_interval_width", 9), ("rank_interval_refits", 200)]
    twice = upgrade_report_tables(once, "2021")
    assert all(twice[view].equals(rows) for view, rows in once.items())


def test_comparisons_of_ranks_that_were_all_one_are_dropped():
    tables = upgrade_report_tables(early_tables(None), None)
    assert "methods" not in tables
    assert tables["notices"].is_empty()
    assert tables["diagnostics"].is_empty()


def test_a_reason_without_its_message_gets_the_code_of_its_cause():
    reasons = ["missing invalid_share", "new category of kind", "invalid: 'a' is below its `min`"]
    codes = pl.select(code_of_plain_reason(pl.lit(pl.Series(reasons)))).to_series().to_list()
    assert codes == ["excluded.missing", "excluded.new_category", "invalid.withheld"]
