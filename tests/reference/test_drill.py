"""Every real panel, grown a period at a time, and broken in every way that `breakages` has.

With -s the tests print the counts that docs/gates.md gives.
"""

import zlib
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from tests.breakages import BREAKAGES, Load
from tests.reference.panels import PANELS, TRUE_BREAKS, panel
from tests.support import Project, invoke

pytestmark = pytest.mark.long

# So many periods of each panel are broken, evenly spaced from its third to its last.
BROKEN_PERIODS = 4
# In these panels prices soar and laws spread, and none of that may be held.
ORDINARY = {"airlines", "driving", "seat_belts"}


def ranks(frame, indicators, period):
    """Rank a period as the drill's definition does, without any of the project's code."""
    values = pl.col(indicators)
    gaps = pl.sum_horizontal(values.is_null())
    filled = frame.filter(gaps <= len(indicators) // 2).with_columns(
        values.fill_null(values.median())
    )
    score = pl.mean_horizontal(((values - values.mean()) / values.std()).fill_nan(0))
    scored = filled.select("id", "period", score=score).filter(period=period)
    return scored.select("id", rank=pl.col("score").rank("min", descending=True).cast(int))


def is_harmful(real, broken, indicators, period):
    """Whether a broken load moves some rank by a tenth of the ranking, or keeps no entity."""
    right = ranks(real, indicators, period)
    both = right.join(ranks(broken, indicators, period), "id")
    return both.is_empty() or (both["rank"] - both["rank_right"]).abs().max() >= len(right) / 10


def broken_loads(frame, indicators, periods, generator):
    """Give each kind of fault with the last of some periods, broken in that way."""
    rows, *earlier = (frame.filter(period=period) for period in periods[:-4:-1])
    for kind, (_, break_it) in BREAKAGES.items():
        chosen = generator.choice(indicators, 2, replace=False).tolist()
        yield kind, break_it(Load(rows, earlier, "id", "group", indicators, *chosen, generator))


def start(folder, frame, indicators, **keys):
    """Publish a panel's first period."""
    keys |= {"period": "period", "peer_group": "group", "missing": "median", "max_excluded": 1}
    project = Project(folder).define(method="equal_weights", indicators=indicators, **keys)
    project.load(frame.filter(pl.col("period") == pl.col("period").min())).run("--refit")
    return project


def drill(project, frame, indicators, generator, broken_periods):
    """Give the kind, period and outcome of each real update and each harmful broken load."""
    periods = frame["period"].unique().sort().to_list()
    for position, (_, period) in enumerate(pairwise(periods), 1):
        past = frame.filter(pl.col("period") < period)
        real = frame.filter(pl.col("period") <= period)
        if position in broken_periods:
            for kind, rows in broken_loads(frame, indicators, periods[: position + 1], generator):
                broken = pl.concat([past, rows])
                if is_harmful(real, broken, indicators, period):
                    yield kind, period, invoke("check", project.load(broken).definition)
        outcome = invoke("run", project.load(real).definition)
        yield "real", period, outcome
        if outcome.code:
            project.run("--accept")


def test_broken_loads_are_held_and_real_updates_are_not(tmp_path):
    tried, held, false_alarms = Counter(), Counter(), []
    for name in PANELS:
        frame, indicators = panel(name)
        project = start(tmp_path / name, frame, indicators)
        generator = np.random.default_rng(zlib.crc32(name.encode()))
        positions = np.linspace(2, frame["period"].n_unique() - 1, BROKEN_PERIODS).round()
        for kind, period, outcome in drill(project, frame, indicators, generator, positions):
            assert outcome.code in (0, 3), (name, kind, period, outcome.err)
            if kind == "real" and outcome.code and (name, str(period)) in TRUE_BREAKS:
                kind = "true break"
            tried[kind] += 1
            held[kind] += outcome.code == 3
            if kind == "real" and outcome.code:
                false_alarms.append((name, period, outcome.err))
    for kind in tried:
        print(f"{kind}: {held[kind]} of {tried[kind]} held")
    print(*false_alarms, sep="\n")
    broken_held, broken = (sum(counts[kind] for kind in BREAKAGES) for counts in (held, tried))
    print(f"In all, {broken_held} of {broken} harmful broken loads were held.")

    assert broken_held >= 0.95 * broken
    assert all(held[kind] for kind in BREAKAGES)
    assert held["real"] <= 0.01 * tried["real"]
    assert not [alarm for alarm in false_alarms if alarm[0] in ORDINARY]


@pytest.mark.parametrize(
    "model",
    [{"fit": {"base": [1990]}}, {"fit": "per_period"}, {"frozen": True}, {"keep_inputs": False}],
)
def test_the_gates_work_under_every_kind_of_model(tmp_path, model):
    frame, indicators = panel("state_crime")
    frame = frame.filter(pl.col("period") >= 1990)
    project = start(tmp_path, frame, indicators, **model)
    loads = list(drill(project, frame, indicators, np.random.default_rng(0), [9]))
    assert {outcome.code for kind, _, outcome in loads if kind == "real"} == {0}
    codes = [outcome.code for kind, _, outcome in loads if kind != "real"]
    assert codes.count(3) >= 0.9 * len(codes) > 0
