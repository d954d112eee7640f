"""A row is left out on evidence, asked about on suspicion, and otherwise ranked."""

from pathlib import Path

import numpy as np
import pytest

from tests.importing.advice import advised
from tests.importing.publishers import PLACES, VALUES, text

CASES = Path(__file__).parents[2] / "cases"
HEADER = ["place", "a", "b", "c"]
RATES = VALUES[:, :, 0]
ROWS = [[place, *rates] for place, rates in zip(PLACES, RATES, strict=True)]


def names(drafted):
    return drafted.rows.to_series().to_list()


@pytest.mark.parametrize(
    ("file", "ranked", "first", "last"),
    [
        ("nested_totals_us.csv", 13, "Alabama", "Puerto Rico"),
        ("all_causes.csv", 8, "K1 Fires", "K8 Spills"),
        ("sunan_sums.csv", 13, "南京", "宿迁"),
        ("georgia_first.csv", 17, "Georgia", "Vermont"),
    ],
)
def test_evidence_needs_no_question(draft, file, ranked, first, last):
    found = names(draft(CASES / file))
    assert (len(found), found[0], found[-1]) == (ranked, first, last)


def test_averages_of_groups_are_asked_about_and_either_answer_works(draft, question):
    file = CASES / "mezzogiorno_rates.csv"
    drop, keep = advised(question(file))
    assert drop[1::2] == ["Nord", "Centro", "Mezzogiorno", "Italia"]
    assert not list(Path().glob("x.*"))
    assert names(draft(file, *drop))[16:] == ["Sardegna"]
    assert len(names(draft(file, *keep))) == 21
    assert "--drop 'Italia'. To rank it" in question(file, *drop[:4], *keep[4:6])


def first_row(name, shift):
    return text([HEADER, [name, *(RATES.mean(axis=0) + shift).round(1)], *ROWS])


@pytest.mark.parametrize(
    ("name", "shift"), [("POLSKA", 2), ("Türkiye-TR", 2), ("00 Riket", 2), ("江苏", 2), ("Kraj", 0)]
)
def test_a_row_that_resembles_the_whole_is_asked_about(question, name, shift):
    assert advised(question(first_row(name, shift))) == [["--drop", name], ["--keep", name]]


@pytest.mark.parametrize(
    ("name", "shift"), [("Kraj", 2), ("Singapore", 2), ("Island", 2), ("All Saints", 15)]
)
def test_one_weak_sign_is_no_suspicion(draft, name, shift):
    assert names(draft(first_row(name, shift))) == [name, *PLACES]


@pytest.mark.parametrize("name", ["Unweighted mean", "EFTA:European Free Trade Association"])
def test_a_name_that_can_only_be_a_total_is_evidence(draft, name):
    assert names(draft(first_row(name, 9))) == PLACES


@pytest.mark.parametrize(
    "heads",
    [("UPLANDS", "MIDLANDS", "COAST"), ("Norte", "Centro", "Sul"), ("A all", "B all", "C all")],
)
def test_rows_that_are_set_apart_above_their_parts_are_asked_about(question, heads):
    rows = []
    for number, head in enumerate(heads):
        parts = slice(3 * number, 3 * number + 3)
        rows += [[head, *RATES[parts].mean(axis=0).round()], *ROWS[parts]]
    assert advised(question(text([HEADER, *rows])))[0][1::2] == list(heads)


def regions_of_rates(names):
    """Four regions of six districts, and each region's mean weighted by population."""
    generator = np.random.default_rng(0)
    levels = generator.normal(50, 6, (4, 1, 1))
    districts = (levels + generator.normal(0, 4, (4, 6, 5))).round(1)
    people = generator.lognormal(0, 0.5, (4, 6, 1))
    means = ((districts * people).sum(axis=1) / people.sum(axis=1)).round(1)
    parts = [
        [[f"{PLACES[d]} {'xyzw'[r]}{d}", *districts[r, d]] for d in range(6)] for r in range(4)
    ]
    return parts, [[name, *mean] for name, mean in zip(names, means, strict=True)]


