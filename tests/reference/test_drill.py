"""Every real panel, grown a period at a time, and broken in every way under every model.

With -s it prints the counts that docs/operations.md gives.
"""

from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from tests.breakages import BREAKAGES, Load
from tests.reference.test_published import MARGINALISATION, conapo
from tests.reference.test_updates import DEVELOPMENT, countries
from tests.support import Project, invoke

pytestmark = pytest.mark.long


def states():
    frame = conapo("conapo_states_1990_2015.csv").filter(pl.col("CVE_ENT").is_between(1, 32))
    return frame.with_columns(id="CVE_ENT", group=pl.col("CVE_ENT") % 8), MARGINALISATION


def municipalities():
    frame = conapo("conapo_municipal_1990_2015.csv")
    return frame.with_columns(id="CVE_MUN", group=pl.col("CVE_MUN") // 1000), MARGINALISATION


def development():
    return countries().with_columns(id="iso3", group="region"), DEVELOPMENT


MODELS = {
    "pooled": lambda first: {},
    "base": lambda first: {"fit": {"base": [first]}},
    "per_period": lambda first: {"fit": "per_period"},
    "frozen": lambda first: {"frozen": True},
}


def drill(project, frame, indicators, model, generator):
    """Gives the kind and exit code of each load: real updates, and broken ones before the last."""
    names, years = list(indicators), frame["year"].unique().sort().to_list()
    frame = frame.select(pl.col("id", "group").cast(pl.String), "year", pl.col(names).cast(float))
    keys = {"indicators": indicators, "period": "year", "peer_group": "group", "missing": "median"}
    keys["max_excluded"] = 1  # the municipalities have only three of the indicators in 1995
    project.index(frame.filter(year=years[0]), **keys, **model(years[0])).run("--refit")

    def check(*pieces):
        return invoke("check", project.load(pl.concat(pieces)).definition)

    for before, year in pairwise(years):
        past, rows = frame.filter(pl.col("year") < year), frame.filter(year=year)
        for kind, (_, broken) in BREAKAGES.items() if year in years[-3:] else ():
            chosen = generator.choice(names, 2, replace=False).tolist()
            load = Load(rows, frame.filter(year=before), "id", "group", names, *chosen, generator)
            yield kind, check(past, broken(load))
        if year in years[-3:]:
            yield "period skipped", check(past, rows.with_columns(year=2 * pl.col("year") - before))
        outcome = invoke("run", project.load(pl.concat([past, rows])).definition)
        if 2 * sum(column.count() == 0 for column in rows[names]) > len(names):
            yield "truly empty", outcome
            project.run("--accept")
        else:
            yield "real", outcome

    left = frame.filter(year=years[-1])
    for later in range(1, 4):
        # Real movement, replayed backwards, while a tenth of the entities leave each time.
        left = left.sample(fraction=0.89, seed=later)
        again = frame.filter(year=years[-1 - later % 2]).join(left, "id", "semi")
        again = again.with_columns(year=pl.lit(year + later * (year - before), pl.Int64))
        frame = pl.concat([frame, again])
        outcome = invoke("run", project.load(frame).definition)
        if outcome.code:
            break
    yield "rows draining", outcome

    middle = years[-2]
    scaled = pl.when(year=middle).then(pl.col(names[0]) * 20).otherwise(names[0]).alias(names[0])
    project.load(frame.filter(pl.col("year") <= years[-1]).with_columns(scaled))
    yield "first run", invoke("check", project.define(output="other.duckdb").definition, "--refit")


def test_broken_loads_are_held_and_real_updates_are_not(tmp_path):
    generator, tried, held, refused, missed = np.random.default_rng(0), Counter(), Counter(), 0, []
    for panel in (states, municipalities, development):
        for name, model in MODELS.items():
            project = Project(tmp_path / f"{panel.__name__}-{name}")
            for kind, outcome in drill(project, *panel(), model, generator):
                assert kind != "real" or outcome.code == 0, (panel.__name__, name, outcome.err)
                tried[kind] += 1
                held[kind] += outcome.code == 3
                refused += outcome.code == 2
                if kind != "real" and outcome.code != 3:
                    missed.append((panel.__name__, name, kind, outcome.code))
    assert tried.pop("truly empty") == held.pop("truly empty") == len(MODELS)
    real, broken = tried.pop("real"), tried.total()
    print(f"{held.total()} of {broken} broken loads held, {refused} refused; {real} updates passed")
    print(*missed, sep="\n")
    assert held.total() >= 0.95 * broken
    assert all(held[kind] for kind in tried)
