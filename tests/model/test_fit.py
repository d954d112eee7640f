"""A fit's scale and its promise about directions, and the settings that it refuses."""

import pytest

import eigenindex
from eigenindex.errors import InputError
from tests.model.samples import NAMES, PILLARS, scores, table
from tests.support import factor_data


@pytest.mark.parametrize(
    ("each", "keys", "words"),
    [
        ({}, {"method": "equal_weights", "aggregate": "geometric"}, "takes values from 0 to 1"),
        ({}, {"method": "topsis", "aggregate": "geometric"}, "aggregates in its own way"),
        ({"a": {"weight": 2}}, {}, "would ignore the `weight` of 'a'"),
        ({"a": {"importance": 2}}, {"method": "entropy"}, "would ignore the `importance`"),
        ({"a": {"direction": "free"}}, {"method": "critic"}, "needs every direction"),
        ({"a": {"goalposts": [0, 1]}}, {"normalize": "goalposts"}, r"\[low, high\]` for 'b'"),
        ({"a": {"goalposts": [0, 1], "transform": "log"}}, {}, "outside the domain"),
        ({}, {"fill_by": "zone"}, "goes with `missing: mean`"),
        ({}, {"divide_by_kept_share": True}, "goes with `method: variance_weighted`"),
        ({}, {"pillars": PILLARS, "levels": [{}, {}]}, "has 3 steps"),
        ({}, {"pillars": {"p": {"p": NAMES[:3]}, "s": NAMES[3:]}}, "more than one pillar"),
        ({}, {"pillars": PILLARS, "pillar_weights": {"q": 2}}, "'r' has no entry"),
        (
            {},
            {"pillars": PILLARS, "pillar_weights": {"q": 2}, "levels": ["factor"] * 3},
            "would ignore",
        ),
    ],
)
def test_what_makes_no_sense_is_refused(each, keys, words):
    with pytest.raises(eigenindex.InputError, match=words):
        scores(table(), each, **keys)


def test_score_scales():
    frame = factor_data()

    def scores(scale):
        return eigenindex.fit(frame, entity="id", indicators=list("abc"), score_scale=scale).score(
            frame
        )

    assert scores("unit").std() == pytest.approx(1)
    assert (scores("percent").min(), scores("percent").max()) == pytest.approx((0, 100), abs=1e-9)
    shifted = scores({"mean": 1000, "sd": 100})
    assert (shifted.mean(), shifted.std()) == pytest.approx((1000, 100))


def test_a_broken_promise_is_told_in_the_declared_direction():
    indicators = {"a": "higher", "b": "higher", "c": "lower"}
    with pytest.raises(InputError, match=r"declared lower, weight \+.*more c raises the score"):
        eigenindex.fit(factor_data(30, 3), entity="id", indicators=indicators, normalize="minmax")
