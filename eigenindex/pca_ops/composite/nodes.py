"""A fitted index as a tree, in which each node weighs and combines indicators or other nodes.

`tree` fits the nodes, and they are stored with the model. They score rows, in NumPy and as SQL,
and share a score or its change out among the indicators. An index without pillars is a single node.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.aggregations import AGGREGATIONS, logarithm


@dataclass(frozen=True)
class Node:
    """A fitted pillar, or the whole index. Its score is ``aggregate(weights, inputs) + constant``.

    Its inputs are its children's scores or, if it `weighs_indicators`, the prepared values in its
    `columns`. Its methods always take the (p, n) prepared values of the whole index, not centred.

    Attributes:
        name: The pillar's name. It is empty for the whole index.
        columns: The positions of all the indicators under it, in the order of its children.
        weights: The multiplier of each input.
        shares: How much each child counts or, without children, each column. They sum to 1.
        method: The key in `WEIGHTINGS` of the method that gave the weights.
        aggregate: The key in `AGGREGATIONS` of the way that the inputs are combined.
        constant: What is added to the score, to centre it.
        mean: Its mean score over the fitted rows. It is right only if it is `linear` or the root.
        kept: The number of components that its method kept.
        children: The pillars directly under it.
        entropies: The entropy of each input, if the weights come from those.

    Example:
        >>> halves = np.array([0.5, 0.5])
        >>> node = Node("health", columns=(0, 2), weights=halves, shares=halves, method="")
        >>> node.score(np.array([[1.0], [100.0], [3.0]]))
        array([2.])
    """

    name: str
    columns: tuple[int, ...]
    weights: Vector
    shares: Vector
    method: str
    aggregate: str = "mean"
    constant: float = 0.0
    mean: float = 0.0
    kept: int = 1
    children: tuple["Node", ...] = ()
    entropies: Vector | None = None

    @cached_property
    def level(self) -> int:
        """Its height in the tree, which is 1 just above the indicators."""
        return 1 + max((child.level for child in self.children), default=0)

    @property
    def weighs_indicators(self) -> bool:
        """Whether it has a weight for each of its columns, and not for each of its children.

        That is so without children, and where TOPSIS has pillars that only describe the score:
        closeness to the ideal cannot be had from the closeness of each pillar.
        """
        return len(self.weights) != len(self.children)

    def walk(self) -> Iterator["Node"]:
        """Yield this node and then those under it, each before its own children."""
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def pillars(self) -> list["Node"]:
        """The nodes of every level under this one."""
        return list(self.walk())[1:]

    @cached_property
    def linear(self) -> bool:
        """Whether its score is a weighted sum of the indicators."""
        return all(node.aggregate == "mean" for node in self.walk())

    @property
    def additive(self) -> bool:
        """Whether its score, and a change of it, can be shared out among the indicators."""
        return all(AGGREGATIONS[node.aggregate].slopes for node in self.walk())

    def down(self, width: int, factors_of: Callable[["Node"], Vector]) -> Vector:
        """For each indicator, multiply some factors along the path from this node down to it.

        Args:
            width: The number of indicators in the whole index. Those not under this node get 0.
            factors_of: Gives a node's factor for each child or, without children, each column.
        """
        products = np.zeros(width)
        if not self.children:
            products[list(self.columns)] = factors_of(self)
            return products
        for factor, child in zip(factors_of(self), self.children, strict=False):
            products += factor * child.down(width, factors_of)
        return products

    def coefficients(self, width: int) -> Vector:
        """Give the multiplier of each of all the indicators in the score of a `linear` node."""
        return self.down(width, lambda node: node.weights)

    def indicator_shares(self, width: int) -> Vector:
        """Give how much each of all the indicators counts in this node, as shares of 1."""
        return self.down(width, lambda node: node.shares)

    def inputs(self, x: Matrix) -> Matrix:
        """Give the values that it combines, with a line for each of its weights."""
        if self.weighs_indicators:
            return x[list(self.columns)]
        return np.array([child.score(x) for child in self.children])

    def score(self, x: Matrix) -> Vector:
        """Give its score for each row."""
        return AGGREGATIONS[self.aggregate].apply(self.weights, self.inputs(x)) + self.constant

    def sql(self, values: Sequence[str], number: Callable[[float], str]) -> str:
        """Write `score` as SQL, given SQL for each prepared value and a way to write a number."""
        if self.weighs_indicators:
            inputs = [values[column] for column in self.columns]
        else:
            inputs = [child.sql(values, number) for child in self.children]
        weights = [number(weight) for weight in self.weights]
        return f"({AGGREGATIONS[self.aggregate].sql(weights, inputs)} + {number(self.constant)})"

    def slopes(self, before: Matrix, after: Matrix) -> Matrix:
        """Give (p, n) multipliers of each value's change, whose products sum to the score's change.

        The node must be `additive`.
        """
        slopes_of = AGGREGATIONS[self.aggregate].slopes
        assert slopes_of, "the node is additive"
        input_slopes = slopes_of(self.weights, self.inputs(before), self.inputs(after))
        if not self.children:
            return self._among_all_indicators(input_slopes, like=before)
        slopes = np.zeros(before.shape)
        for slope, child in zip(input_slopes, self.children, strict=True):
            slopes += _product(slope, child.slopes(before, after))
        return slopes

    def parts(self, x: Matrix) -> Matrix:
        """Share the score, less any constant, out among the indicators as (p, n) parts.

        A geometric mean is a product, so its parts are those of the score's logarithm.
        """
        if self.aggregate == "geometric":
            return self._parts_of_logarithm(x)
        parts: Matrix = self.slopes(x, x) * x
        return parts

    def _parts_of_logarithm(self, x: Matrix) -> Matrix:
        """Share the logarithm of the score out among the indicators."""
        if self.aggregate != "geometric":
            # Each indicator gets the same fraction of the logarithm as it has of the score. A
            # score of 0 has no such fractions, and there the indicators' shares stand in.
            score = self.score(x)
            with np.errstate(all="ignore"):
                fractions = self.parts(x) / score
            fractions = np.where(score > 0, fractions, self.indicator_shares(len(x))[:, None])
            return _product(fractions, logarithm(score))
        weights = self.weights[:, None]
        if not self.children:
            return self._among_all_indicators(_product(weights, logarithm(self.inputs(x))), like=x)
        parts = np.zeros(x.shape)
        for weight, child in zip(weights, self.children, strict=True):
            parts += _product(weight, child._parts_of_logarithm(x))
        return parts

    def _among_all_indicators(self, of_columns: Matrix, *, like: Matrix) -> Matrix:
        """Place figures for its own columns among zeros for the other indicators."""
        of_all = np.zeros(like.shape)
        of_all[list(self.columns)] = of_columns
        return of_all

    def shaken(self, draw_factors: Callable[[int], Vector]) -> "Node":
        """Give the tree with every weight times a factor, to see how much the weights matter.

        Each node's weights are then rescaled, so that together they count as much as before.

        Args:
            draw_factors: Gives as many factors as it is asked for, once for each node.
        """
        factors = draw_factors(len(self.weights))
        weights = self.weights * factors / (self.shares @ factors)
        children = tuple(child.shaken(draw_factors) for child in self.children)
        return replace(self, weights=weights, children=children)


def _product(factor: Matrix, values: Matrix) -> Matrix:
    """Multiply, but let 0 times infinity be 0. What has no weight has no part."""
    with np.errstate(invalid="ignore"):
        return np.where(factor == 0, 0.0, factor * values)
