"""Asking `explain`, and the tables to ask it about."""

import polars as pl

from tests.support import factor_data


def panel(years, rows=20):
    return pl.concat(factor_data(rows, seed=year).with_columns(year=year) for year in years)


def where(condition, column, value):
    return pl.when(condition).then(value).otherwise(column).alias(column)


def said(project, *arguments):
    """What `explain` prints, on one line."""
    return " ".join(project.command("explain", *arguments).out.split())
