"""Rows that only resemble totals are asked about wherever they stand, and ordinary rows are not."""

import numpy as np
import polars as pl
import pytest

from eigenindex.importing.drafting.totals.entities import Entities
from eigenindex.importing.drafting.totals.evidence import find_totals
from tests.importing.drafting.regions import NAMES

TOWNS = [f"{letter}ton" for letter in "ABCDEFGHIJKLMNOPQRSTVWXYZ"]
UNSORTED = [TOWNS[row] for row in np.random.default_rng(0).permutation(len(TOWNS))]
PROVINCES = (
    "北京 天津 河北 山西 辽宁 吉林 上海 江苏 浙江 安徽 "
    "福建 江西 山东 河南 湖北 湖南 广东 广西 海南 重庆"
)


def rates(count, columns=5, seed=0):
    return np.random.default_rng(seed).normal(50, 8, (count, columns)).round(2)


def mean_of(values, seed=0):
    """A mean weighted by uneven populations."""
    weights = np.random.default_rng(seed).lognormal(0, 0.6, len(values))
    return np.average(values, axis=0, weights=weights).round(2)


def search(names, values, **others):
    """The names of the totals on evidence, and of the suspects."""
    measures = [f"x{column}" for column in range(np.shape(values)[1])]
    frame = pl.DataFrame(np.array(values, float), measures, orient="row")
    frame = frame.with_columns(pl.Series("name", names), *map(pl.Series, others, others.values()))
    findings = find_totals(Entities.from_table(frame, ["name"], None, measures))
    certain = [names[row] for row in sorted(findings.certain)]
    return certain, [names[row] for row in sorted(findings.suspected)]


def test_a_country_in_its_alphabetical_place_is_suspected():
    values = rates(25)
    names = [*TOWNS[:20], "United States", *TOWNS[20:]]
    assert search(names, np.insert(values, 20, mean_of(values), axis=0)) == ([], ["United States"])


def test_a_name_that_only_contains_a_country_is_not():
    values = rates(25)
    names = [*TOWNS[:13], "New Mexico", *TOWNS[13:]]
    assert search(names, np.insert(values, 13, values.mean(axis=0) + 2, axis=0)) == ([], [])


def test_a_weighted_mean_of_a_few_rows_is_suspected_whatever_its_name_and_place():
    values = rates(25)
    names = [*UNSORTED[:5], "Isles", *UNSORTED[5:]]
    assert search(names, np.insert(values, 5, mean_of(values[15:18]), axis=0)) == ([], ["Isles"])


def test_the_few_rows_whose_weighted_mean_is_the_total_are_suspected():
    values = rates(25)
    halves = np.array([mean_of(values[::2]), mean_of(values[1::2]) + 9])
    table = np.vstack([values, halves, mean_of(halves)])
    assert search([*UNSORTED, "Old", "New", "Total"], table) == (["Total"], ["Old", "New"])


@pytest.mark.parametrize(
    "ending", [("Westdeutschland", "Ostdeutschland", "Deutschland"), ("Deutschland", "Alt", "Neu")]
)
def test_rows_that_keep_the_whole_company_are_suspected(ending):
    values = rates(25, columns=2)
    means = values.mean(axis=0) + np.array([[3, -3], [-5, 6], [1, 2]])
    assert search([*UNSORTED, *ending], np.vstack([values, means])) == ([], list(ending))


def test_rows_that_are_no_provinces_among_provinces_are_suspected():
    values = rates(20, columns=3)
    means = [mean_of(values[::3]), mean_of(values[1::5])]
    names = [*PROVINCES.split(), "经济带", "城市群"]
    assert search(names, np.vstack([values, means])) == ([], ["经济带", "城市群"])


def test_a_province_among_counties_is_suspected():
    names = [f"{character}{character}縣" for character in "甲乙丙丁戊己庚辛壬癸子丑"]
    names[4] = "臺灣省"
    assert search(names, rates(12, columns=3)) == ([], ["臺灣省"])


def test_a_central_row_without_the_code_of_the_others_is_suspected():
    values = rates(25, columns=2)
    table = np.vstack([values, values.mean(axis=0) + 1.5])
    codes = [*range(101, 126), None]
    assert search([*UNSORTED, "Shire"], table, area_code=codes) == ([], ["Shire"])
    assert search([*UNSORTED, "Shire"], table) == ([], [])


def test_a_central_row_with_the_decimals_of_a_computed_figure_is_suspected():
    values = rates(25, columns=2).round()
    table = np.vstack([values, values.mean(axis=0) + 1.5])
    assert search([*UNSORTED, "Peers"], table) == ([], ["Peers"])


def test_central_rows_under_a_ranking_are_suspected():
    values = rates(25, columns=3)
    values = values[np.argsort(-values[:, 0])]
    table = np.vstack([values, mean_of(values[::2]), mean_of(values[1::2])])
    assert search([*UNSORTED, "Big", "Small"], table) == ([], ["Big", "Small"])


def test_a_hierarchy_of_round_and_proportional_figures_is_suspected():
    sizes = {"A": 7, "B": 3, "Hill": 31, "C": 21, "Land": 100, "D": 13, "Vale": 69, "E": 56}
    table = np.outer(list(sizes.values()), [20_000, 7_000, 400])
    assert search(list(sizes), table) == ([], ["Hill", "Land", "Vale"])


def firms(count):
    generator = np.random.default_rng(0)
    sizes = generator.lognormal(0, 1, (count, 1)) * generator.lognormal(0, 0.4, (count, 4))
    names = [f"Firm {number}" for number in generator.permutation(count)]
    return names, (10 * sizes[np.argsort(-sizes.sum(axis=1))]).round(2)


