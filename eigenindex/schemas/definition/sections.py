"""The sections on what is ranked and how: the indicators, and groups of rows."""

from collections.abc import Iterator
from itertools import pairwise
from string import ascii_uppercase
from typing import Annotated, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from eigenindex.messages import msg
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.schemas.definition.fields import (
    Name,
    Names,
    Numbers,
    Shorthand,
    StrictModel,
    one_of,
)

# The direction that a draft gives an indicator of which the user has said nothing.
UNSET = "unset"
# The `weight` of grades that have equal numbers of rows, even under a `fit_weight`.
UNWEIGHTED = "none"
# The methods of clustering whose model has the component scores of every fitted row.
KEEP_ROWS = ("ward", "hdbscan")

_POINT = BeforeValidator(
    lambda value: (value, value) if isinstance(value, str | int | float) else value,
    json_schema_input_type=tuple[float, float] | float | None,
)
_DIRECTIONS = {"正向": "higher", "逆向": "lower", "负向": "lower"}
_IN_CHINESE = BeforeValidator(
    lambda value: _DIRECTIONS.get(value, value) if isinstance(value, str) else value,
    json_schema_input_type=Literal["higher", "lower", "free", "unset", *_DIRECTIONS],
)
Tail = Annotated[
    Annotated[Literal["auto"], Tag("<word>")]
    | Annotated[float, Field(gt=0, lt=0.5), Tag("<mapping>")],
    Discriminator(lambda value: "<word>" if str(value).isalpha() else "<mapping>"),
]
_AUTO = BeforeValidator(
    lambda value: None if value == "auto" else value, json_schema_input_type=int | Literal["auto"]
)


class Indicator(StrictModel):
    """How one column enters the index."""

    direction: Annotated[Literal["higher", "lower", "free", "unset"], _IN_CHINESE] = Field(
        "higher",
        description="Whether more of it raises or lowers the score, or the data decide. "
        "A run refuses `unset`.",
    )
    importance: float = Field(1.0, gt=0, description="Multiplies the standardized column.")
    min: float | None = Field(None, description="A smaller value is an error.")
    max: float | None = Field(None, description="A larger value is an error.")
    transform: Annotated[str, one_of(TRANSFORMS)] | None = None
    winsorize: Tail | None = Field(None, description="The share capped per tail, or auto.")
    target: Annotated[tuple[float, float] | None, _POINT] = Field(
        None, description="A value or interval. The indicator becomes its distance from there."
    )
    distance: Literal["higher", "lower"] = Field(
        "lower", description="With `target`: whether more distance raises or lowers the score."
    )
    categorical: bool = Field(False, description="Each category becomes a 0/1 indicator.")
    missing_codes: Numbers | None = Field(None, description="Replaces the definition's list.")
    label: Name | None = Field(None, description="What reports call it.")
    unit: Name | None = Field(None, description="Shown beside its values.")
    per: Name | None = Field(None, description="Divide by this column first.")
    goalposts: tuple[float, float] | None = Field(
        None, description="The ends of the scale under `normalize: goalposts`, the lower first."
    )
    weight: float | None = Field(None, gt=0, description="For given_weights and topsis.")

    shorthand = Shorthand("direction", words={"categorical": {"categorical": True}})

    def _conflicts(self) -> Iterator[str]:
        given = {key for key in self.model_fields_set if getattr(self, key) is not None}
        if self.min is not None and self.max is not None and self.min > self.max:
            yield msg("setting.min_above_max", min=self.min, max=self.max)
        if self.categorical:
            if numeric := given & {
                "min",
                "max",
                "transform",
                "winsorize",
                "target",
                "per",
                "goalposts",
            }:
                yield msg("setting.not_for_categories", key=min(numeric))
            if "direction" in given and self.direction != "free":
                yield msg("setting.category_direction")
        if self.goalposts:
            entry = TRANSFORMS.get(self.transform or "")
            if (low := self.goalposts[0]) >= self.goalposts[1]:
                yield msg("setting.goalposts_order")
            if entry and (low < entry.bound or (low == entry.bound and not entry.closed)):
                yield msg("setting.goalposts_domain", low=low, name=self.transform)
            if self.winsorize == "auto":
                yield msg("setting.goalposts_auto")
        if self.distance != "lower" and not self.target:
            yield msg("setting.distance_without_target")
        if self.target:
            if "direction" in given:
                yield msg("setting.target_direction")
            if self.target[0] > self.target[1]:
                yield msg("setting.target_interval")
            if self.transform == "log":
                yield msg("setting.target_log")

    @property
    def tail(self) -> float | None:
        """The fixed share that is capped in each tail."""
        return None if self.winsorize == "auto" else self.winsorize

    @property
    def role(self) -> str:
        """The direction as results show it. A distance that lowers the score is "target"."""
        if self.categorical:
            return "free"
        if not self.target:
            return self.direction
        if self.distance == "higher":
            return "higher"
        return "target"


