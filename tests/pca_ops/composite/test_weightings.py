"""The methods' weights against plain calculations."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

import eigenindex
from tests.model.samples import indicators, minmax, scores, table, turned


def test_entropy_critic_and_topsis_publish_their_weights():
    y = minmax(turned(frame := table()))
    entropy = 1 - stats.entropy(y) / np.log(len(y))
    critic = y.std(0) * (1 - np.corrcoef(y.T)).sum(0)
    for method, sizes in {"entropy": entropy, "critic": critic, "topsis": entropy}.items():
        index = eigenindex.fit(frame, entity="id", indicators=indicators(), method=method)
        assert_allclose(index.table("weights")["weight"], weights := sizes / sizes.sum())
        worst, best = (np.linalg.norm(weights * (y - ideal), axis=1) for ideal in (0, 1))
        expected = worst / (worst + best) if method == "topsis" else y @ weights
        assert_allclose(index.score(frame), expected, atol=1e-12)
        stated = index.table("audit").filter(statistic="entropy")["value"]
        assert_allclose(stated, [] if method == "critic" else 1 - entropy)


def test_one_weight_makes_all_of_topsiss_given():
    named = indicators() | {"a": {"direction": "higher", "weight": 2}}
    keys = {"method": "topsis", "pillars": {"p": list("abc"), "q": list("def")}}
    index = eigenindex.fit(table(), entity="id", indicators=named, **keys)
    assert_allclose(index.table("weights")["weight"], [2 / 7, *[1 / 7] * 5])
    index = eigenindex.fit(table(), entity="id", indicators=named, levels=["topsis"] * 2, **keys)
    assert_allclose(index.table("weights")["weight"], [1 / 4, 1 / 8, 1 / 8, *[1 / 6] * 3])


def test_the_kept_share_divides_the_score():
    keys = {"method": "variance_weighted", "components": 2}
    values = np.linalg.eigvalsh(np.corrcoef(turned(table()).T))
    divided = scores(table(), divide_by_kept_share=True, **keys)
    assert_allclose(divided, scores(table(), **keys) / (values[-2:].sum() / 6), atol=1e-11)
