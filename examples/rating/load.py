"""Stands in for a warehouse's monthly load: `python load.py 5` loads months 3 to 5.

The customers are made up. Some come and go each month, and a few rows are faulty.
"""

import sys
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

CUSTOMERS, JOINING, WINDOW = 1200, 20, 3


def month(number: int, today: int) -> pl.DataFrame:
    """The rows of a month, as they are known in a later one."""
    customer = np.arange(CUSTOMERS) + JOINING * number
    lasting = np.random.default_rng(0).normal(size=(customer[-1] + 1, 5))[customer].T
    chance = np.random.default_rng(number)
    health = lasting[0] + 0.3 * chance.normal(size=CUSTOMERS)
    x = health + 0.6 * lasting[1:] + 0.2 * chance.normal(size=(4, CUSTOMERS))
    south = customer % 3 == 0
    income = np.exp(8 - 0.7 * south + 0.4 * x[0]).round()
    income[chance.choice(CUSTOMERS, number % 3, replace=False)] = -1
    defaulted = chance.random(CUSTOMERS) < 1 / (1 + np.exp(2.8 + 1.3 * health))
    rows = pl.DataFrame(
        {
            "customer": customer,
            "month": date(2025 + (number - 1) // 12, (number - 1) % 12 + 1, 1),
            "market": np.where(south, "south", "north"),
            "income": income,
            "savings": (6 + 1.5 * x[1]).round(2),
            "utilisation": (1 / (1 + np.exp(x[2]))).round(3),
            "days_late": np.exp(1.5 - 0.5 * x[3]).round(),
            "defaulted": defaulted if today >= number + 2 else None,
        }
    )
    return rows.cast({"defaulted": pl.Boolean})


def window(today: int) -> pl.DataFrame:
    """What the warehouse holds in a month."""
    return pl.concat(month(n, today) for n in range(max(today - WINDOW, 0) + 1, today + 1))


def store(rows: pl.DataFrame, folder: Path) -> None:
    """Replace the table that the rating reads."""
    with duckdb.connect(folder / "warehouse.duckdb") as connection:
        connection.register("given", rows.to_arrow())
        connection.execute("CREATE OR REPLACE TABLE customer_months AS FROM given")


if __name__ == "__main__":
    store(window(int(sys.argv[1])), Path(__file__).parent)
