"""Small seeded tables, and plain calculations on them, for the tests of the statistics."""

import numpy as np
import polars as pl

import eigenindex
from tests.support import factor_data

NAMES = list("abcdef")


PILLARS = {"p": {"q": ["a", "b"], "r": ["c"]}, "s": ["d", "e", "f"]}


def table(rows=40, seed=0):
    frame = factor_data(rows, 6, seed)
    zone, size = pl.format("z{}", pl.col("id") % 3), 2.0 + pl.col("id") % 5
    return frame.with_columns(
        c=30 - pl.col("c"), zone=zone, size=size, name=pl.format("Place {}", "id")
    )


def indicators(**each):
    return {
        n: {"direction": "lower" if n == "c" else "higher"} | each.get(n, {}) | each.get("all", {})
        for n in NAMES
    }


def turned(frame):
    return frame[NAMES].to_numpy() * [1, 1, -1, 1, 1, 1]


def minmax(x):
    return (x - x.min(0)) / np.ptp(x, axis=0)


def scores(frame, each=None, **keys):
    index = eigenindex.fit(frame, entity="id", indicators=indicators(**each or {}), **keys)
    return index.score(frame).to_numpy()


def with_gaps(frame, names, share=0.08, seed=0):
    generator = np.random.default_rng(seed)
    return frame.with_columns(
        frame[name].clone().scatter(np.flatnonzero(generator.random(len(frame)) < share), None)
        for name in names
    )


def notice(project, kind):
    return project.sql(f"FROM x_notices WHERE kind = '{kind}'").row(0, named=True)


SURVEY_PILLARS = {"p": ["e", "a"], "q": {"r": ["b", "d"], "s": ["c"]}}


def survey():
    frame = factor_data(40, 5)
    return frame.with_columns(people=pl.col("a").rank().cast(float) ** 2)
