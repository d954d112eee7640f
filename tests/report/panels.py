"""Small panels for the tests of documents."""

import polars as pl

from tests.support import factor_data


def yearly_panel(years, rows=20):
    """Rows with one factor, drawn anew for each year."""
    return pl.concat(factor_data(rows, seed=year).with_columns(year=year) for year in years)


def states_panel(years=(2019, 2020, 2021)):
    """Twenty entities in two states, with two factors."""
    return pl.concat(
        factor_data(20, seed=seed, factors=2).with_columns(
            state=pl.format("s{}", pl.col("id") % 2), year=pl.lit(year)
        )
        for seed, year in enumerate(years)
    )


def where(condition, column, value):
    """A column with a value in place of its own in some rows."""
    return pl.when(condition).then(value).otherwise(column).alias(column)
