"""A fitted index as a tree: each node weighs and aggregates indicators, or other nodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.pca_ops.composite.aggregations import AGGREGATIONS, logarithm


@dataclass(frozen=True)
class Node:
    """A pillar, or the whole index: ``aggregate(weights, inputs) + constant``.

    Its inputs are its children's scores or, if it `weighs_indicators`, the prepared values in its
    `columns`.
    """

    name: str
    columns: tuple[int, ...]  # of all the indicators under it, in the order of its children
    weights: Vector
    shares: Vector  # how much each child counts, or without any each column, summing to 1
    method: str
    aggregate: str = "mean"
    constant: float = 0.0
    mean: float = 0.0  # of its score over the fitted rows, if it is linear or the root
    kept: int = 1  # components
    children: tuple["Node", ...] = ()
    entropies: Vector | None = None  # of its inputs, where the weights come from those

    @cached_property
    def level(self) -> int:
        """1 just above the indicators."""
        return 1 + max((child.level for child in self.children), default=0)

    @property
    def weighs_indicators(self) -> bool:
        """Whether it has a weight for each of its columns, and not for each of its children.

        That is so without children, and where TOPSIS has pillars that only describe the score:
        closeness to the ideal cannot be had from the closeness of each pillar.
        """
        return len(self.weights) != len(self.children)

    def walk(self) -> Iterator["Node"]:
        """This node, and then those under it, each before its own children."""
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def pillars(self) -> list["Node"]:
        """The nodes under this one."""
        return list(self.walk())[1:]

    @cached_property
    def linear(self) -> bool:
        """Whether its score is a weighted sum of the indicators."""
        return all(node.aggregate == "mean" for node in self.walk())

    @property
    def additive(self) -> bool:
        """Whether its score, and a change of it, can be shared out among the indicators."""
        return all(AGGREGATIONS[node.aggregate].slopes for node in self.walk())

    def down(self, width: int, of: Callable[["Node"], Vector]) -> Vector:
        """For each of all the indicators, the product of some figure on the way down to it."""
        found = np.zeros(width)
        if not self.children:
            found[list(self.columns)] = of(self)
        for size, child in zip(of(self), self.children, strict=False):
            found += size * child.down(width, of)
        return found

    def coefficients(self, width: int) -> Vector:
        """The multipliers of the prepared values in a linear node's score."""
        return self.down(width, lambda node: node.weights)

    def inputs(self, x: Matrix) -> Matrix:
        """What it aggregates, given all the (p, n) prepared values."""
        if self.weighs_indicators:
            return x[list(self.columns)]
        return np.array([child.score(x) for child in self.children])

    def score(self, x: Matrix) -> Vector:
        """Its score for each row."""
        return AGGREGATIONS[self.aggregate].apply(self.weights, self.inputs(x)) + self.constant

    def sql(self, values: Sequence[str], number: Callable[[float], str]) -> str:
        """`score` as SQL, given SQL for each value and a way to write a number."""
        if self.weighs_indicators:
            inputs = [values[j] for j in self.columns]
        else:
            inputs = [child.sql(values, number) for child in self.children]
        weights = list(map(number, self.weights))
        return f"({AGGREGATIONS[self.aggregate].sql(weights, inputs)} + {number(self.constant)})"

    def slopes(self, before: Matrix, after: Matrix) -> Matrix:
        """(p, n) multipliers of each value's change that sum to the change of the score."""
        of_inputs = AGGREGATIONS[self.aggregate].slopes
        assert of_inputs, "the node is additive"
        own = of_inputs(self.weights, self.inputs(before), self.inputs(after))
        return self._spread(own, before, lambda child: child.slopes(before, after))

    def parts(self, x: Matrix) -> Matrix:
        """(p, n) parts of the score, less any constant. Of a geometric mean, of its logarithm."""
        if self.aggregate != "geometric":
            parts: Matrix = self.slopes(x, x) * x
            return parts

        def of_logarithm(child: Node) -> Matrix:
            if child.aggregate == "geometric":
                return child.parts(x)
            score, even = child.score(x), child.down(len(x), lambda node: node.shares)[:, None]
            return _times(np.where(score > 0, child.parts(x) / score, even), logarithm(score))

        weights = self.weights[:, None]
        own = weights if self.children else _times(weights, logarithm(self.inputs(x)))
        with np.errstate(all="ignore"):
            return self._spread(own, x, of_logarithm)

    def _spread(self, own: Matrix, x: Matrix, within: Callable[["Node"], Matrix]) -> Matrix:
        found = np.zeros(x.shape)
        if not self.children:
            found[list(self.columns)] = own
        for size, child in zip(own, self.children, strict=False):
            found += _times(size, within(child))
        return found

    def shaken(self, factors: Callable[[int], Vector]) -> "Node":
        """The tree with every weight times a factor, and each node's weights as large in all."""
        weights = self.weights * (by := factors(len(self.weights)))
        children = tuple(child.shaken(factors) for child in self.children)
        return replace(self, weights=weights / (self.shares @ by), children=children)


def _times(size: Matrix, values: Matrix) -> Matrix:
    """A product in which 0 times infinity is 0."""
    with np.errstate(invalid="ignore"):
        return np.where(size == 0, 0.0, size * values)
