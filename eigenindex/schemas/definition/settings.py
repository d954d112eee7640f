"""The statistical settings of an index: everything that decides a row's score."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    Tag,
    field_validator,
    model_validator,
)

from eigenindex.errors import InputError, refusal, suggest
from eigenindex.messages import listed, msg, quoted
from eigenindex.pca_ops.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.weightings import WEIGHTINGS, Weighting
from eigenindex.schemas.definition.fields import Name, Names, Numbers, StrictModel, one_of
from eigenindex.schemas.definition.sections import (
    UNSET,
    Base,
    Clusters,
    Grades,
    Indicator,
    MeanAndSd,
)

Rule = Literal["kaiser", "parallel", "bartlett"]

MOST_INDICATORS = 50_000

# Picking the branch by the value's shape gives one error for a bad value, not one per branch.
_BY_SHAPE = Discriminator(lambda value: "<word>" if isinstance(value, str) else "<mapping>")
_Word = TypeVar("_Word")
_Section = TypeVar("_Section")
_WordOr = Annotated[
    Annotated[_Word, Tag("<word>")] | Annotated[_Section, Tag("<mapping>")], _BY_SHAPE
]


def fold(name: str) -> str:
    """A name as it is matched: without letter case or outer spaces."""
    return name.strip().casefold()


def repeated(names: Iterable[str]) -> list[str]:
    """The names that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]


