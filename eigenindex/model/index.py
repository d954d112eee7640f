"""The fitted model of an index: all that a run has learned from its fitted rows.

`fit` makes a `Model`, and later steps add grades, clusters and the like to it. A `FittedIndex` has
the one model of a run, or one for each period. It is stored with the results as JSON, so that a
frozen index, an explanation or an exported file can score rows just as the run did.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from eigenindex.errors import refusal
from eigenindex.model.batch import Batch, Layout
from eigenindex.model.description.findings import Audited, Findings
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.clustering.methods import Clustering
from eigenindex.pca_ops.composite.scoring import scores_of
from eigenindex.pca_ops.composite.solution import Solution
from eigenindex.pca_ops.decomposition.regression import Regression
from eigenindex.pca_ops.statistics.ranks import rows_by_group
from eigenindex.pca_ops.statistics.stability import Baseline

# The key in `FittedIndex.models` of the one model that serves all periods.
WHOLE = ""


@dataclass(frozen=True, kw_only=True)
class Model:
    """All that is needed to score a row, and to describe how it was scored.

    Its p columns are the prepared ones, with a dummy for each category of a categorical indicator.

    Attributes:
        preparation: How source values become prepared values.
        solution: How prepared values become a score and component scores.
        directions: Each column's declared direction: "higher", "lower", "target" or "free".
        rows: The number of fitted rows.
        findings: The diagnostics and notices of its fit.
        weak_signs: The components in the score whose sign is uncertain, counted from 1.
        correlation: The (p, p) analysed correlations. None if there are too many columns.
        regression: The regression on the components, if the definition has `regress`.
        supplementary: Each supplementary column's correlations with the k components, and then
            with the score.
        cuts: The ascending cuts between grades, if there are grades.
        clustering: The clusters, if there are any.
        replicates: The (replicates, p) bootstrap multipliers of the values, for rank intervals.
        audit: The rows of its audit.
        extremes: The (2, p) lowest and highest prepared values that were fitted, if known and kept.
        baseline: The fitted distributions that drift is measured against, if it is watched.
    """

    preparation: Preparation
    solution: Solution
    directions: tuple[str, ...]
    rows: int
    findings: Findings = field(default_factory=Findings)
    weak_signs: tuple[int, ...] = ()
    correlation: Matrix | None = None
    regression: Regression | None = None
    supplementary: dict[str, Vector] = field(default_factory=dict)
    cuts: Vector | None = None
    clustering: Clustering | None = None
    replicates: Matrix | None = None
    audit: tuple[Audited, ...] = ()
    extremes: Matrix | None = None
    baseline: Baseline | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the prepared columns."""
        return self.preparation.names

    @property
    def signs(self) -> Vector:
        """For each column, 1 if a higher prepared value raises the score, and otherwise -1."""
        lowers_score = np.equal(self.directions, "free") & (self.solution.weights < 0)
        # Every scale but z-scores has already reversed the indicators of which less is better.
        if not self.preparation.scales:
            lowers_score |= np.isin(self.directions, ("lower", "target"))
        return np.where(lowers_score, -1.0, 1.0)

    @property
    def statistics(self) -> set[str]:
        """The names of the figures that its fit gave."""
        return {figure.statistic for figure in self.findings.figures}

    @property
    def score_is_first_component(self) -> bool:
        """Whether `pc1` is the score, but for its origin and unit."""
        return np.flatnonzero(self.solution.component_weights).tolist() == [0]

    @property
    def is_withheld(self) -> bool:
        """Whether `keep_inputs: false` has taken fitted rows out of it that scoring needs."""
        if self.preparation.is_withheld:
            return True
        if not self.clustering:
            return False
        return self.clustering.count > 0 and len(self.clustering.anchors) == 0

    def require_whole(self) -> None:
        """Raise an `InputError` if it `is_withheld`, and so cannot score rows any more."""
        if self.is_withheld:
            raise refusal("fit.withheld")

    def best_and_worst_values(self, high_is_bad: bool) -> Matrix | None:
        """Give the (2, p) best and worst prepared values of each column among the fitted rows.

        The best value is the one that raises the score most or, if `high_is_bad`, lowers it most.
        The result is None where the model has no extremes, as under `keep_inputs: false`.
        """
        if self.extremes is None:
            return None
        more_is_better = (self.signs > 0) != high_is_bad
        return np.where(more_is_better, self.extremes[::-1], self.extremes)

    def noting(self, findings: Findings) -> "Model":
        """Give the model with more findings after its own."""
        return replace(self, findings=self.findings + findings)

    def centred(self, raw: Matrix, groups: pa.Array | None = None) -> Matrix:
        """Prepare some rows and subtract the centers, as the functions of `scoring` expect.

        Args:
            raw: The source values of rankable rows, as in `Batch.raw`. It may be overwritten.
            groups: Each row's value of `fill_by`, if the definition has that.
        """
        x = self.preparation.apply(raw, groups)
        x -= self.solution.center[:, None]
        return x

    def score(self, raw: Matrix, groups: pa.Array | None = None) -> Vector:
        """Score some rankable rows. The arguments are those of `centred`."""
        return scores_of(self.solution, self.centred(raw, groups))

    def cluster_points(self, centred: Matrix, method: str) -> Matrix:
        """Give rows as the (n, d) points that a method clusters, usually their component scores.

        Subspaces pass through the origin, so for those the values are scaled but not centred.
        """
        if method == "sparse_subspace":
            return (centred.T + self.solution.center) / self.solution.scale
        return centred.T @ self.solution.basis


@dataclass(frozen=True)
class FittedIndex:
    """The models of an index, with where they came from.

    Attributes:
        models: One model under the key `WHOLE`, or one for each period under that period's text.
        recipe: The settings that shaped the fit, as JSON. A later run compares its own with them.
        run_id: The run that fitted them.
    """

    models: dict[str, Model]
    recipe: str
    run_id: int

    @property
    def per_period(self) -> bool:
        """Whether each period has its own model."""
        return WHOLE not in self.models

    @property
    def sources(self) -> tuple[str, ...]:
        """The source indicators, in the order that the models expect."""
        any_model = next(iter(self.models.values()))
        return any_model.preparation.sources

    @property
    def kept(self) -> int:
        """The most components that any of the models keeps."""
        return max(model.solution.kept for model in self.models.values())

    def model_for(self, period: str) -> Model:
        """Give the model that scores a period. It is a `KeyError` if that period has none."""
        if self.per_period:
            return self.models[period]
        return self.models[WHOLE]


def by_model(batch: Batch, layout: Layout, per_period: bool) -> Iterator[tuple[str, Batch]]:
    """Divide a batch among the models that score it, yielding each one's key with its rows."""
    if not per_period or batch.period is None:
        yield WHOLE, batch
        return
    for period, rows in rows_by_group(batch.period):
        yield layout.periods[period], batch.take(rows)


def rankable_rows(batch: Batch, preparation: Preparation, layout: Layout) -> Batch:
    """Give the rows that a preparation can score: without too many gaps or an unknown category.

    The categories in `batch.raw` are renumbered in place, from the layout's to the preparation's.
    """
    has_unknown_category = preparation.recode(batch.raw, layout.levels)
    incomplete = batch.incomplete()
    has_enough_values = preparation.rankable(incomplete.gaps, incomplete.carried)
    unrankable = [incomplete.rows[~has_enough_values]]
    unrankable += [np.flatnonzero(unknown) for unknown in has_unknown_category.values()]
    return batch.without(np.concatenate(unrankable))
