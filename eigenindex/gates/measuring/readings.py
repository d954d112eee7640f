"""What a measure is, and the two forms of reading that it may give.

A measure is a function of a `Step`. Its reading is a `Count` or an `Estimate`, which is never
negative and is higher the odder the step. A reading has one number for each indicator, or a single
one if it is about whole rows. It is NaN where it cannot be known.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from eigenindex.gates.measuring.steps import Step
from eigenindex.pca_ops.arrays import Mask, Vector

# Each measure's figures for one step, by the measure's name. Later runs remember no more than this.
Figures = dict[str, Vector]


@dataclass(frozen=True)
class Count:
    """So many cases out of a total.

    Attributes:
        cases: How many rows are of the kind that is counted.
        total: How many were looked at.
        suspects: Which (p, n) cells of the step's sample are cases, or which (1, n) rows. It is
            None if the cases are not among the period's rows.
    """

    cases: Vector
    total: Vector | float
    suspects: Mask | None = None
    ceiling = 1.0

    @property
    def figure(self) -> Vector:
        """The share of the cases."""
        return self.cases / np.where(self.total > 0, self.total, np.nan)

    @property
    def resolution(self) -> Vector | float:
        """The smallest figure above 0 that it could have had."""
        return 1 / np.maximum(self.total, 1)

    def errors_above(self, limit: Vector) -> Vector:
        """Tell by how many standard errors the figure exceeds a limit.

        This is the root of the binomial deviance, which holds for a few cases as well as for many.
        """
        share = self.figure
        of_cases = np.where(share > 0, share * np.log(share / limit), 0)
        of_others = np.where(share < 1, (1 - share) * np.log((1 - share) / (1 - limit)), 0)
        errors: Vector = np.sign(share - limit) * np.sqrt(2 * self.total * (of_cases + of_others))
        return errors


@dataclass(frozen=True)
class Estimate:
    """A figure with its standard error.

    Attributes:
        figure: The estimate.
        error: How much it would vary from one sample of the rows to another.
        suspects: The cells or rows that make it so high, as in `Count`. None stands for all.
    """

    figure: Vector
    error: Vector | float = 0.0
    suspects: Mask | None = None
    ceiling = np.inf
    resolution = 0.0

    def errors_above(self, limit: Vector) -> Vector:
        """Tell by how many standard errors the figure exceeds a limit."""
        return (self.figure - limit) / self.error


Reading = Count | Estimate
_R = TypeVar("_R", bound=Reading)
_About = Literal["cells", "column", "rows", "entities", "ranks"]


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A function that reads a step, with what the rule needs to know of it.

    Attributes:
        name: The function's name, under which its figures are stored and worded.
        read: The function.
        assumed: The figure that real data are taken to reach, as long as the index has no history
            to tell. Each earlier step lessens its weight.
        about: Whether it tells of some *cells* of a column, of a whole *column*, of the values of
            some *rows*, of which *entities* there are, or of their finished *ranks*.
        needs_history: Whether any figure at all may be right for some index, as a share of zeros
            may. It is then not judged until the index has had one.
        is_exact: Whether it counts over all rows what a sound column may never have at all.
        is_indirect: Whether a fault in one column raises it in others too. It then counts only
            where no other measure has found the fault.
        is_erratic: Whether real data break its records by far, as they do with any figure that
            rests on a single row or a single event. The rule then allows a wider margin.
        is_logarithm: Whether its figure is that of a factor, which messages then give.
        is_loss: Whether its figure is 1 less what remains, which messages then give.
    """

    name: str
    read: Callable[[Step], Reading]
    assumed: float
    about: _About
    needs_history: bool = False
    is_exact: bool = False
    is_indirect: bool = False
    is_erratic: bool = False
    is_logarithm: bool = False
    is_loss: bool = False

    @property
    def is_by_column(self) -> bool:
        """Whether its reading has a number for each indicator."""
        return self.about in ("cells", "column")


MEASURES: dict[str, Measure] = {}


def measure(
    about: _About, *, assumed: float, **traits: bool
) -> Callable[[Callable[[Step], _R]], Callable[[Step], _R]]:
    """Enter a function in `MEASURES`. The arguments are the attributes of `Measure`."""

    def enter(read: Callable[[Step], _R]) -> Callable[[Step], _R]:
        name = read.__name__
        MEASURES[name] = Measure(name=name, read=read, assumed=assumed, about=about, **traits)
        return read

    return enter


def count_of_cells(suspects: Mask, looked_at: Mask) -> Count:
    """Count the marked (p, n) cells, or (1, n) rows, among those that could be looked at."""
    suspects = suspects & looked_at
    return Count(suspects.sum(axis=1, dtype=float), looked_at.sum(axis=1, dtype=float), suspects)


def read_values(step: Step) -> dict[str, Reading]:
    """Take every measure of a step that needs no finished ranks."""
    return {name: entry.read(step) for name, entry in MEASURES.items() if entry.about != "ranks"}


def read_ranks(step: Step) -> dict[str, Reading]:
    """Take the other measures."""
    return {name: entry.read(step) for name, entry in MEASURES.items() if entry.about == "ranks"}


def figures_of(readings: dict[str, Reading]) -> Figures:
    """Give what later runs remember of some readings."""
    return {name: reading.figure for name, reading in readings.items()}