def test_averages_of_runs_are_asked_about_whatever_their_names(question):
    groups = ["Highlands", "Fens", "Weald", "Dales"]
    parts, means = regions_of_rates(groups)
    file = text([["place", *"abcde"], *(row for region in parts for row in region), *means])
    assert advised(question(file))[0][1::2] == groups


def test_groups_with_a_word_in_common_are_asked_about(question):
    groups = ["Volta Region", "Oti Region", "Ahafo Region", "Bono Region"]
    parts, means = regions_of_rates(groups)
    rows = [row for region, mean in zip(parts, means, strict=True) for row in (*region, mean)]
    assert advised(question(text([["place", *"abcde"], *rows])))[0][1::2] == groups


def test_statistics_under_a_table_are_asked_about(question):
    below = [["Top", *RATES.max(axis=0)], ["Spread", *RATES.std(axis=0, ddof=1).round(1)]]
    assert advised(question(text([HEADER, *ROWS, *below])))[0][1::2] == ["Top", "Spread"]


def test_a_pivot_tables_subtotals_do_not_hide_its_names(draft):
    rows = []
    for number, region in enumerate(["East", "North", "West"]):
        parts = slice(3 * number, 3 * number + 3)
        rows += [[region, *row] for row in ROWS[parts]]
        rows += [[f"{region} Total", "", *RATES[parts].sum(axis=0).round(1)]]
    assert draft(text([["region", *HEADER], *rows])).rows["place"].to_list() == PLACES


def test_a_row_that_is_classed_with_totals_is_asked_about(question):
    more = "Other,,,\nNorthlands,50,20,70\nDeveloping countries,51,21,71\nWorld,52,22,72\n"
    assert advised(question(text([HEADER, *ROWS]) + more))[0] == ["--drop", "Northlands"]


def test_a_code_above_others_is_asked_about_where_the_figures_do_not_fit(question):
    codes = ["01", "01001", "01002", "01003", "03", "03101", "03102", "02"]
    file = text([HEADER, *([code, *rates] for code, rates in zip(codes, RATES, strict=False))])
    assert advised(question(file))[0][1::2] == ["01", "03"]


def test_running_numbers_are_not_above_each_other(draft):
    values = np.random.default_rng(0).normal(50, 10, (120, 3)).round(1)
    rows = [[f"ST{number}", *rates] for number, rates in enumerate(values, 1)]
    assert len(names(draft(text([HEADER, *rows])))) == 120


def test_the_options_overrule_evidence_and_name_any_row(draft):
    drafted = draft(CASES / "sunan_sums.csv", "--keep", "苏南", "--drop", "南京")
    assert (names(drafted)[0], names(drafted)[-1], len(names(drafted))) == ("无锡", "苏南", 13)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--drop", "Arvn"], "no row's name. Did you mean 'Arvon'?"),
        (["--drop", "Arvon", "--keep", "Arvon"], "both --drop and --keep"),
    ],
)
def test_a_ruling_that_cannot_be_followed_is_refused(question, options, cause):
    assert cause in question(text([HEADER, *ROWS]), *options)


def test_a_subtotal_is_left_out_by_all_of_its_keys_where_one_would_take_others(draft):
    counts = np.random.default_rng(0).integers(1000, 90_000, (3, 4, 3))
    rows = []
    for state, parts in zip(["Ohio", "Iowa", "Utah"], counts, strict=True):
        counties = ["Adams", "Clark", "Ohio" if state == "Iowa" else "Lake", f"{state} City"]
        rows += [[state, state, *parts.sum(axis=0)]]
        rows += [[state, county, *part] for county, part in zip(counties, parts, strict=True)]
    found = draft(text([["state", "county", *HEADER[1:]], *rows])).rows
    assert found["a"].to_list() == counts[:, :, 0].ravel().tolist()
