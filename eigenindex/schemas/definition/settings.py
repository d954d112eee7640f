"""The statistical settings of an index: everything that decides a row's score."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from eigenindex.errors import InputError, refusal, suggest
from eigenindex.messages import listed, msg, quoted
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS
from eigenindex.schemas.definition.conditions import Condition, parse_condition
from eigenindex.schemas.definition.fields import Name, Names, Numbers, StrictModel, one_of, repeated
from eigenindex.schemas.definition.sections import (
    UNSET,
    UNWEIGHTED,
    Base,
    Clusters,
    Grades,
    Indicator,
    MeanAndSd,
    Tail,
)
from eigenindex.schemas.definition.structure import (
    Aggregate,
    Branch,
    Level,
    Members,
    Method,
    branch_of,
    pillar_conflicts,
    unmet_needs,
    unused_keys,
)

Rule = Literal["kaiser", "parallel", "bartlett"]

MOST_INDICATORS = 50_000
# A model has these figures among its diagnostics if it was fitted so. Early models never were.
WEIGHTS_ONCE = "weights_once"
GRADES_WEIGHTED = "grades_weighted"
_NOT_OF_THE_MODEL = {
    "entity", "max_excluded", "missing_codes", "on_invalid", "max_invalid", "winsorize",
    "high_score", "checks",
}  # fmt: skip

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


def _parsed(text: str) -> str:
    parse_condition(text)
    return text


@dataclass(frozen=True, kw_only=True)
class RowCheck:
    """One entry of `checks`.

    Attributes:
        name: What messages call it.
        text: The condition as it was written.
        condition: The parsed condition.
        columns: For each of the condition's columns, its name elsewhere in the settings.
        numbers: Those of `columns` that a run reads as numbers.
    """

    name: str
    text: str
    condition: Condition
    columns: tuple[str, ...]
    numbers: frozenset[str]

    @property
    def flag(self) -> str:
        """The name of the side column that marks the rows that break it.

        It begins with a NUL, which no name in a definition can have.
        """
        return f"\0{self.name}"


class Settings(StrictModel):
    """What is ranked, and by which recipe."""

    entity: Names = Field(min_length=1, description="The column or columns that name a row.")
    period: Name | None = Field(None, description="Ranks are within each period.")
    winsorize: Tail | None = Field(None, description="For each indicator that does not say.")
    indicators: dict[Name, Indicator] = Field(description="A plain list means `higher` for each.")

    high_score: Literal["good", "bad"] = Field(
        "good", description="Changes words, obstacles and advice, and no score or rank."
    )

    matrix: Literal["correlation", "covariance", "polychoric"] = "correlation"
    components: int | float | Rule = Field(
        0.85, description="A share of variance (0.85), a count (3), or a rule."
    )
    normalize: Annotated[str, one_of(NORMALIZATIONS)] | None = Field(
        None, description="zscore by default, and minmax for entropy, critic and topsis."
    )
    method: Method = "first_component"
    aggregate: Aggregate = "mean"
    divide_by_kept_share: bool = Field(
        False, description="Divide `variance_weighted` scores by the kept share of the variance."
    )
    component_scores: Literal["raw", "unit"] = "raw"
    rotation: Literal["none", "varimax"] = "none"
    orient: dict[PositiveInt, Name] = Field(
        {}, description="Components that rise with the given indicator."
    )
    score_scale: _WordOr[Literal["raw", "unit", "percent"], MeanAndSd] = "raw"

    missing: Literal["exclude", "mean", "median", "carry_forward", "interpolate", "pca"] = "exclude"
    fill_by: Name | None = Field(None, description="Take the mean or median within these groups.")
    min_observed: float = Field(
        0.5, gt=0, le=1, description="The share of its indicators that a ranked row must have."
    )
    missing_codes: Numbers | None = Field(
        None, description="Numbers that are gaps, such as -999. [] says that none is."
    )
    max_age: PositiveInt = Field(3, description="How many periods in a row are filled.")
    checks: dict[Name, Annotated[Name, AfterValidator(_parsed)]] = Field(
        {}, description="Named SQL conditions that every row must meet, such as urban <= total."
    )
    max_excluded: float = Field(
        0.2, ge=0, le=1, description="Stop when a larger share of a period would go unranked."
    )
    on_invalid: Literal["stop", "exclude"] = Field(
        "stop", description="What a bad value or a repeated key does."
    )
    max_invalid: float = Field(0.01, ge=0, le=1, description="Stop when a larger share is invalid.")
    fit_weight: Name | None = Field(None, description="A column of survey weights.")
    fit: _WordOr[Literal["pooled", "per_period"], Base] = "pooled"

    supplementary: Names = Field((), description="Columns correlated with the components.")
    regress: Name | None = Field(None, description="A column to regress on the components.")

    grades: Grades | None = None
    clusters: Clusters | None = None
    pillars: dict[Name, Members] = Field(
        {}, description="Each with its indicators, or its pillars."
    )
    pillar_weights: dict[Name, PositiveFloat] = Field(
        {}, description="Weights of pillars among their fellows, at any level."
    )
    levels: tuple[Level, ...] = Field((), description="Each step's method, the indicators' first.")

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

    @field_validator("indicators")
    @classmethod
    def _all_winsorized(cls, given: dict[str, Indicator], info: ValidationInfo) -> Any:
        tail = info.data.get("winsorize")

        def open_to_it(one: Indicator) -> bool:
            return not (one.categorical or one.goalposts or "winsorize" in one.model_fields_set)

        chosen = filter(lambda name: open_to_it(given[name]), given) if tail else ()
        return given | {name: given[name].model_copy(update={"winsorize": tail}) for name in chosen}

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
        yield from unmet_needs(self)
        yield from unused_keys(self)
        yield from self._rotation_conflicts()
        yield from pillar_conflicts(self)
        given = self.model_fields_set
        if self.period is None and self.fit != "pooled":
            yield msg("setting.fit_needs_period")
        if self.period is None and self.fills_in_time:
            yield msg("setting.carry_needs_period", missing=self.missing)
        if "max_age" in given and not self.fills_in_time:
            yield msg("setting.max_age")
        if self.fill_by and self.missing not in ("mean", "median"):
            yield msg("setting.fill_by")
        if "min_observed" in given and self.missing == "exclude":
            yield msg("setting.min_observed")
        if "max_invalid" in given and self.on_invalid == "stop":
            yield msg("setting.max_invalid")
        if own := [name for name, one in self.indicators.items() if one.per == name]:
            yield msg("setting.per_itself", names=quoted(own))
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

    def _rotation_conflicts(self) -> Iterator[str]:
        given, steps = self.model_fields_set, list(self.structure.walk())
        always = [one.method for one in steps if one.weighting.rotation == "always"]
        if always and "rotation" in given and self.rotation == "none":
            yield msg("setting.method_rotates", method=always[0])
        if not self.rotates:
            return
        rotated = f"`{always[0]}`" if self.rotation == "none" else "`rotation: varimax`"
        if {one.weighting.components for one in steps} - {None} == {"first"}:
            yield msg("setting.rotated_first")
        if "component_scores" in given and self.component_scores == "raw":
            yield msg("setting.unit_scores", keys=rotated)
        if self.matrix == "covariance":
            yield msg("setting.needs_correlations", keys=rotated)
        if len({one.importance for one in self.indicators.values()}) > 1:
            yield msg("setting.needs_equal_importance", keys=rotated)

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
    def high_is_bad(self) -> bool:
        """Whether a high score is the worse one, as in an index of deprivation or of risk."""
        return self.high_score == "bad"

    @property
    def structure(self) -> Branch:
        """The whole index, with its pillars under it."""
        return branch_of(self, "", self.pillars or tuple(self.indicators))

    @property
    def weighs_once(self) -> bool:
        """Whether all indicators are weighed together, so that the pillars only describe."""
        if not self.pillars or self.levels or self.pillar_weights:
            return False
        return WEIGHTINGS[self.method].across_pillars

    @property
    def grade_weight(self) -> str | None:
        """The column of which quantile grades have equal shares, or None for the rows."""
        if not (self.grades and self.grades.quantiles) or self.grades.weight == UNWEIGHTED:
            return None
        return self.grades.weight or self.fit_weight

    def new_defaults(self) -> dict[str, dict[str, Any]]:
        """The defaults in use here that early versions lacked, by the figure that marks each.

        Each comes with the keys that give what those versions computed.
        """
        found: dict[str, dict[str, Any]] = {}
        if self.weighs_once:
            found[WEIGHTS_ONCE] = {"levels": (Level(method=self.method),) * self.structure.level}
        if self.grades and self.grade_weight and not self.grades.weight:
            unweighted = self.grades.model_copy(update={"weight": UNWEIGHTED})
            found[GRADES_WEIGHTED] = {"grades": unweighted}
        return found

    def as_fitted(self, statistics: Collection[str]) -> Self:
        """The settings that describe a stored model, given the names of its diagnostics."""
        settings = self
        for figure, keys in self.new_defaults().items():
            if figure not in statistics:
                settings = settings.model_copy(update=keys)
        return settings

    @property
    def normalization(self) -> str:
        """The name of the normalization: the methods' own, unless one is given."""
        bounded = any(one.weighting.bounded for one in self.structure.walk())
        return self.normalize or ("minmax" if bounded else "zscore")

    @property
    def rotates(self) -> bool:
        """Whether the kept components are rotated by varimax."""
        always = any(one.weighting.rotation == "always" for one in self.structure.walk())
        return self.rotation == "varimax" or always

    @property
    def fills_in_time(self) -> bool:
        """Whether a gap is filled from the entity's other periods."""
        return self.missing in ("carry_forward", "interpolate")

    @property
    def several_models(self) -> bool:
        """Whether the rows are divided among models."""
        return self.fit == "per_period"

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that identify a row."""
        return (*self.entity, self.period) if self.period else self.entity

    def shown_names(self, names: Iterable[str]) -> dict[str, str]:
        """What readers call some indicators or dummies. A label that two share gets the name."""
        labels = {name: one.label or name for name, one in self.indicators.items()}
        twice = set(repeated(labels.values()))
        labels = {n: f"{v} ({n})" if v in twice and v != n else v for n, v in labels.items()}
        parts = {name: (name, "", "") if name in labels else name.partition("=") for name in names}
        return {name: labels.get(own, own) + "".join(rest) for name, (own, *rest) in parts.items()}

    @property
    def components_in_score(self) -> str | None:
        """Which components of all the indicators together the score uses, if any."""
        root = self.structure
        return None if root.children or root.aggregate != "mean" else root.weighting.components

    def codes_of(self, name: str) -> tuple[float, ...] | None:
        """The numbers that are gaps in a column, or None if nothing is said about them."""
        own = self.indicators[name].missing_codes if name in self.indicators else None
        return self.missing_codes if own is None else own

    @property
    def row_keys(self) -> tuple[str, ...]:
        """The columns that tell one row of the source from all others."""
        return (*self.keys, *filter(None, [getattr(self, "by", None)]))

    def side_columns(self) -> list[str]:
        """The numeric columns that are read beside the indicators."""
        names = [*self.supplementary, self.regress, *sorted(self.weight_columns())]
        # Both sides of a division are checked as they stand in the source.
        names += [n for name, one in self.indicators.items() if one.per for n in (name, one.per)]
        return list(dict.fromkeys(filter(None, names)))

    def weight_columns(self) -> set[str]:
        """The side columns that must be complete and not negative."""
        return set(filter(None, [self.fit_weight, self.grade_weight]))

    def label_columns(self) -> list[str]:
        """The columns that put rows into groups."""
        return [self.fill_by] if self.fill_by else []

    def text_columns(self) -> dict[str, str]:
        """The columns that are read as text with each row, by the key that names them."""
        keys = ("peer_group", "fill_by", "label")
        return {key: name for key in keys if (name := getattr(self, key, None))}

    def _columns_with_a_role(self) -> list[str]:
        """The columns that some key other than `checks` names."""
        groups = [*self.label_columns(), *self.text_columns().values()]
        return [*self.row_keys, *self.indicators, *self.side_columns(), *groups]

    def row_checks(self) -> list[RowCheck]:
        """The parsed `checks`. As in SQL, a name may differ in case from the column's."""
        if not self.checks:
            return []
        known = set(self._columns_with_a_role())
        spellings = {fold(name): name for name in self._columns_with_a_role()}
        numbers = {name for name, indicator in self.indicators.items() if not indicator.categorical}
        numbers.update(self.side_columns())

        def as_spelled_elsewhere(name: str) -> str:
            if name in known:
                return name
            return spellings.get(fold(name), name)

        checks = []
        for name, text in self.checks.items():
            condition = parse_condition(text)
            columns = tuple(map(as_spelled_elsewhere, condition.columns))
            checks.append(
                RowCheck(
                    name=name,
                    text=text,
                    condition=condition,
                    columns=columns,
                    numbers=frozenset(numbers.intersection(columns)),
                )
            )
        return checks

    def check_only_columns(self) -> list[str]:
        """The columns that are read for nothing but the `checks`."""
        if not self.checks:
            return []
        known = set(self._columns_with_a_role())
        names = [name for check in self.row_checks() for name in check.columns]
        return [name for name in dict.fromkeys(names) if name not in known]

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
            include=set(Settings.model_fields) - _NOT_OF_THE_MODEL,
            exclude={
                "indicators": {"__all__": {"min", "max", "missing_codes", "label", "unit"}},
                "grades": {"labels"},
            },
            exclude_defaults=True,
        )
        # As text, because a count of 1 and a share of 1.0 compare equal as numbers.
        return recipe | {"components": str(self.components)}
