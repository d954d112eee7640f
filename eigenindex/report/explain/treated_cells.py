"""Which of an entity's values did not enter the score as they are shown, and the words for that."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from eigenindex.messages import listed, msg
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Mask, Matrix


def reshaped_note(names: IndicatorNames, indicators: Iterable[str]) -> str:
    """A note under observed values, if the score takes a function of some of them."""
    reshaped = names.reshaped(indicators)
    if not reshaped:
        return ""
    return msg("naming.reshaped", names=listed(reshaped, 30))


def fill_mark(missing: str) -> str:
    """What stands beside a value that this rule for gaps supplied."""
    if missing == "carry_forward":
        return msg("naming.carried")
    if missing == "interpolate":
        return msg("naming.interpolated")
    return msg("naming.filled")


def filled_cells(preparation: Preparation, raw: Matrix, inputs: pl.DataFrame) -> Mask:
    """The gaps among the (sources, n) values of some rows of the part `inputs`.

    A value that came from another period is stored in `raw`, and only `gaps` tells it apart.
    """
    filled: Mask = np.isnan(raw)
    if "gaps" not in inputs.columns:
        return filled
    width = len(inputs["gaps"][0])
    gaps = inputs["gaps"].list.to_array(width).to_numpy().T
    if width > len(raw):
        # Each dummy of a category has the same gaps.
        gaps = gaps[np.searchsorted(preparation.origin, range(len(raw)))]
    filled |= gaps.astype(bool)
    return filled


def capped_cells(preparation: Preparation, raw: Matrix) -> Mask:
    """Which of some (sources, n) values lie beyond a cap or a goalpost, and so count as that."""
    uncapped = Preparation(
        preparation.sources,
        "exclude",
        targets=preparation.targets,
        transforms=preparation.transforms,
    )
    values = uncapped.shape(raw.copy())
    goalposts = {}
    if preparation.normalization == "goalposts":
        goalposts = dict(zip(preparation.names, preparation.scales, strict=True))
    capped = np.zeros(raw.shape, bool)
    for place, name in enumerate(preparation.sources):
        for limits in (preparation.caps, preparation.treatments, goalposts):
            if name in limits:
                low, high = sorted(limits[name][:2])
                capped[place] |= (values[place] < low) | (values[place] > high)
    return capped
