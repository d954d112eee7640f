"""What the page's sliders need to give the ranking of a run with other weights.

Such a run does more than multiply contributions. Under z-scores it brings each pillar back to
unit variance, and `score_scale` then rescales the index. The script does both, from the
covariances of the profile's lines over the fitted rows.
"""

import numpy as np

from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.scoring import contributions_of
from eigenindex.report.blocks import shortened
from eigenindex.report.page.rankings import Data
from eigenindex.schemas.definition.settings import Settings

# Of covariances, as shares of the score's variance. The contributions have fewer.
_DECIMALS = 9


class Levers:
    """The sliders of one linear model. `line_of` gives each prepared column's line in a profile."""

    def __init__(self, model: Model, settings: Settings, line_of: Integers) -> None:
        self._model = model
        self._settings = settings
        self._line_of = line_of
        tree = model.solution.tree
        self._pillars = tree.pillars if tree else []
        self._unit_pillars = bool(self._pillars) and not model.preparation.scales
        self._fixed_sd = settings.score_scale not in ("raw", "percent")
        # Polychoric correlations are not those of the values that are summed.
        self._correlated = model.correlation is not None and settings.matrix != "polychoric"

    def tree(self) -> list[Data]:
        """The pillars and lines as a tree, each with its share of its parent's weight."""
        solution = self._model.solution
        if solution.tree and solution.tree.children:
            return self._under(solution.tree)
        return self._lines(np.arange(len(self._line_of)), solution.weight_shares)

    def scaling(self, lists_fitted_rows: bool) -> Data:
        """What the script must rescale, and the names of the words for what it cannot.

        A scale from 0 to 100 can be found again only where the ranking is of the fitted rows.
        """
        score = None
        if self._fixed_sd and self._correlated:
            score = "sd"
        elif self._settings.score_scale == "percent" and lists_fitted_rows:
            score = "range"
        limits = []
        if self._unit_pillars and not self._correlated:
            limits.append("pillarsUnscaled")
        if self._settings.score_scale != "raw" and not score:
            limits.append("scoreUnscaled")
        if self._estimates_between_pillars():
            limits.append("notEstimated")
        average_row = np.zeros((len(self._line_of), 1))
        mean_parts, _ = contributions_of(self._model.solution, average_row)
        return {
            "pillars": self._unit_pillars and self._correlated,
            "score": score,
            "means": self._by_line(mean_parts[:, 0]).tolist(),
            "limits": limits,
        }

    def covariance(self) -> list[list[float]] | None:
        """The covariances of the lines' contributions, if the script has a use for them."""
        if not (self._correlated and (self._unit_pillars or self._fixed_sd)):
            return None
        solution = self._model.solution
        assert self._model.correlation is not None
        sizes = solution.weights / solution.scale * solution.sd / solution.score_sd
        of_columns = np.outer(sizes, sizes) * self._model.correlation
        of_lines = self._by_line(self._by_line(of_columns).T)
        rows: list[list[float]] = of_lines.round(_DECIMALS).tolist()
        return rows

    def _estimates_between_pillars(self) -> bool:
        """Whether a change within a pillar would make a run find other weights above it."""
        structure = self._settings.structure
        return any(branch.children and branch.weighting.estimated for branch in structure.walk())

    def _by_line(self, values: Matrix) -> Matrix:
        sums = np.zeros((self._line_of.max() + 1, *values.shape[1:]))
        np.add.at(sums, self._line_of, values)
        return sums

    def _lines(self, columns: Integers, shares: Vector) -> list[Data]:
        lines = self._line_of[columns]
        sums = np.bincount(lines, shares)
        return [{"line": line, "share": sums[line]} for line in np.unique(lines).tolist()]

    def _under(self, node: Node) -> list[Data]:
        if not node.children:
            return self._lines(np.array(node.columns), node.shares)
        return [
            {"name": shortened(child.name, 80), "share": share, "under": self._under(child)}
            for child, share in zip(node.children, node.shares.tolist(), strict=True)
        ]
