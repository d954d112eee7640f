"""Planted totals are found wherever they stand, and tables without totals raise no question."""

import numpy as np
import polars as pl
import pytest

from eigenindex.importing.drafting.totals.entities import Entities
from eigenindex.importing.drafting.totals.evidence import find_totals


def findings(values):
    values = np.asarray(values, float)
    measures = [f"x{j}" for j in range(values.shape[1])]
    frame = pl.DataFrame(values, measures, orient="row")
    frame = frame.with_columns(name=pl.format("place {}", pl.int_range(len(values))))
    return find_totals(Entities.from_table(frame, ["name"], None, measures))


def amounts(generator, rows, columns, typical=20_000):
    """Counts that all grow with a place's size."""
    size = generator.lognormal(0, 0.8, (rows, 1))
    return (typical * size * generator.lognormal(0, 0.25, (rows, columns))).round()


ORDINARY = {
    "counts": amounts,
    "small counts": lambda g, n, p: amounts(g, n, p, typical=15),
    "round counts": lambda g, n, p: amounts(g, n, p).round(-3),
    "sorted counts": lambda g, n, p: np.array(sorted(amounts(g, n, p).tolist(), reverse=True)),
    "one count and its multiples": lambda g, n, p: amounts(g, n, 1, 50) * g.uniform(1, 99, p),
    "rates": lambda g, n, p: (50 + 8 * g.normal(size=(n, 1)) + 4 * g.normal(size=(n, p))).round(1),
    "marks": lambda g, n, p: g.integers(1, 101, (n, p)),
    "assets": lambda g, n, p: g.random((n, p)) < 0.3,
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_table_has_no_totals_and_no_suspects(kind):
    generator = np.random.default_rng(0)
    for rows, columns in [(8, 3), (12, 2), (20, 3), (31, 8), (60, 4), (300, 3)]:
        found = findings(ORDINARY[kind](generator, rows, columns))
        assert (found.certain, found.suspected) == ({}, {}), (rows, columns)


def planted(layout, generator, columns):
    """Rows, and for each whether it is a total. Four regions have 8 places each."""
    places = amounts(generator, 32, columns)
    regions = places.reshape(4, 8, columns)
    parts = [(row, False) for row in places]
    subtotals = [(region.sum(axis=0), True) for region in regions]
    whole = [(places.sum(axis=0), True)]
    scattered = [parts[row] for row in generator.permutation(32)]
    headed = [row for n in range(4) for row in (subtotals[n], *parts[8 * n : 8 * n + 8])]
    halves = [(half.sum(axis=0), True) for half in np.split(places, 2)]
    outsider = [(amounts(generator, 1, columns)[0], False)]
    everything = whole + subtotals + parts
    return {
        "above their parts": whole + headed,
        "below their parts": headed[::-1] + whole,
        "three deep": [*whole, halves[0], *headed[:18], halves[1], *headed[18:]],
        "at the end": parts + subtotals,
        "over scattered parts": whole + subtotals + scattered + outsider,
        "under scattered parts, with no whole": scattered + subtotals,
        "in any order": [everything[row] for row in generator.permutation(37)],
    }[layout]


LAYOUTS = [
    "above their parts",
    "below their parts",
    "three deep",
    "at the end",
    "over scattered parts",
    "under scattered parts, with no whole",
    "in any order",
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sums_are_found_among_rates_and_despite_rounding(layout):
    generator = np.random.default_rng(1)
    rows, totals = zip(*planted(layout, generator, columns=3), strict=True)
    rates = generator.normal(50, 10, (len(rows), 2))
    found = findings(np.column_stack([np.array(rows) / 70, rates]).round(1))
    assert sorted(found.certain) == np.flatnonzero(totals).tolist()
    assert not found.suspected


def test_one_column_of_counts_is_enough_where_subtotals_follow_each_other():
    generator = np.random.default_rng(2)
    rows, totals = zip(*planted("above their parts", generator, columns=1), strict=True)
    found = findings(np.column_stack([rows, generator.normal(50, 10, (len(rows), 3)).round(1)]))
    assert sorted(found.certain) == np.flatnonzero(totals).tolist()


def test_a_region_of_one_district_is_a_total_too():
    places = amounts(np.random.default_rng(3), 9, 2)
    regions = np.split(places, [4, 5])
    rows = [row for region in regions for row in (region.sum(axis=0), *region)]
    assert sorted(findings(rows).certain) == [0, 5, 7]
