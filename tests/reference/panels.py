"""The real panels on which the gates are drilled, each with the columns id, period and group."""

import polars as pl

from tests.reference.test_published import MARGINALISATION, conapo
from tests.reference.test_updates import DEVELOPMENT, countries
from tests.support import shared

_IN_FOLDER = (
    "airlines",
    "county_crime",
    "driving",
    "seat_belts",
    "state_crime",
    "state_labour",
    "uk_firms",
    "world_economy",
    "world_health",
)
PANELS = (*_IN_FOLDER, "states", "municipalities", "development")

# The updates in which the data themselves break, so that holding them is no false alarm.
TRUE_BREAKS = {
    ("development", "2003"): "North Korea's infant mortality falls from 58 to 27.",
    ("municipalities", "1995"): "Six of the nine indicators are empty.",
    ("municipalities", "2015"): "PL<5000 repeats 2010 in 95% of the rows.",
    ("states", "2015"): "PL<5000 repeats 2010 in 30 of the 32 rows.",
    (
        "state_labour",
        "2020-03-01",
    ): "The pandemic begins: Nevada's unemployment goes from 4.4 to 7.2.",
    ("state_labour", "2020-04-01"): "The median state's unemployment triples.",
    ("state_labour", "2025-10-01"): "No figures were published for this month.",
    ("world_health", "2010"): "Haiti's life expectancy falls from 62 to 32.",
    ("uk_firms", "1983"): "44% of the firms are gone.",
    ("uk_firms", "1984"): "55% of the remaining firms are gone.",
}


def panel(name):
    """Give a panel and the names of its indicators."""
    if name == "states":
        frame = conapo("conapo_states_1990_2015.csv").filter(pl.col("CVE_ENT").is_between(1, 32))
        return _arranged(frame, "CVE_ENT", "year", MARGINALISATION)
    if name == "municipalities":
        return _arranged(
            conapo("conapo_municipal_1990_2015.csv"), "CVE_MUN", "year", MARGINALISATION
        )
    if name == "development":
        return _arranged(countries(), "iso3", "year", list(DEVELOPMENT))
    frame = shared(f"panels/{name}.csv")
    entity, period, *indicators = frame.columns
    if name == "driving":
        # No state had the law `zerotol` earlier, and a constant cannot be standardized.
        frame = frame.filter(pl.col(period) >= 1983)
    if name == "seat_belts":
        # The use of seat belts was hardly measured earlier.
        frame = frame.filter(pl.col(period) >= 1984)
    return _arranged(frame, entity, period, indicators)


def _arranged(frame, entity, period, indicators):
    """Name the keys alike in every panel, and put the entities into eight groups."""
    frame = frame.select(
        pl.col(entity).cast(pl.String).alias("id"),
        pl.col(period).alias("period"),
        (pl.col(entity).rank("dense") % 8).cast(pl.String).alias("group"),
        pl.col(indicators).cast(float),
    )
    return frame, indicators
