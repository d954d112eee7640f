"""Suspect cells: clean skewed data is quiet, and a slipped decimal point is not."""

import numpy as np
import polars as pl
import pytest

from eigenindex.analyses.suspects import _spikes
from eigenindex.schemas.definition.sections import Indicator

ENTITIES = 1500
PERIODS = 12
FOLLOWS = np.diff(np.arange(ENTITIES).repeat(PERIODS)) == 0


def amounts(generator, noise=0.2):
    sizes = generator.lognormal(8, 1.5, (ENTITIES, 1))
    return (sizes * generator.lognormal(0, noise, (ENTITIES, PERIODS))).ravel()


CLEAN = {
    "steady": amounts,
    "noisy": lambda generator: amounts(generator, 1.5),
    "pareto": lambda generator: 1 + generator.pareto(1.5, ENTITIES * PERIODS),
    "exponential": lambda generator: generator.exponential(size=ENTITIES * PERIODS),
}


@pytest.mark.parametrize("transform", [None, "log", "log1p", "sqrt"])
@pytest.mark.parametrize("kind", CLEAN)
def test_clean_amounts_are_quiet(kind, transform):
    x = CLEAN[kind](np.random.default_rng(0))
    assert not len(_spikes(x, FOLLOWS, Indicator(transform=transform)))


def test_rare_events_are_quiet():
    generator = np.random.default_rng(0)
    happens = generator.random(ENTITIES * PERIODS) < 0.02
    for x in (happens * 1.0, happens * amounts(generator)):
        assert not len(_spikes(x, FOLLOWS, Indicator()))


@pytest.mark.parametrize("transform", [None, "log", "sqrt"])
def test_a_slip_among_skewed_amounts_is_found(transform):
    x = amounts(np.random.default_rng(0))
    place = int(np.flatnonzero(x[5::PERIODS] > 5000)[0]) * PERIODS + 5
    x[place] *= 100
    assert _spikes(x, FOLLOWS, Indicator(transform=transform)).tolist() == [place]


def test_the_warning_names_the_entity_and_the_divided_indicator(project):
    generator = np.random.default_rng(0)
    level = generator.uniform(4, 6, 30).repeat(4)
    frame = pl.DataFrame({"id": np.arange(30).repeat(4), "year": np.tile(range(2020, 2024), 30)})
    a, b = (level + generator.normal(0, 0.1, 120) for _ in range(2))
    a[9] /= 10
    frame = frame.with_columns(a=a * 10, b=b, people=10, town=pl.format("Town {}", "id"))
    indicators = {"a": {"label": "Spending", "per": "people"}, "b": "higher"}
    project.index(frame, indicators=indicators, period="year", label="town", gates=False).run()
    message = project.value("SELECT message FROM x_notices WHERE kind = 'suspect_cells'")
    assert "'Spending / people' of Town 2 (2 / 2021)" in message
    assert project.figure("suspect_cell", "2 / 2021: a") == pytest.approx(a[9])
