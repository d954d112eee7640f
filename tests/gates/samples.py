"""A panel of customers by month, and ways to break its latest month."""

import numpy as np
import polars as pl
import pytest

from tests.breakages import BREAKAGES, Load

NAMES = list("abcde")
KEYS = {"period": "month", "peer_group": "branch", "missing": "median"}


def months(count=6, rows=200, stay=0.96, seed=0):
    """Periods 1, 2, … of customers who change slowly, and of whom a share `stay` remain."""
    generator = np.random.default_rng(seed)
    ids, z, frames = np.arange(rows), generator.normal(size=(rows, 6)), []
    for month in range(1, count + 1):
        new = generator.random(rows) > stay
        ids = np.where(new, np.arange(rows) + rows * month, ids)
        kept = np.where(new, 0, 0.97)[:, None]
        z = kept * z + np.sqrt(1 - kept**2) * generator.normal(size=z.shape)
        x = (z[:, :1] * 0.8 + z[:, 1:] * 0.6) * [1, 1, 3, 9, 0.2] + [10, 10, 20, 70, 2]
        keys = {"id": ids.astype(str), "month": month, "branch": (ids % 12).astype(str)}
        frames.append(pl.DataFrame(keys | dict(zip(NAMES, x.T, strict=True))))
    return frames


def broken(kind, frames):
    load = Load(
        frames[-1], frames[-2::-1], "id", "branch", NAMES, "a", "b", np.random.default_rng(1)
    )
    return BREAKAGES[kind][1](load)


def some_long(cases, quick=slice(1)):
    """Leave all but a few of a test's cases to the long run."""
    chosen = list(cases)[quick]
    return [pytest.param(case, marks=() if case in chosen else pytest.mark.long) for case in cases]
