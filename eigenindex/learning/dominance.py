"""Warning of a skewed indicator whose variance comes mostly from a single row.

The fit sees only moments. Where those suggest such a row, it leaves a provisional "dominance"
figure. This step after the fit looks at the rows of those indicators. It replaces the figure with
the true one, names the row, and says whether a logarithm could help.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from eigenindex.learning.row_statistics import Models, PostFitStep, Rows
from eigenindex.model.description.diagnostics import DOMINANT_SHARE
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import Model
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Totals

# The warning lists this many indicators, and counts the rest.
_MOST_NAMED = 8


@dataclass(frozen=True, kw_only=True)
class _Powers:
    """Weighted sums of the powers of an indicator's z-scores, and the row that adds most to them.

    Attributes:
        weight: The sum of the rows' weights.
        squares: The weighted sum of the squares.
        cubes: The weighted sum of the cubes.
        largest_square: The largest weighted square of a single row.
        largest_row: That row, as a message names it.
    """

    weight: float
    squares: float
    cubes: float
    largest_square: float
    largest_row: str

    def merge(self, other: "_Powers") -> "_Powers":
        """Give the sums of both sets of rows. A tie for the largest is settled by name."""
        larger = max(self, other, key=lambda powers: (powers.largest_square, powers.largest_row))
        return replace(
            larger,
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
    return PostFitStep(finish=_with_dominance, update=_sum_powers, merge=_Powers.merge)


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
        )
        yield name, powers


def _with_dominance(model: Model, powers_by_name: Totals) -> Model:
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
        takes_log = all(_takes_log(model, name) for name, _, _ in cases)
        findings.warn("skew", cases=cases[:_MOST_NAMED], total=len(cases), takes_log=takes_log)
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
    return bool(model.extremes[0, position] > 0)
