"""The sections of a definition that put rows into groups: grades, clusters and roll-ups."""

from itertools import pairwise
from string import ascii_uppercase
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from eigenindex.messages import msg
from eigenindex.schemas.definition.fields import Name, Names, Shorthand, StrictModel, as_list

Cuts = Annotated[tuple[float, ...], BeforeValidator(as_list)]


class Grades(StrictModel):
    """Classes of score. The first label is the highest grade."""

    quantiles: int | None = Field(None, ge=2, le=100, description="This many equal shares.")
    weight: Name | None = Field(None, description="Equal shares of this column, not of the rows.")
    cuts: Cuts = Field((), description="Fixed scores between the grades.")
    sd: Cuts = Field((), description="Cuts in standard deviations from the mean score.")
    labels: Names = ()

    shorthand = Shorthand("quantiles", str | int)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.quantiles, self.cuts, self.sd))) != 1:
            raise ValueError(msg("give one of `quantiles`, `cuts` and `sd`"))
        if self.weight and not self.quantiles:
            raise ValueError(msg("`weight` goes with `quantiles`; remove it"))
        if any(a == b for a, b in pairwise(sorted(self.cuts or self.sd))):
            raise ValueError(msg("a cut is given twice; keep one"))
        if self.labels and not len(self.labels) == len(set(self.labels)) == self.count:
            raise ValueError(
                msg("there are {n} grades, so give {n} different labels", n=self.count)
            )
        return self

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

    method: Literal["kmeans", "ward", "hdbscan", "gaussian_mixture", "sparse_subspace"] = "kmeans"
    count: Annotated[
        int | None,
        BeforeValidator(
            lambda value: None if value == "auto" else value,
            json_schema_input_type=int | Literal["auto"],
        ),
    ] = Field(None, description="The number of clusters, or auto.")
    min_size: int | None = Field(None, ge=2, description="The smallest cluster, for hdbscan.")

    shorthand = Shorthand("method")

    @model_validator(mode="after")
    def _fits_the_method(self) -> Self:
        if self.count is not None and not 2 <= self.count <= 100:
            raise ValueError(msg("`count` is auto, or from 2 to 100"))
        if self.method == "hdbscan" and self.count:
            raise ValueError(msg("hdbscan finds its own count; remove `count`, and see `min_size`"))
        if self.method != "hdbscan" and self.min_size:
            raise ValueError(msg("`min_size` goes with hdbscan; remove it"))
        return self


class Rollup(StrictModel):
    """Mean scores of larger units, such as the states that municipalities belong to."""

    by: Names = Field(min_length=1, description="The column or columns that name the unit.")
    weight: Name | None = Field(None, description="Weigh each row by this column.")

    shorthand = Shorthand("by", str | list)
