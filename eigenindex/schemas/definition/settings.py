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
                raise ValueError(msg("setting.listed_twice", names=quoted(twice)))
            value = dict(pairs)
        if isinstance(value, dict) and len(value) > MOST_INDICATORS:
            raise ValueError(
                msg("setting.too_many_indicators", count=len(value), most=MOST_INDICATORS)
            )
        if isinstance(value, str) or (isinstance(value, dict) and len(value) < 2):
            raise ValueError(msg("setting.too_few_indicators"))
        if isinstance(value, dict):  # thousands that say only `higher` are checked once
            plain = {word: Indicator.model_validate(word) for word in ("higher", "lower", "free")}
            return {k: plain.get(v, v) if isinstance(v, str) else v for k, v in value.items()}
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
        raise ValueError(msg("setting.components", word=word))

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
            yield msg("pillars.weights_alone")
        if self.period is None and self.fit != "pooled":
            yield msg("setting.fit_needs_period")
        if self.period is None and self.missing == "carry_forward":
            yield msg("setting.carry_needs_period")
        if "max_age" in self.model_fields_set and self.missing != "carry_forward":
            yield msg("setting.max_age")
        outcomes = [self.regress] if self.regress else []
        for names, role in [
            ([*self.keys, *self.indicators], msg("setting.key_or_indicator")),
            ([*self.indicators, *outcomes], msg("setting.indicator_and_regress")),
            ([*self.indicators, *self.supplementary], msg("setting.indicator_or_supplementary")),
        ]:
            if twice := repeated(names):
                yield msg("setting.used_twice", names=quoted(twice), role=role)
                break
        for component, name in self.orient.items():
            parent = self.indicators.get(name.split("=")[0])
            if name not in self.indicators and not (parent and parent.categorical):
                hint = suggest(name, self.indicators)
                yield msg("setting.orient_unknown", component=component, name=name, hint=hint)

    def _method_conflicts(self) -> Iterator[str]:
        given, entry, method = self.model_fields_set, self.weighting, self.method
        free = [name for name, one in self.indicators.items() if one.role == "free"]
        if entry.rotation == "always" and "rotation" in given and self.rotation == "none":
            yield msg("setting.method_rotates", method=method)
        if entry.needs_directions and free:
            yield msg("setting.method_needs_directions", method=method, names=quoted(free))
        if self.pillars and (NORMALIZATIONS[self.normalization] or not entry.from_moments):
            yield msg("setting.method_and_pillars", method=method)
        if not self.rotates:
            return
        rotated = f"`{method}`" if self.rotation == "none" else "`rotation: varimax`"
        if entry.rotation == "never":
            yield msg("setting.rotated_first")
        if "component_scores" in given and self.component_scores == "raw":
            yield msg("setting.unit_scores", keys=rotated)
        if self.matrix == "covariance":
            yield msg("setting.needs_correlations", keys=rotated)
        if len({one.importance for one in self.indicators.values()}) > 1:
            yield msg("setting.needs_equal_importance", keys=rotated)

    def _pillar_conflicts(self) -> Iterator[str]:
        pillars, weights = self.pillars, self.pillar_weights
        members = [name for names in pillars.values() for name in names]
        for name in members:
            if name not in self.indicators:
                hint = suggest(name, self.indicators)
                yield msg("pillars.unknown_indicator", name=name, hint=hint)
        placed = set(members)
        faults = {
            msg("pillars.in_several"): repeated(members),
            msg("pillars.in_none"): [n for n in self.indicators if n not in placed],
            msg("pillars.empty"): [name for name, names in pillars.items() if not names],
            msg("pillars.weight_without_pillar"): [n for n in weights if n not in pillars],
            msg("pillars.pillar_without_weight"): [
                name for name in pillars if weights and name not in weights
            ],
        }
        for fault, names in faults.items():
            if names:
                yield msg("pillars.fault", names=quoted(names), fault=fault)
        if len(pillars) < 2:
            yield msg("pillars.too_few")
        if self.orient:
            yield msg("pillars.no_orient")

    def require_directions(self, lines: Mapping[str, int]) -> None:
        """Raise if a direction is unset. `lines` says where the indicators stand in a file."""
        unset = [
            msg("direction.name_and_line", name=name, line=lines[name])
            if name in lines
            else quoted([name])
            for name, one in self.indicators.items()
            if one.direction == UNSET
        ]
        if unset:
            raise refusal("direction.unset", names=listed(unset, 60))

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
