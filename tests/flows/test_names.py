"""Indices' names within Prefect's rules."""

import re

from eigenindex.flows.names import artifact_key, deployment_name


def test_odd_names_stay_apart_and_within_prefects_rules():
    names = ["a_b", "a-b", "a b", "A_b", "a&b", "a%b", "地区", "企业", "x.py", "..", "a?#"]
    keys = {artifact_key(name, "ranking") for name in names}
    deployments = {deployment_name(name) for name in names}
    assert len(keys) == len(deployments) == len(names)
    assert all(re.fullmatch("[a-z0-9-]+", key) for key in keys)
    assert not set("".join(deployments)) & set("/%&<>?#.")
    assert {"a_b", "地区"} <= deployments
