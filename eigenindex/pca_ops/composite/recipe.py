"""How the indicators are to become an index, before any data has been seen.

A recipe is the statistical part of a definition, as arrays over the prepared columns. It lets this
package fit an index without knowing about definitions. `eigenindex.model.fit.recipe_of` makes one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS, Weighting

# The name of the pillar, and of the fitted node, that stands for the whole index.
ROOT_NAME = ""


@dataclass(frozen=True, kw_only=True)
class Pillar:
    """A group of indicators that gets a score of its own. The whole index is one too.

    Attributes:
        name: Its name, which is `ROOT_NAME` for the whole index.
        columns: The positions of all the indicators under it, in the order of its `pillars`.
        method: The key in `WEIGHTINGS` of the way that it weighs its inputs.
        aggregate: The key in `AGGREGATIONS` of the way that it combines them.
        pillars: The pillars whose scores are its inputs. Without any, its inputs are its columns.
        weight: The weight that the definition gives it in the pillar above, if any.
        kept: A fixed number of components, in place of the recipe's rule.
    """

    name: str
    columns: tuple[int, ...]
    method: str
    aggregate: str = "mean"
    pillars: tuple["Pillar", ...] = ()
    weight: float | None = None
    kept: int | None = None

    @cached_property
    def level(self) -> int:
        """Its height in the tree, which is 1 just above the indicators."""
        return 1 + max((child.level for child in self.pillars), default=0)

    def walk(self) -> Iterator["Pillar"]:
        """Yield this pillar, and then all those under it."""
        yield self
        for child in self.pillars:
            yield from child.walk()


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The way from p prepared columns to an index.

    Attributes:
        names: The columns' names.
        direction: For each column, 1 if more is better, -1 if less is, and 0 if it is free.
        importance: What each column is multiplied by before the PCA.
        given_weights: The weight that the definition gives each column, or NaN where it gives none.
        standardize: Whether the PCA is of the correlations, and not of the covariances.
        components: How many components to keep: a count, a share of the variance, or a rule.
        method: The key in `WEIGHTINGS`. With `pillars`, it is that of the top level.
        aggregate: The key in `AGGREGATIONS`. With `pillars`, it is that of the top level.
        divide_by_kept_share: Whether the weights of summed components are divided by their sum.
        normalized: Whether the columns are on a scale other than z-scores. More is then better
            in all of them.
        rotate: Whether the kept components are rotated by varimax.
        unit_variance: Whether component scores have a variance of 1. Rotated ones always do.
        orient: Pairs of a component and the column that it must rise with, both counted from 0.
        pillars: The top level of pillars, if there are any.
        weighs_once: Whether all columns are weighed together, so that pillars only describe.
        rough: Whether rotation may stop early, which is enough for a refit that only gives ranks.
    """

    names: tuple[str, ...]
    direction: Vector
    importance: Vector
    given_weights: Vector
    standardize: bool = True
    components: int | float | str = 0.85
    method: str = "first_component"
    aggregate: str = "mean"
    divide_by_kept_share: bool = False
    normalized: bool = False
    rotate: bool = False
    unit_variance: bool = False
    orient: tuple[tuple[int, int], ...] = ()
    pillars: tuple[Pillar, ...] = ()
    weighs_once: bool = False
    rough: bool = False

    @property
    def weighting(self) -> Weighting:
        """The entry of its `method` in `WEIGHTINGS`."""
        return WEIGHTINGS[self.method]

    @cached_property
    def root(self) -> Pillar:
        """The whole index as a pillar."""
        columns = tuple(range(len(self.names)))
        if self.pillars:
            columns = tuple(column for pillar in self.pillars for column in pillar.columns)
        return Pillar(
            name=ROOT_NAME,
            columns=columns,
            method=self.method,
            aggregate=self.aggregate,
            pillars=self.pillars,
        )

    @property
    def methods(self) -> list[Weighting]:
        """The method of the index, and then that of each pillar."""
        return [WEIGHTINGS[pillar.method] for pillar in self.root.walk()]

    @property
    def by_components(self) -> bool:
        """Whether the score comes from the components of all the indicators together."""
        return bool(self.weighting.components) and not self.pillars and self.aggregate == "mean"

    def select(self, columns: Integers) -> "Recipe":
        """Give the recipe for the columns at some positions, without any pillars."""
        new_position = {old: new for new, old in enumerate(columns.tolist())}
        orient = tuple(
            (component, new_position[column])
            for component, column in self.orient
            if column in new_position
        )
        return replace(
            self,
            names=tuple(self.names[column] for column in new_position),
            direction=self.direction[columns],
            importance=self.importance[columns],
            given_weights=self.given_weights[columns],
            orient=orient,
            pillars=(),
        )
