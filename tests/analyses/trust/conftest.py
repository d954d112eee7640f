"""Fewer refits, for tests that do not depend on how many there are."""

import pytest

from eigenindex.analyses.trust import intervals, uncertainty
from eigenindex.pca_ops.statistics import bootstrap


@pytest.fixture
def few_refits(monkeypatch):
    monkeypatch.setattr(uncertainty, "DRAWS", 12)
    monkeypatch.setattr(bootstrap, "REPLICATES", 20)
    monkeypatch.setattr(intervals, "REPLICATES", 20)
