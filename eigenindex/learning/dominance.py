"""Warning of a skewed indicator whose variance comes mostly from a single row.

The fit sees only moments. Where those suggest such a row, it leaves a provisional "dominance"
figure. This step after the fit looks at the rows of those indicators. It replaces the figure with
the true one, names the row, and advises a remedy that it has tried.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eigenindex.learning.outlier_remedies import Spread
from eigenindex.learning.row_statistics import Models, PostFitStep, Rows
from eigenindex.model.description.diagnostics import DOMINANT_SHARE
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Vector
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Totals

# The warning gives a remedy for this many indicators, and counts the rest.
_MOST_NAMED = 40


@dataclass(frozen=True, kw_only=True)
class _Powers:
    """Weighted sums of the powers of an indicator's z-scores, and the row that adds most to them.

    Attributes:
        weight: The sum of the rows' weights.
        squares: The weighted sum of the squares.
        cubes: The weighted sum of the cubes.
        largest_square: The largest weighted square of a single row.
        largest_row: That row, as a message names it.
        spread: That of the z-scores, without weights.
        log_spread: That of the source's logarithms, if `transform: log` can be added.
    """

    weight: float
    squares: float
    cubes: float
    largest_square: float
    largest_row: str
    spread: Spread
    log_spread: Spread | None

    def merge(self, other: "_Powers") -> "_Powers":
        """Give the sums of both sets of rows. A tie for the largest is settled by name."""
        larger = max(self, other, key=lambda powers: (powers.largest_square, powers.largest_row))
        log_spread = None
        if self.log_spread and other.log_spread:
            log_spread = self.log_spread.merge(other.log_spread)
        return replace(
            larger,
            spread=self.spread.merge(other.spread),
            log_spread=log_spread,
            weight=self.weight + other.weight,
            squares=self.squares + other.squares,
            cubes=self.cubes + other.cubes,
        )

    @property
    def skewness(self) -> float:
        """The third moment over the cube of the standard deviation."""
        skewness: float = self.cubes / self.weight / (self.squares / self.weight) ** 1.5
        return skewness


def dominant_rows(settings: Settings, models: Models) -> PostFitStep | None:
    """Give the step that names dominant rows, or None if the moments suggest that there is none."""
    if not any(map(_suspected_indicators, models.values())):
        return None
    finish = partial(_with_dominance, settings)
    return PostFitStep(finish=finish, update=_sum_powers, merge=_Powers.merge)


def _suspected_indicators(model: Model) -> list[str]:
    figures = model.findings.figures
    return [str(figure.subject) for figure in figures if figure.statistic == "dominance"]


def _sum_powers(model: Model, rows: Rows) -> Iterator[tuple[str, _Powers]]:
    """Sum the weighted squares and cubes of each suspected indicator's z-scores."""
    for name in _suspected_indicators(model):
        position = model.names.index(name)
        z = rows.x[position] / model.solution.sd[position]
        squares = rows.weights_or_ones * z**2
        largest = int(squares.argmax())
        powers = _Powers(
            weight=rows.weights_or_ones.sum(),
            squares=squares.sum(),
            cubes=(squares @ z).item(),
            largest_square=squares[largest],
            largest_row=rows.batch.label(largest),
            spread=Spread.of(z),
            log_spread=_log_spread(model, name, rows.x[position]),
        )
        yield name, powers


def _log_spread(model: Model, name: str, centred: Vector) -> Spread | None:
    """The spread of the logarithms of the source's values, if they can be taken."""
    if not _takes_log(model, name):
        return None
    position = model.names.index(name)
    values = centred + model.solution.center[position]
    if model.preparation.normalization == "minmax":
        at_zero, at_one = model.preparation.scales[position]
        values = at_zero + values * (at_one - at_zero)
    if values.min() <= 0:
        return None
    return Spread.of(np.log(values))


def _remedy(settings: Settings, model: Model, name: str, powers: _Powers) -> str | None:
    """An indicator's entry in the definition under which no row would dominate, if one is found."""
    indicator = settings.indicators.get(name)
    # The trials count each row once, and cannot undo a target or an automatic logarithm.
    if not indicator or settings.fit_weight or indicator.target or indicator.goalposts:
        return None
    if powers.log_spread and powers.log_spread.is_even():
        return f"{{direction: {indicator.direction}, transform: log}}"
    tail = powers.spread.sufficient_tail()
    if not tail or _is_logged_automatically(model, name):
        return None
    # A cap is a share of the observed values, and the trial counts the filled ones too. Where gaps
    # are filled, it cannot tell how much wider an existing cap would have to be.
    if indicator.tail and (tail <= indicator.tail or settings.missing != "exclude"):
        return None
    return f"{{direction: {indicator.direction}, winsorize: {np.format_float_positional(tail)}}}"


def _may_turn_a_weight(settings: Settings, model: Model) -> bool:
    """Whether a remedy could turn a weight against its direction, which a run refuses.

    A remedy changes the correlations, and some methods take the weights' signs from those.
    """
    signs_are_fitted = any(
        not branch.weighting.needs_directions for branch in settings.structure.walk()
    )
    return signs_are_fitted and any(direction != "free" for direction in model.directions)


def _is_logged_automatically(model: Model, name: str) -> bool:
    if name not in model.preparation.treatments:
        return False
    _floor, _cap, log_shift = model.preparation.treatments[name]
    return not np.isnan(log_shift)


def _with_dominance(settings: Settings, model: Model, powers_by_name: Totals) -> Model:
    """Replace the model's provisional figures with what its rows show."""
    findings = Findings()
    cases = []
    for name, powers in powers_by_name.items():
        findings.figure("skewness", name, powers.skewness)
        # The moments could not tell how little the furthest row weighs, so it may be harmless.
        share = powers.largest_square / powers.squares
        if share > DOMINANT_SHARE:
            findings.figure("dominance", name, share, "one row's share of the variance")
            cases.append((name, powers.largest_row, share))
    if cases:
        named = cases[:_MOST_NAMED]
        tried = {name: _remedy(settings, model, name, powers_by_name[name]) for name, _, _ in named}
        remedies = [(name, remedy) for name, remedy in tried.items() if remedy]
        findings.warn(
            "skew",
            cases=named,
            total=len(cases),
            remedies=remedies,
            may_turn=_may_turn_a_weight(settings, model),
        )
    other_figures = [figure for figure in model.findings.figures if figure.statistic != "dominance"]
    return replace(model, findings=replace(model.findings, figures=other_figures) + findings)


def _takes_log(model: Model, name: str) -> bool:
    """Whether `transform: log` can be added to an indicator: all its fitted values are above 0."""
    preparation = model.preparation
    already_reshaped = (
        *preparation.transforms,
        *preparation.targets,
        *preparation.treatments,
        *preparation.caps,
    )
    if name in already_reshaped or name not in preparation.sources:
        return False
    position = model.names.index(name)
    if preparation.normalization == "minmax":
        return bool(preparation.scales[position].min() > 0)
    # After any other scale, the model's extremes are no longer those of the source's values.
    if preparation.scales or model.extremes is None:
        return False
    lowest, _highest = model.extremes
    return bool(lowest[position] > 0)