class Settings(StrictModel):
    """What is ranked, and by which recipe."""

    entity: Names = Field(min_length=1, description="The column or columns that name a row.")
    period: Name | None = Field(None, description="Ranks are within each period.")
    indicators: dict[Name, Indicator] = Field(description="A plain list means `higher` for each.")

    matrix: Literal["correlation", "covariance"] = "correlation"
    components: int | float | Rule = Field(
        0.85, description="A share of variance (0.85), a count (3), or a rule."
    )
    normalize: Annotated[str, one_of(NORMALIZATIONS)] | None = None
    method: Annotated[str, one_of(WEIGHTINGS)] = "first_component"
    component_scores: Literal["raw", "unit"] = "raw"
    rotation: Literal["none", "varimax"] = "none"
    orient: dict[PositiveInt, Name] = Field(
        {}, description="Components that rise with the given indicator."
    )
    score_scale: _WordOr[Literal["raw", "unit", "percent"], MeanAndSd] = "raw"

    missing: Literal["exclude", "mean", "median", "carry_forward", "pca"] = "exclude"
    missing_codes: Numbers | None = Field(
        None, description="Numbers that are gaps, such as -999. [] says that none is."
    )
    max_age: PositiveInt = Field(3, description="How many periods a value is carried forward.")
    max_excluded: float = Field(
        0.2, ge=0, le=1, description="Stop when a larger share of a period would go unranked."
    )
    fit_weight: Name | None = Field(None, description="A column of survey weights.")
    fit: _WordOr[Literal["pooled", "per_period"], Base] = "pooled"

    supplementary: Names = Field((), description="Columns correlated with the components.")
    regress: Name | None = Field(None, description="A column to regress on the components.")

    grades: Grades | None = None
    clusters: Clusters | None = None
    pillars: dict[Name, Names] = Field({}, description="Each pillar with its indicators.")
    pillar_weights: dict[Name, PositiveFloat] = Field(
        {}, description="Weights across the pillars, instead of a PCA."
    )

    @field_validator("indicators", mode="before")
    @classmethod
    def _indicator_list(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            pairs = [
                pair
                for item in value
                for pair in (item.items() if isinstance(item, dict) else [(str(item), "higher")])
            ]
            if twice := repeated(name for name, _ in pairs):
                raise ValueError(
                    msg("{names} is listed more than once; keep one", names=quoted(twice))
                )
            value = dict(pairs)
        if isinstance(value, dict) and len(value) > MOST_INDICATORS:
            raise ValueError(
                msg(
                    "{count:,} indicators; the limit is {most:,}",
                    count=len(value),
                    most=MOST_INDICATORS,
                )
            )
        if isinstance(value, str) or (isinstance(value, dict) and len(value) < 2):
            raise ValueError(msg("an index needs at least 2 indicators, as a list or a mapping"))
        return value

    @field_validator("components", mode="plain", json_schema_input_type=float | Rule)
    @classmethod
    def _share_count_or_rule(cls, value: Any) -> Any:
        word = str(value).strip()
        if word in get_args(Rule):
            return word
        with suppress(ValueError):
            if word.isdecimal() and int(word) >= 1:
                return int(word)
            if 0 < float(word) <= 1:
                return float(word)
        raise ValueError(
            msg(
                "'{word}' is not a share above 0 and up to 1.0 (0.85), a count (3), kaiser, "
                "parallel or bartlett",
                word=word,
            )
        )

    @model_validator(mode="after")
    def _no_conflicts(self) -> Self:
        """Unlike a section, which stops at its first, this reports them all."""
        if problems := list(self._conflicts()):
            raise InputError(*problems)
        return self

    def _conflicts(self) -> Iterator[str]:
        yield from self._method_conflicts()
        if self.pillars:
            yield from self._pillar_conflicts()
        elif self.pillar_weights:
            yield msg("`pillar_weights` needs `pillars`.")
        if self.period is None and self.fit != "pooled":
            yield msg("`fit` chooses among periods. Add `period`, or remove `fit`.")
        if self.period is None and self.missing == "carry_forward":
            yield msg("`missing: carry_forward` needs a `period`.")
        if "max_age" in self.model_fields_set and self.missing != "carry_forward":
            yield msg("`max_age` goes with `missing: carry_forward`. Remove it.")
        outcomes = [self.regress] if self.regress else []
        for names, role in [
            ([*self.keys, *self.indicators], msg("an entity, period or indicator column")),
            ([*self.indicators, *outcomes], msg("an indicator and as the `regress` column")),
            (
                [*self.indicators, *self.supplementary],
                msg("an indicator or `supplementary` column"),
            ),
        ]:
            if twice := repeated(names):
                yield msg(
                    "{names} is used twice as {role}. Keep one use.", names=quoted(twice), role=role
                )
                break
        for component, name in self.orient.items():
            parent = self.indicators.get(name.split("=")[0])
            if name not in self.indicators and not (parent and parent.categorical):
                yield msg(
                    "`orient` ties component {component} to '{name}', which is not an "
                    "indicator.{hint}",
                    component=component,
                    name=name,
                    hint=suggest(name, self.indicators),
                )

    def _method_conflicts(self) -> Iterator[str]:
        given, entry, method = self.model_fields_set, self.weighting, self.method
        free = [name for name, one in self.indicators.items() if one.role == "free"]
        if entry.rotation == "always" and "rotation" in given and self.rotation == "none":
            yield msg("`{method}` rotates by varimax. Remove `rotation: none`.", method=method)
        if entry.needs_directions and free:
            yield msg(
                "`{method}` needs every direction declared, but {names} is free or categorical. "
                "Declare `higher` or `lower`, or change `method`.",
                method=method,
                names=quoted(free),
            )
        if self.pillars and (NORMALIZATIONS[self.normalization] or not entry.from_moments):
            yield msg("`{method}` does not go with `pillars`. Remove one of them.", method=method)
        if not self.rotates:
            return
        rotated = f"`{method}`" if self.rotation == "none" else "`rotation: varimax`"
        if entry.rotation == "never":
            yield msg(
                "After `rotation: varimax` there is no first component. Use `method: "
                "variance_weighted` or `squared_loadings`, or remove `rotation`."
            )
        if "component_scores" in given and self.component_scores == "raw":
            yield msg("{keys} gives unit scores. Remove `component_scores: raw`.", keys=rotated)
        if self.matrix == "covariance":
            yield msg("{keys} needs `matrix: correlation`. Change one of them.", keys=rotated)
        if len({one.importance for one in self.indicators.values()}) > 1:
            yield msg("{keys} needs equal `importance`. Change one of them.", keys=rotated)

    def _pillar_conflicts(self) -> Iterator[str]:
        pillars, weights = self.pillars, self.pillar_weights
        members = [name for names in pillars.values() for name in names]
        for name in members:
            if name not in self.indicators:
                hint = suggest(name, self.indicators)
                yield msg(
                    "`pillars` names '{name}', which is not an indicator.{hint}",
                    name=name,
                    hint=hint,
                )
        placed = set(members)
        faults = {
            msg("is in more than one pillar. Keep it in one."): repeated(members),
            msg("is in no pillar. Add it to one."): [n for n in self.indicators if n not in placed],
            msg("is an empty pillar."): [name for name, names in pillars.items() if not names],
            msg("has a weight, but is no pillar."): [n for n in weights if n not in pillars],
            msg("has no entry in `pillar_weights`. Give every pillar one."): [
                name for name in pillars if weights and name not in weights
            ],
        }
        for fault, names in faults.items():
            if names:
                yield msg("{names} {fault}", names=quoted(names), fault=fault)
        if len(pillars) < 2:
            yield msg("`pillars` needs at least 2 pillars.")
        if self.orient:
            yield msg("Each pillar has components of its own, so remove `orient`.")

    def require_directions(self, lines: Mapping[str, int]) -> None:
        """Raise if a direction is unset. `lines` says where the indicators stand in a file."""
        unset = [
            msg("'{name}' (line {line})", name=name, line=lines[name])
            if name in lines
            else quoted([name])
            for name, one in self.indicators.items()
            if one.direction == UNSET
        ]
        if unset:
            raise refusal(
                "No direction is set for {names}, and a guess could turn the ranking upside down. "
                "Replace each `unset` with `higher` (more is better), `lower` (less is better) or "
                "`free` (the data decide), or delete the line to leave it out.",
                names=listed(unset, 60),
            )

    @property
    def weighting(self) -> Weighting:
        """The method's entry."""
        return WEIGHTINGS[self.method]

    @property
    def normalization(self) -> str:
        """The name of the normalization: the method's own, unless one is given."""
        return self.normalize or self.weighting.normalization

    @property
    def rotates(self) -> bool:
        """Whether the kept components are rotated by varimax."""
        return self.rotation == "varimax" or self.weighting.rotation == "always"

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that identify a row."""
        return (*self.entity, self.period) if self.period else self.entity

    def codes_of(self, name: str) -> tuple[float, ...] | None:
        """The numbers that are gaps in a column, or None if nothing is said about them."""
        own = self.indicators[name].missing_codes if name in self.indicators else None
        return self.missing_codes if own is None else own

    def side_columns(self) -> list[str]:
        """The numeric columns that are read beside the indicators."""
        names = [*self.supplementary, self.regress, *sorted(self.weight_columns())]
        return list(dict.fromkeys(filter(None, names)))

    def weight_columns(self) -> set[str]:
        """The side columns that must be complete and not negative."""
        return set(filter(None, [self.fit_weight, self.grades.weight if self.grades else None]))

    def label_columns(self) -> list[str]:
        """The columns that put rows into groups."""
        return []

    def for_scoring(self) -> Self:
        """The settings under which a fitted model reads new rows: no side columns needed."""
        grades = self.grades and self.grades.model_copy(update={"weight": None})
        unused = {"fit_weight": None, "regress": None, "supplementary": (), "max_excluded": 1.0}
        return self.model_copy(update=unused | {"grades": grades})

    def recipe(self) -> dict[str, Any]:
        """The settings that a fitted model depends on, as plain data.

        Defaults are left out, so a key added in a later version does not make this differ.
        """
        recipe = self.model_dump(
            mode="json",
            include=set(Settings.model_fields) - {"entity", "max_excluded", "missing_codes"},
            exclude={
                "indicators": {"__all__": {"min", "max", "missing_codes"}},
                "grades": {"labels"},
            },
            exclude_defaults=True,
        )
        # As text, because a count of 1 and a share of 1.0 compare equal as numbers.
        return recipe | {"components": str(self.components)}
