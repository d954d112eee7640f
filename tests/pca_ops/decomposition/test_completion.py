"""Filling gaps from a low-rank model."""

import numpy as np
import polars as pl

import eigenindex
from tests.model.samples import with_gaps
from tests.support import factor_data, shared


def test_completion_finds_the_planted_rank_and_none_in_noise():
    def rank(frame):
        names = frame.columns[1:]
        index = eigenindex.fit(
            with_gaps(frame, names),
            entity="id",
            indicators=dict.fromkeys(names, "free"),
            missing="pca",
        )
        return len(index.fitted.model_for("").preparation.completion.shrinkage)

    assert rank(factor_data(400, 20, seed=1, factors=3)) == 3
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 10))).with_row_index("id")
    assert rank(noise) == 0


def test_completion_recovers_county_scores_better_than_the_mean():
    frame = shared("us_counties_2019.csv").drop("state", "name")
    names = [name for name in frame.columns[1:] if not frame[name].null_count()]
    settings = {"entity": "fips", "indicators": dict.fromkeys(names, "free")}
    truth = eigenindex.fit(frame, **settings).score(frame)
    hidden = with_gaps(frame, names, share=0.1)
    errors = {
        missing: (eigenindex.fit(hidden, missing=missing, **settings).score(hidden) - truth).std()
        / truth.std()
        for missing in ("mean", "pca")
    }
    print(len(names), errors)
    assert errors["pca"] < errors["mean"] / 2
