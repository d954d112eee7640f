"""The benchmarks' sweep keeps up with the definition."""

import importlib

from tests.support import ROOT


def test_each_key_and_choice_has_an_entry_or_an_exemption(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    sweep = importlib.import_module("sweep")
    assert sweep.uncovered() == []
    for name in ("missing=pca", "long", "min-max"):
        monkeypatch.delitem(sweep.ENTRIES, name)
    lost = {"missing=pca", "source.long.value", "indicators.max"}
    assert lost <= set(sweep.uncovered())
