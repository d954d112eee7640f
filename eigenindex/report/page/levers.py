"""What the page's sliders need to give the ranking of a run with other weights.

Such a run does more than multiply contributions. Under z-scores it brings each pillar back to
unit variance, and `score_scale` then rescales the index. The script (what_if.js) does both, from
the covariances of the profile's lines over the fitted rows.
"""

import numpy as np

from eigenindex.model.index import Model
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.composite.nodes import Node
from eigenindex.pca_ops.composite.scoring import contributions_of
from eigenindex.report.blocks import shortened
from eigenindex.report.page.arrays import sum_by_line
from eigenindex.report.page.templates import Json
from eigenindex.schemas.definition.settings import Settings

# Of covariances, as shares of the score's variance. The contributions have fewer.
_DECIMALS = 9
_WIDEST_NAME = 80


class Levers:
    """The sliders of one linear model: one for each pillar, and one for each line of a profile.

    `line_of_column` gives the line of each of the model's columns.
    """

    def __init__(self, model: Model, settings: Settings, line_of_column: Integers) -> None:
        self._model = model
        self._settings = settings
        self._line_of_column = line_of_column
        tree = model.solution.tree
        self._standardizes_pillars = bool(tree and tree.pillars) and not model.preparation.scales
        self._fixes_sd = settings.score_scale not in ("raw", "percent")
        # Polychoric correlations are not those of the values that are summed.
        self._knows_covariances = model.correlation is not None and settings.matrix != "polychoric"

    def tree(self) -> list[Json]:
        """Give the pillars and lines as a tree, each with its `share` of its parent's weight.

        A pillar has a `name` and what is `under` it. A line has its number in `line`.
        """
        solution = self._model.solution
        if solution.tree and solution.tree.children:
            return self._under(solution.tree)
        return self._lines(np.arange(len(self._line_of_column)), solution.weight_shares)

    def scaling(self, *, lists_fitted_rows: bool) -> Json:
        """Tell the script what to rescale, and in what its ranking will differ from a real run's.

        Args:
            lists_fitted_rows: Whether the ranking has exactly the rows that the model was fitted
                to. Only then can a scale from 0 to 100 be found again.

        Returns:
            Whether to rescale the `pillars`; whether the `score` keeps its "sd" or its "range";
            each line's mean contribution in `means`; and as `limits` the names of the words to say.
        """
        score = None
        if self._fixes_sd and self._knows_covariances:
            score = "sd"
        elif self._settings.score_scale == "percent" and lists_fitted_rows:
            score = "range"
        limits = []
        if self._standardizes_pillars and not self._knows_covariances:
            limits.append("pillarsUnscaled")
        if self._settings.score_scale != "raw" and not score:
            limits.append("scoreUnscaled")
        if self._estimates_weights_of_pillars():
            limits.append("notEstimated")
        average_row = np.zeros((len(self._line_of_column), 1))
        mean_parts, _ = contributions_of(self._model.solution, average_row)
        return {
            "pillars": self._standardizes_pillars and self._knows_covariances,
            "score": score,
            "means": sum_by_line(mean_parts[:, 0], self._line_of_column).tolist(),
            "limits": limits,
        }

    def covariance(self) -> list[list[float]] | None:
        """Give the covariances of the lines' contributions, or None if the script needs none."""
        if not (self._knows_covariances and (self._standardizes_pillars or self._fixes_sd)):
            return None
        solution = self._model.solution
        assert self._model.correlation is not None
        contribution_sds = solution.weights / solution.scale * solution.sd / solution.score_sd
        of_columns = np.outer(contribution_sds, contribution_sds) * self._model.correlation
        of_lines_with_columns = sum_by_line(of_columns, self._line_of_column)
        of_lines = sum_by_line(of_lines_with_columns.T, self._line_of_column)
        rows: list[list[float]] = of_lines.round(_DECIMALS).tolist()
        return rows

    def _estimates_weights_of_pillars(self) -> bool:
        """Whether a change within a pillar would make a run find other weights above it."""
        structure = self._settings.structure
        return any(branch.children and branch.weighting.estimated for branch in structure.walk())

    def _lines(self, columns: Integers, shares: Vector) -> list[Json]:
        """The levers for the lines of some columns, given each column's share."""
        lines = self._line_of_column[columns]
        share_of = np.bincount(lines, shares)
        return [{"line": line, "share": share_of[line]} for line in np.unique(lines).tolist()]

    def _under(self, node: Node) -> list[Json]:
        if not node.children:
            return self._lines(np.array(node.columns), node.shares)
        levers = []
        for child, share in zip(node.children, node.shares.tolist(), strict=True):
            name = shortened(child.name, _WIDEST_NAME)
            levers.append({"name": name, "share": share, "under": self._under(child)})
        return levers