class MeanAndSd(StrictModel):
    """Scores shifted and stretched to this mean and standard deviation."""

    mean: float
    sd: float = Field(gt=0)


class Base(StrictModel):
    """Fit on these periods only."""

    base: Names = Field(min_length=1)


class Grades(StrictModel):
    """Classes of score. The first label is the highest grade."""

    quantiles: int | None = Field(None, ge=2, le=100, description="This many equal shares.")
    weight: Name | None = Field(
        None,
        description="Equal shares of this column: by default `fit_weight`, and `none` for rows.",
    )
    cuts: Numbers = Field((), description="Fixed scores between the grades.")
    sd: Numbers = Field((), description="Cuts in standard deviations from the mean score.")
    labels: Names = ()

    shorthand = Shorthand("quantiles", str | int)

    def _conflicts(self) -> Iterator[str]:
        if sum(map(bool, (self.quantiles, self.cuts, self.sd))) != 1:
            yield msg("grades.one_rule")
        if self.weight and not self.quantiles:
            yield msg("grades.weight_needs_quantiles")
        if any(a == b for a, b in pairwise(sorted(self.cuts or self.sd))):
            yield msg("grades.cut_twice")
        if self.labels and not len(self.labels) == len(set(self.labels)) == self.count:
            yield msg("grades.labels", n=self.count)

    @property
    def count(self) -> int:
        """The number of grades."""
        return self.quantiles or len(self.cuts or self.sd) + 1

    @property
    def names(self) -> tuple[str, ...]:
        """The labels, highest first: by default letters, or numbers if those run out."""
        default = ascii_uppercase if self.count <= 26 else map(str, range(1, self.count + 1))
        return self.labels or tuple(default)[: self.count]


class Clusters(StrictModel):
    """Groups of similar rows."""

    method: Literal["kmeans", "ward", "hdbscan", "gaussian_mixture", "sparse_subspace", "grid"] = (
        "kmeans"
    )
    count: Annotated[int | None, _AUTO] = Field(
        None, description="The number of clusters, or auto."
    )
    min_size: int | None = Field(None, ge=2, description="The smallest cluster of hdbscan or grid.")
    cells: int | None = Field(None, ge=2, le=1000, description="Along the grid's longest side.")

    shorthand = Shorthand("method")

    def _conflicts(self) -> Iterator[str]:
        if self.count is not None and not 2 <= self.count <= 100:
            yield msg("setting.cluster_count")
        by_density = self.method in ("hdbscan", "grid")
        if by_density and self.count:
            yield msg("setting.hdbscan_count", method=self.method)
        if self.min_size and not by_density:
            yield msg("setting.min_size")
        if self.cells and self.method != "grid":
            yield msg("setting.cells")


class Rollup(StrictModel):
    """Mean scores of larger units, such as the states that municipalities belong to."""

    by: Names = Field(min_length=1, description="The column or columns that name the unit.")
    weight: Name | None = Field(None, description="Weigh each row by this column.")

    shorthand = Shorthand("by", str | list)
