"""The names that keys may not have. Reserving one more would refuse a definition that works."""

import pytest

from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.tables import TABLES
from eigenindex.schemas.tables.reserved import clashing_keys

ALWAYS = """score rank percentile run_id t2 residual reason indicator value filled contribution
score_before score_after score_change rank_before rank_after rank_change score_from_indicators
score_from_model rank_from_own rank_from_others rank_from_model previous_period previous_run_id
pc1 pc20 obstacle"""
OF_MODEL = """component eigenvector loading coefficient eigenvalue share kept weight
cumulative_share rotated_variance leading_indicators direction center scale statistic subject note
other correlation variable term position importance weight_share communality pillar"""
OF_PILLARS = """weight_in_pillar pillar_weight share_in_pillar pillar_share method aggregate
index_share"""
NAMES = {name for table in TABLES.values() for name in table.columns}
NAMES |= {"pc", "pc1", "pc20", "t", "t3", "communality", "zone"}
PER_PERIOD = {"fit": "per_period"}


def refused(kind, key, keys):
    def settings(name):
        own = {"entity": (name,)} if key == "entity" else {"entity": ("id",), "period": name}
        return kind.model_construct(**({"intervals": False, "sensitivity": False} | keys | own))

    return {name for name in NAMES if clashing_keys(settings(f" {name.upper()}"))}


class ByZone:
    by = ("Zone",)


@pytest.mark.parametrize(
    ("keys", "any_key", "period"),
    [
        ({}, "", ""),
        ({"regress": "y"}, "predicted", ""),
        ({"peer_group": "zone"}, "peer_group peer_rank", ""),
        ({"intervals": True}, "rank_low rank_high", ""),
        (
            {"sensitivity": True},
            "method rank_correlation mean_shift largest_shift rank_median rank_low rank_high",
            "",
        ),
        (
            {"grades": True},
            "grade",
            "position min_score max_score rows weight grade_before grade_after",
        ),
        ({"rollup": ByZone}, "", "rows weight coverage zone"),
        ({"clusters": True}, "cluster", ""),
        ({"pillars": True}, "pillar level parent", ""),
        ({"accumulate": True}, "grade valid_from valid_to", ""),
        ({"outcome": "y"}, "", "grade statistic"),
        ({"label": "name"}, "label", ""),
        ({"normalize": "minmax"}, "of_logarithm", ""),
        (PER_PERIOD, "", OF_MODEL),
        (PER_PERIOD | {"clusters": True}, "cluster", f"{OF_MODEL} rows mean_score dimension mean"),
        (PER_PERIOD | {"pillars": True}, "pillar level parent", f"{OF_MODEL} {OF_PILLARS}"),
    ],
)
def test_the_names_that_each_option_takes(keys, any_key, period):
    taken = {*ALWAYS.split(), *any_key.split()}
    assert refused(Definition, "entity", keys) == taken
    assert refused(Definition, "period", keys) == taken | {"psi", "mean_shift", *period.split()}


def test_the_python_api_keeps_no_names_for_tables_that_it_lacks():
    keys = PER_PERIOD | {"grades": True, "clusters": True}
    assert refused(Settings, "period", keys) == {*f"{ALWAYS} {OF_MODEL} grade cluster".split()}