def test_firms_that_are_named_like_totals_are_ranked():
    names, values = firms(400)
    names[3] = "Total"
    names[60:200:40] = ["National Grid", "Canadian National", "National Bank", "All Nippon"]
    assert search(names, values, trade=["oil", "banks", "rail", "air"] * 100) == ([], [])


def test_a_total_whose_figures_contradict_its_name_is_only_suspected():
    names, values = firms(60)
    values[0] = 1.1 * values[1:].max(axis=0)
    assert search(["Total", *names[1:]], values) == ([], ["Total"])


def test_averages_at_the_joints_of_alphabetical_runs_are_suspected():
    values = rates(24, columns=3).reshape(4, 6, 3)
    heads = ["Uplands", "Moors", "Seaboard", "Weald"]
    names = []
    table = []
    for number, (head, run) in enumerate(zip(heads, values, strict=True)):
        names += [head, *TOWNS[number:24:4]]
        table += [run.mean(axis=0) + 0.7, *run]
    assert search(names, table) == ([], heads)
    assert search([name for name in names if name not in heads], values.reshape(24, 3)) == ([], [])


def test_parts_that_are_named_after_their_country_do_not_hide_it():
    values = rates(8)
    parts = ["South Australia", *TOWNS[:6], "Western Australia"]
    assert search([*parts, "Australia"], [*values, mean_of(values)]) == ([], ["Australia"])
    assert search(parts, [*values[:7], mean_of(values[:7]) + 3]) == ([], [])


@pytest.mark.parametrize("name", ["Prairie provinces", "Peer avg"])
def test_a_name_for_several_areas_is_suspected_anywhere(name):
    values = rates(25)
    table = np.insert(values, 9, mean_of(values[::6]), axis=0)
    assert search([*UNSORTED[:9], name, *UNSORTED[9:]], table) == ([], [name])


def test_a_central_row_without_the_last_word_of_the_others_is_suspected():
    values = rates(25, columns=3)
    names = [f"{town} School" for town in UNSORTED]
    assert search([*names, "Benchmark"], [*values, mean_of(values[:9])]) == ([], ["Benchmark"])


def test_a_sum_is_found_under_a_larger_whole():
    parts = np.random.default_rng(0).integers(1000, 90_000, (25, 3))
    table = [11.3 * parts.sum(axis=0), parts.sum(axis=0), *parts]
    certain, suspected = search(["Realm", "Shire", *UNSORTED], np.round(table))
    assert (certain, suspected) == (["Shire"], ["Realm"])


def test_a_typical_firm_called_total_is_not_left_out_unasked():
    values = rates(26, columns=4)
    values[20] = values.mean(axis=0) + 6
    assert search([*TOWNS[:20], "Total", *TOWNS[20:]], values) == ([], ["Total"])


def test_numbered_schools_are_no_parts_of_an_area():
    names = [f"{number}中" for number in "一二三"] + [
        f"{name}学校" for name in "甲乙丙丁戊己庚辛壬"
    ]
    assert search(names, rates(12)) == ([], [])


def test_a_row_that_nearly_equals_the_total_and_its_namesake_are_suspected():
    values = rates(20, columns=3)
    names = [
        f"{character}{character}縣" for character in "甲乙丙丁戊己庚辛壬癸子丑寅卯辰巳午未申酉"
    ]
    names[12] = "外島地區"
    values[12] = values.mean(axis=0) + 5
    table = [mean_of(values), mean_of(values) + 0.05, *values]
    assert search(["總計", "本島地區", *names], table) == (["總計"], ["本島地區", "外島地區"])


def test_a_name_that_ends_in_a_continent_is_suspected_among_countries():
    names = ["Bhutan", "China", "Developing Asia", "India", "Japan", "Laos", "Nepal", "Oman"]
    names += ["Qatar", "Thailand", "Yemen"]
    values = rates(11, columns=3)
    values[2] = values.mean(axis=0) + 3
    assert search(names, values) == ([], ["Developing Asia"])


def test_a_namesake_of_a_group_is_not_suspected_if_it_has_a_code():
    values = rates(25, columns=3)
    names = ["All regions", "Upper Valley", *UNSORTED[:12], "Ore Valley", *UNSORTED[13:]]
    values[12] = values.mean(axis=0) + 5
    table = [mean_of(values), mean_of(values) + 0.05, *values]
    codes = [None, None, *(f"{name[0]}X{name[0]}" for name in UNSORTED)]
    assert "Ore Valley" in search(names, table)[1]
    assert "Ore Valley" not in search(names, table, code=codes)[1]


def test_a_countrys_name_with_the_smallest_amounts_is_no_whole(draft):
    generator = np.random.default_rng(0)
    sizes = np.array([*generator.lognormal(10, 1.5, 20), 200])
    amounts = {name: (sizes * generator.lognormal(0, 0.2, 21)).round() for name in "abc"}
    table = pl.DataFrame({"state": [*NAMES, "Philippines"], **amounts})
    assert draft(table.write_csv()).rows.height == 21


def test_a_title_like_a_group_of_countries_is_a_total_only_among_countries():
    figures = np.random.default_rng(0).lognormal(3, 0.5, (len(UNSORTED), 3)).round(1)
    figures[9] = figures.min(axis=0) / 2
    titles = [*UNSORTED[:9], "Developing Economies", *UNSORTED[10:]]
    fields = ["trade", "labour", "growth", "money", "law"] * 5
    assert search(titles, figures, field=fields) == ([], [])
    assert search(UNSORTED, figures, title=titles, field=fields) == ([], [])
    assert search(titles, figures) == ([], ["Developing Economies"])
    assert search(["Chad", *titles[1:]], figures)[0] == ["Developing Economies"]
