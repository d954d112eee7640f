"""The sections of a definition on what is ranked and how: indicators, and groups of rows.

Each class validates its own keys, and refuses combinations of them that make no sense. Conflicts
between sections are in `conflicts`.
"""

from collections.abc import Iterator
from string import ascii_uppercase
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, Tag

from eigenindex.messages import msg
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.schemas.definition.fields import (
    LONG_FORM,
    SHORT_FORM,
    Name,
    Names,
    Numbers,
    Shorthand,
    StrictModel,
    by_shape,
    one_of,
    repeated,
)

# The direction that a draft gives an indicator of which the user has said nothing.
UNSET = "unset"
# The `weight` of grades that have equal numbers of rows, even under a `fit_weight`.
UNWEIGHTED = "none"
# The methods of clustering whose model has the component scores of every fitted row.
KEEP_ROWS = ("ward", "hdbscan")

# The most grades or clusters. It is meant to allow percentiles, and to catch a slip of the keys.
_MOST_GROUPS = 100
# The keys of an indicator that treat its values as numbers.
_NUMERIC_KEYS = {"min", "max", "transform", "winsorize", "target", "per", "goalposts"}
_CHINESE_DIRECTIONS = {"正向": "higher", "逆向": "lower", "负向": "lower"}


def _point_as_interval(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return (value, value)
    return value


def _direction_in_english(value: Any) -> Any:
    if isinstance(value, str):
        return _CHINESE_DIRECTIONS.get(value, value)
    return value


def _none_if_auto(value: Any) -> Any:
    if value == "auto":
        return None
    return value


# Each of these lets a field take a further form, and tells editors so.
_OR_POINT = BeforeValidator(
    _point_as_interval, json_schema_input_type=tuple[float, float] | float | None
)
_OR_IN_CHINESE = BeforeValidator(
    _direction_in_english,
    json_schema_input_type=Literal["higher", "lower", "free", "unset", *_CHINESE_DIRECTIONS],
)
_OR_AUTO = BeforeValidator(_none_if_auto, json_schema_input_type=int | Literal["auto"])

# The value of `winsorize`: the share of rows that is capped at each end, or "auto".
Tail = Annotated[
    Annotated[Literal["auto"], Tag(SHORT_FORM)]
    | Annotated[float, Field(gt=0, lt=0.5), Tag(LONG_FORM)],
    by_shape(lambda value: str(value).isalpha()),
]


class Indicator(StrictModel):
    """How one column enters the index."""

    direction: Annotated[Literal["higher", "lower", "free", "unset"], _OR_IN_CHINESE] = Field(
        "higher",
        description="Whether more of it raises or lowers the score, or the data decide. "
        "A run refuses `unset`.",
    )
    importance: float = Field(1.0, gt=0, description="Multiplies the standardized column.")
    min: float | None = Field(None, description="A smaller value is an error.")
    max: float | None = Field(None, description="A larger value is an error.")
    transform: Annotated[str, one_of(TRANSFORMS)] | None = None
    winsorize: Tail | None = Field(None, description="The share capped per tail, or auto.")
    target: Annotated[tuple[float, float] | None, _OR_POINT] = Field(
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
        if self.min is not None and self.max is not None and self.min > self.max:
            yield msg("setting.min_above_max", min=self.min, max=self.max)
        if self.categorical:
            yield from self._category_conflicts()
        if self.goalposts:
            yield from self._goalpost_conflicts(*self.goalposts)
        if self.distance != "lower" and not self.target:
            yield msg("setting.distance_without_target")
        if self.target:
            yield from self._target_conflicts(*self.target)

    def _category_conflicts(self) -> Iterator[str]:
        numeric = [key for key in sorted(_NUMERIC_KEYS) if getattr(self, key) is not None]
        if numeric:
            yield msg("setting.not_for_categories", key=numeric[0])
        if "direction" in self.model_fields_set and self.direction != "free":
            yield msg("setting.category_direction")

    def _goalpost_conflicts(self, low: float, high: float) -> Iterator[str]:
        if low >= high:
            yield msg("setting.goalposts_order")
        if self.transform:
            transform = TRANSFORMS[self.transform]
            if low < transform.bound or (low == transform.bound and not transform.closed):
                yield msg("setting.goalposts_domain", low=low, name=self.transform)
        if self.winsorize == "auto":
            yield msg("setting.goalposts_auto")

    def _target_conflicts(self, low: float, high: float) -> Iterator[str]:
        if "direction" in self.model_fields_set:
            yield msg("setting.target_direction")
        if low > high:
            yield msg("setting.target_interval")
        if self.transform == "log":  # a row on the target has a distance of 0
            yield msg("setting.target_log")

    @property
    def tail(self) -> float | None:
        """The fixed share that is capped in each tail, or None if there is no fixed one."""
        if self.winsorize == "auto":
            return None
        return self.winsorize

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

    quantiles: int | None = Field(
        None, ge=2, le=_MOST_GROUPS, description="This many equal shares."
    )
    weight: Name | None = Field(
        None,
        description="Equal shares of this column: by default `fit_weight`, and `none` for rows.",
    )
    cuts: Numbers = Field((), description="Fixed scores between the grades.")
    sd: Numbers = Field((), description="Cuts in standard deviations from the mean score.")
    labels: Names = ()

    shorthand = Shorthand("quantiles", str | int)

    def _conflicts(self) -> Iterator[str]:
        rules = [rule for rule in (self.quantiles, self.cuts, self.sd) if rule]
        if len(rules) != 1:
            yield msg("grades.one_rule")
        if self.weight and not self.quantiles:
            yield msg("grades.weight_needs_quantiles")
        cuts = self.cuts or self.sd
        if len(set(cuts)) < len(cuts):
            yield msg("grades.cut_twice")
        if self.labels and (len(self.labels) != self.count or repeated(self.labels)):
            yield msg("grades.labels", n=self.count)

    @property
    def count(self) -> int:
        """The number of grades."""
        return self.quantiles or len(self.cuts or self.sd) + 1

    @property
    def names(self) -> tuple[str, ...]:
        """The labels, highest first: by default letters, or numbers if those run out."""
        if self.labels:
            return self.labels
        if self.count <= len(ascii_uppercase):
            return tuple(ascii_uppercase[: self.count])
        return tuple(str(number) for number in range(1, self.count + 1))


class Clusters(StrictModel):
    """Groups of similar rows."""

    method: Literal["kmeans", "ward", "hdbscan", "gaussian_mixture", "sparse_subspace", "grid"] = (
        "kmeans"
    )
    count: Annotated[int | None, _OR_AUTO] = Field(
        None, description="The number of clusters, or auto."
    )
    min_size: int | None = Field(None, ge=2, description="The smallest cluster of hdbscan or grid.")
    cells: int | None = Field(None, ge=2, le=1000, description="Along the grid's longest side.")

    shorthand = Shorthand("method")

    def _conflicts(self) -> Iterator[str]:
        if self.count is not None and not 2 <= self.count <= _MOST_GROUPS:
            yield msg("setting.cluster_count")
        # These find the number of clusters themselves.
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
