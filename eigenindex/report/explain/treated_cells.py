"""Which of an entity's values did not enter its score as they are shown, and the words for that.

`explain` and the page's profiles both mark such values, so that nobody takes a filled value for an
observed one, or wonders why a wild value moved the score so little.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from eigenindex.messages import listed, msg
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Mask, Matrix

# As many as the table that the note stands under has rows.
_MOST_NAMED = 30


def reshaped_note(names: IndicatorNames, indicators: Iterable[str]) -> str:
    """A note under observed values, if the score takes a function of some of them. Else empty."""
    reshaped = names.reshaped(indicators)
    if not reshaped:
        return ""
    return msg("naming.reshaped", names=listed(reshaped, _MOST_NAMED))


def fill_mark(missing: str) -> str:
    """The words beside a value that was supplied by this setting of `missing`."""
    if missing == "carry_forward":
        return msg("naming.carried")
    if missing == "interpolate":
        return msg("naming.interpolated")
    return msg("naming.filled")


def filled_cells(preparation: Preparation, raw: Matrix, inputs: pl.DataFrame) -> Mask:
    """Which of some rows' (indicators, n) values the source lacks.

    `inputs` has the same rows of the stored table of that name. A value that came from another
    period is in `raw` like any other, and only the column `gaps` tells it apart.
    """
    filled: Mask = np.isnan(raw)
    if "gaps" not in inputs.columns:
        return filled
    width = len(inputs["gaps"][0])
    gaps = inputs["gaps"].list.to_array(width).to_numpy().T
    if width > len(raw):
        # The gaps were stored for each dummy of a category. They are alike, so the first serves.
        gaps = gaps[np.searchsorted(preparation.origin, range(len(raw)))]
    filled |= gaps.astype(bool)
    return filled


def capped_cells(preparation: Preparation, raw: Matrix) -> Mask:
    """Which of some (indicators, n) values lie beyond a cap or a goalpost, and so count as that."""
    # The limits apply to values that have had their target and transform.
    before_caps = Preparation(
        preparation.sources,
        "exclude",
        targets=preparation.targets,
        transforms=preparation.transforms,
    )
    values = before_caps.shape(raw.copy())
    goalposts = {}
    if preparation.normalization == "goalposts":
        goalposts = dict(zip(preparation.names, preparation.scales, strict=True))
    capped = np.zeros(raw.shape, bool)
    for position, name in enumerate(preparation.sources):
        for limits in (preparation.caps, preparation.treatments, goalposts):
            if name in limits:
                # Each begins with its two ends, which are reversed in a scale that is turned.
                low, high = sorted(limits[name][:2])
                capped[position] |= (values[position] < low) | (values[position] > high)
    return capped
