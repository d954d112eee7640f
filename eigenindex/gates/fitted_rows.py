"""What a kept model knows of the rows that it was fitted on.

A frozen or pinned model may score data for which no earlier run has left a history. Its fitted rows
then stand in for the period before.
"""

import numpy as np

from eigenindex.gates.measuring.readings import Figures
from eigenindex.gates.measuring.snapshot import Period, Sampled
from eigenindex.messages import msg
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.statistics.stability import Bins

# No period has this label, so a step from the fitted rows is never taken for a reload.
_LABEL = "\0"
_DECILES = 9


def fitted_period(model: Model) -> tuple[Period, Figures]:
    """Describe a model's fitted rows as a period, and give the figures that they had."""
    width = len(model.preparation.sources)
    mean = _of_sources(model, model.solution.center)
    sd = _of_sources(model, model.solution.sd)
    count = np.full(width, float(model.rows))
    sample = None
    figures = {}
    if model.baseline:
        bins = model.baseline.indicators
        sd = np.array([column.sd or np.nan for column in bins])
        mean = np.where(np.isnan(sd), np.nan, [column.mean for column in bins])
        # The last count of each is that of the gaps.
        count = np.array([column.counts[:-1].sum() for column in bins])
        figures["gaps"] = 1 - count / np.array([column.counts.sum() for column in bins])
        # These stand for no entities, so they get draws that no entity has.
        values = np.array([_outline(column) for column in bins])
        sample = Sampled(share=0.0, draw=np.full(values.shape[1], -1.0), values=values)
    if model.extremes is not None:
        lowest = _of_sources(model, model.extremes[0])
        figures["zeros"] = np.where(lowest > 0, 0, np.nan)
        figures["negatives"] = np.where(lowest >= 0, 0, np.nan)
    period = Period.known_by(
        label=_LABEL,
        place=msg("when.fitted_rows"),
        rows=0,
        width=width,
        count=count,
        mean=mean,
        sd=sd,
        sample=sample,
    )
    return period, figures


def _of_sources(model: Model, prepared: Vector) -> Vector:
    """Give a figure of the prepared columns for each indicator that is prepared as it comes."""
    preparation = model.preparation
    figures = np.full(len(preparation.sources), np.nan)
    if preparation.scales:
        return figures
    changed = {
        *preparation.targets,
        *preparation.transforms,
        *preparation.levels,
        *preparation.caps,
        *preparation.treatments,
    }
    figures[preparation.origin] = prepared
    return np.where([name in changed for name in preparation.sources], np.nan, figures)


def _outline(bins: Bins) -> Matrix:
    """Give a column's deciles, and at each end a value that lies as far out again."""
    if not bins.sd or len(bins.edges) != _DECILES:
        return np.full(_DECILES + 2, np.nan)
    first, median, last = bins.edges[[0, _DECILES // 2, -1]]
    ends = [2 * first - median, 2 * last - median]
    if first > 0:
        ends = [first**2 / median, last**2 / median]
    return np.array([ends[0], *bins.edges, ends[1]])
