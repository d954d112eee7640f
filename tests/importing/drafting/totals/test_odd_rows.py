"""Rows that repeat one number are asked about, and a second list in capitals is not."""

import numpy as np
import polars as pl

from tests.importing.advice import advised
from tests.importing.drafting.regions import NAMES, regions


def test_a_row_of_one_number_is_asked_about(draft, question):
    file = regions().write_csv().replace("\n", "\ntest_year,2010,2010,2010\n", 1)
    asked = question(file)
    assert "'test_year' may only describe the columns" in asked
    drop, keep = advised(asked)
    assert draft(file, *drop).rows["region"].to_list() == NAMES
    assert draft(file, *keep).rows.height == 21


def test_a_row_of_zeros_is_an_entity(draft):
    file = regions().write_csv().replace("Region K", "Region Z,0,0,0\nRegion K")
    assert draft(file).rows.height == 21


def athletes(first_ten):
    """Thirty rows, of which the first ten are in capitals and scatter by the factor given."""
    generator = np.random.default_rng(0)
    names = ["".join(generator.choice(list("abdeiklmnorstu"), 7)).title() for _ in range(30)]
    values = generator.normal(size=(30, 6))
    values[:10] *= first_ten
    table = pl.DataFrame((50 + 5 * values).round(2), schema=list("abcdef"))
    names[:10] = map(str.upper, names[:10])
    return table.insert_column(0, pl.Series("name", names)).write_csv()


def test_capitals_in_a_third_of_the_rows_count_only_with_unusual_figures(draft, question):
    assert draft(athletes(first_ten=1)).rows.height == 30
    assert "in capitals" in question(athletes(first_ten=0.4))
