"""The fitted model of an index."""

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
from eigenindex.pca_ops.statistics.ranks import members
from eigenindex.pca_ops.statistics.stability import Baseline

# The key of the one model that serves all periods.
WHOLE = ""


@dataclass(frozen=True)
class Model:
    """All that is needed to score a row and to describe how."""

    preparation: Preparation
    solution: Solution
    directions: tuple[str, ...]
    rows: int
    findings: Findings = field(default_factory=Findings)
    weak_signs: tuple[int, ...] = ()
    correlation: Matrix | None = None
    regression: Regression | None = None
    # Each supplementary column's correlations with the k components, then with the score.
    supplementary: dict[str, Vector] = field(default_factory=dict)
    cuts: Vector | None = None  # between grades, ascending
    clustering: Clustering | None = None
    replicates: Matrix | None = None  # (replicates, p) bootstrap multipliers of the values
    audit: tuple[Audited, ...] = ()
    extremes: Matrix | None = None  # (2, p) the lowest and highest prepared values that were fitted
    baseline: Baseline | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The indicators, with a dummy for each category."""
        return self.preparation.names

    @property
    def signs(self) -> Vector:
        """1 where a higher prepared value raises the score, and otherwise -1."""
        lower = np.isin(self.directions, ("lower", "target")) & (not self.preparation.scales)
        free = np.equal(self.directions, "free")
        return np.where(lower | (free & (self.solution.weights < 0)), -1.0, 1.0)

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
        lost_rows = self.clustering and self.clustering.count and not len(self.clustering.anchors)
        return self.preparation.is_withheld or bool(lost_rows)

    def require_whole(self) -> None:
        """Raise if it cannot score rows any more."""
        if self.is_withheld:
            raise refusal("fit.withheld")

    def best_and_worst_values(self, high_is_bad: bool) -> Matrix | None:
        """The (2, p) best and worst prepared values of each indicator among the fitted rows.

        The best value is the one that raises the score most or, if `high_is_bad`, lowers it most.
        None where the model has no extremes, as under `keep_inputs: false`.
        """
        if self.extremes is None:
            return None
        more_is_better = (self.signs > 0) != high_is_bad
        return np.where(more_is_better, self.extremes[::-1], self.extremes)

    def noting(self, found: Findings) -> "Model":
        """The model with more findings."""
        return replace(self, findings=self.findings + found)

    def centred(self, raw: Matrix, groups: pa.Array | None = None) -> Matrix:
        """Prepared values less their centers. May overwrite `raw`."""
        x = self.preparation.apply(raw, groups)
        x -= self.solution.center[:, None]
        return x

    def score(self, raw: Matrix, groups: pa.Array | None = None) -> Vector:
        """The scores of rankable rows. May overwrite `raw`."""
        return scores_of(self.solution, self.centred(raw, groups))

    def cluster_points(self, centred: Matrix, method: str) -> Matrix:
        """Rows as (n, d) points to cluster: component scores, or uncentred values for subspaces."""
        if method == "sparse_subspace":
            return (centred.T + self.solution.center) / self.solution.scale
        return centred.T @ self.solution.basis


@dataclass(frozen=True)
class FittedIndex:
    """One model, or one for each period, with the settings and the run that they came from."""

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
        return next(iter(self.models.values())).preparation.sources

    @property
    def kept(self) -> int:
        """The most components that any of the models keeps."""
        return max(model.solution.kept for model in self.models.values())

    def model_for(self, period: str) -> Model:
        """The model that scores a period."""
        return self.models[period if self.per_period else WHOLE]


def by_model(batch: Batch, layout: Layout, per_period: bool) -> Iterator[tuple[str, Batch]]:
    """The rows of a batch under the key of the model that scores them."""
    if not per_period or batch.period is None:
        yield WHOLE, batch
        return
    for code, rows in members(batch.period):
        yield layout.periods[code], batch.take(rows)


def rankable_rows(batch: Batch, preparation: Preparation, layout: Layout) -> Batch:
    """The rows that a preparation can score, with categories in its own numbering."""
    unknown = map(np.flatnonzero, preparation.recode(batch.raw, layout.levels).values())
    rows, gaps, carried = batch.incomplete()
    return batch.without(np.concatenate([rows[~preparation.rankable(gaps, carried)], *unknown]))
