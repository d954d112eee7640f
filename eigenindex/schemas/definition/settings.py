"""The statistical settings of an index: everything that decides a row's score.

`Settings` is what the Python API takes and what an exported model carries. A `Definition` adds to
it where the data is, and how the index is operated. docs/definition.md describes each key.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from eigenindex.errors import InputError, refusal
from eigenindex.messages import listed, msg, quoted
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS
from eigenindex.schemas.definition.conditions import Condition, parse_condition
from eigenindex.schemas.definition.conflicts import settings_conflicts
from eigenindex.schemas.definition.fields import (
    LONG_FORM,
    SHORT_FORM,
    Name,
    Names,
    Numbers,
    StrictModel,
    by_shape,
    one_of,
    repeated,
)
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
    build_branch,
)

# The rules by which the data decide how many components are kept.
Rule = Literal["kaiser", "parallel", "bartlett"]

# Meant to admit a table of gene expressions, and to refuse one that is the wrong way round.
MOST_INDICATORS = 50_000
# How many indicators without a direction a message lists: about a screenful.
_MOST_LISTED_INDICATORS = 60

# Two defaults have changed since the first versions. A model that was fitted under the present one
# has the figure of this name among its diagnostics. See `Settings.earlier_defaults`.
WEIGHTS_ONCE = "weights_once"
GRADES_WEIGHTED = "grades_weighted"

# The keys that may change under a frozen model. `winsorize` is among them only because it has been
# copied into each indicator.
_NOT_OF_THE_MODEL = {
    "entity", "max_excluded", "missing_codes", "on_invalid", "max_invalid", "winsorize",
    "high_score", "checks",
}  # fmt: skip
_NOT_OF_THE_MODEL_IN_AN_INDICATOR = {"min", "max", "missing_codes", "label", "unit"}

# A field that is either one of some words or a section, as in `fit: pooled` and `fit: {base: …}`.
_Word = TypeVar("_Word")
_Section = TypeVar("_Section")
_WordOr = Annotated[
    Annotated[_Word, Tag(SHORT_FORM)] | Annotated[_Section, Tag(LONG_FORM)],
    by_shape(lambda value: isinstance(value, str)),
]


def fold(name: str) -> str:
    """Give a name as it is matched: without letter case or outer spaces.

    >>> fold(" GDP ")
    'gdp'
    """
    return name.strip().casefold()


def _require_condition(text: str) -> str:
    parse_condition(text)
    return text


def _indicators_of_list(items: Sequence[Any]) -> dict[Any, Any]:
    """Turn a list of names, or of mappings from names, into one mapping."""
    pairs: list[tuple[Any, Any]] = []
    for item in items:
        if isinstance(item, dict):
            pairs += item.items()
        else:
            pairs.append((str(item), "higher"))
    listed_twice = repeated(name for name, _ in pairs)
    if listed_twice:
        raise ValueError(msg("setting.listed_twice", names=quoted(listed_twice)))
    return dict(pairs)


def _with_shared_directions(indicators: Mapping[Any, Any]) -> dict[Any, Any]:
    """Give all indicators that say only `higher`, say, one object, which is validated once.

    That matters when there are thousands.
    """
    shared = {word: Indicator.model_validate(word) for word in ("higher", "lower", "free")}
    entries = dict(indicators)
    for name, entry in indicators.items():
        if isinstance(entry, str) and entry in shared:
            entries[name] = shared[entry]
    return entries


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
    # Before `indicators`, whose validator reads it.
    winsorize: Tail | None = Field(None, description="For each indicator that does not say.")
    indicators: dict[Name, Indicator] = Field(description="A plain list means `higher` for each.")

    high_score: Literal["good", "bad"] = Field(
        "good", description="Changes words, obstacles and advice, and no score or rank."
    )

    # How the indicators are weighed and combined.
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

    # Which rows count, and what becomes of gaps and bad values.
    missing: Literal["exclude", "mean", "median", "carry_forward", "interpolate", "pca"] = "exclude"
    fill_by: Name | None = Field(None, description="Take the mean or median within these groups.")
    min_observed: float = Field(
        0.5, gt=0, le=1, description="The share of its indicators that a ranked row must have."
    )
    missing_codes: Numbers | None = Field(
        None, description="Numbers that are gaps, such as -999. [] says that none is."
    )
    max_age: PositiveInt = Field(3, description="How many periods in a row are filled.")
    checks: dict[Name, Annotated[Name, AfterValidator(_require_condition)]] = Field(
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

    # Columns that are compared with the components, and do not shape them.
    supplementary: Names = Field((), description="Columns correlated with the components.")
    regress: Name | None = Field(None, description="A column to regress on the components.")

    # Groups of rows, and groups of indicators.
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
    def _indicators_as_mapping(cls, value: Any) -> Any:
        """Accept a list too, and refuse too few or too many before any is validated."""
        if isinstance(value, str):
            raise ValueError(msg("setting.too_few_indicators"))
        if isinstance(value, list | tuple):
            value = _indicators_of_list(value)
        if not isinstance(value, dict):
            return value
        if len(value) < 2:
            raise ValueError(msg("setting.too_few_indicators"))
        if len(value) > MOST_INDICATORS:
            raise ValueError(
                msg("setting.too_many_indicators", count=len(value), most=MOST_INDICATORS)
            )
        return _with_shared_directions(value)

    @field_validator("indicators")
    @classmethod
    def _pass_winsorize_down(cls, indicators: dict[str, Indicator], info: ValidationInfo) -> Any:
        """Copy the top-level `winsorize` into each indicator that can take it and does not say."""
        tail = info.data.get("winsorize")
        if not tail:
            return indicators
        updated = dict(indicators)
        for name, indicator in indicators.items():
            has_its_own = "winsorize" in indicator.model_fields_set
            if not (has_its_own or indicator.categorical or indicator.goalposts):
                updated[name] = indicator.model_copy(update={"winsorize": tail})
        return updated

    @field_validator("components", mode="plain", json_schema_input_type=float | Rule)
    @classmethod
    def _share_count_or_rule(cls, value: Any) -> Any:
        """Go by how the value is written, since 1 is a count and 1.0 is all of the variance."""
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
        """Raise all conflicts together. A section, by contrast, stops at its first."""
        problems = list(self._conflicts())
        if problems:
            raise InputError(*problems)
        return self

    def _conflicts(self) -> Iterator[str]:
        return settings_conflicts(self)

    def require_directions(self, lines: Mapping[str, int]) -> None:
        """Raise an `InputError` if any direction is still `unset`, as a draft leaves them.

        Args:
            lines: The line of each indicator in the definition's file, where that is known.
        """
        unset = []
        for name, indicator in self.indicators.items():
            if indicator.direction != UNSET:
                continue
            if name in lines:
                unset.append(msg("direction.name_and_line", name=name, line=lines[name]))
            else:
                unset.append(quoted([name]))
        if unset:
            raise refusal("direction.unset", names=listed(unset, _MOST_LISTED_INDICATORS))

    # What follows from the keys for the method.

    @property
    def high_is_bad(self) -> bool:
        """Whether a high score is the worse one, as in an index of deprivation or of risk."""
        return self.high_score == "bad"

    @property
    def structure(self) -> Branch:
        """The whole index as a tree, with its pillars under it."""
        return build_branch(self, "", self.pillars or tuple(self.indicators))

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

    @property
    def normalization(self) -> str:
        """The name of the normalization: the one that is given, or else what the methods need."""
        if self.normalize:
            return self.normalize
        if any(branch.weighting.bounded for branch in self.structure.walk()):
            return "minmax"
        return "zscore"

    @property
    def rotates(self) -> bool:
        """Whether the kept components are rotated by varimax."""
        by_method = any(branch.weighting.rotation == "always" for branch in self.structure.walk())
        return self.rotation == "varimax" or by_method

    @property
    def components_in_score(self) -> str | None:
        """Which components of all the indicators together the score uses: "first" or "kept".

        It is None for a score that is made of pillars, or is no weighted sum of components.
        """
        root = self.structure
        if root.children or root.aggregate != "mean":
            return None
        return root.weighting.components

    @property
    def fills_in_time(self) -> bool:
        """Whether a gap is filled from the entity's other periods."""
        return self.missing in ("carry_forward", "interpolate")

    @property
    def several_models(self) -> bool:
        """Whether the rows are divided among models."""
        return self.fit == "per_period"

    # The columns of the source that a run reads.

    @property
    def key_names(self) -> tuple[str, ...]:
        """The columns that identify a row within one ranking: the entity, and any period."""
        if self.period:
            return (*self.entity, self.period)
        return self.entity

    @property
    def segment_keys(self) -> tuple[str, ...]:
        """The column `by` if there is one, and otherwise nothing."""
        by = getattr(self, "by", None)  # which only subclasses have
        if by:
            return (by,)
        return ()

    @property
    def row_keys(self) -> tuple[str, ...]:
        """The columns that tell a row from those of all segments: `key_names`, and any `by`."""
        return (*self.key_names, *self.segment_keys)

    def side_columns(self) -> list[str]:
        """Name the numeric columns that are read beside the indicators."""
        names = [*self.supplementary, self.regress, *sorted(self.weight_columns())]
        # Both sides of a division are validated as they stand in the source.
        for name, indicator in self.indicators.items():
            if indicator.per:
                names += [name, indicator.per]
        return list(dict.fromkeys(filter(None, names)))

    def weight_columns(self) -> set[str]:
        """Name the side columns that must be complete and not negative."""
        return set(filter(None, [self.fit_weight, self.grade_weight]))

    def label_columns(self) -> list[str]:
        """Name the columns that put rows into groups."""
        return list(filter(None, [self.fill_by]))

    def text_columns(self) -> dict[str, str]:
        """Name the columns that are read as text with each row, by the key that names them."""
        # Only a definition has the first and the last of these keys.
        names = {key: getattr(self, key, None) for key in ("peer_group", "fill_by", "label")}
        return {key: name for key, name in names.items() if name}

    def check_only_columns(self) -> list[str]:
        """Name the columns that are read for nothing but the `checks`."""
        if not self.checks:
            return []
        with_a_role = set(self._columns_with_a_role())
        names = [name for check in self.row_checks() for name in check.columns]
        return [name for name in dict.fromkeys(names) if name not in with_a_role]

    def _columns_with_a_role(self) -> list[str]:
        """Name the columns that some key other than `checks` names."""
        groups = [*self.label_columns(), *self.text_columns().values()]
        return [*self.row_keys, *self.indicators, *self.side_columns(), *groups]

    def row_checks(self) -> list[RowCheck]:
        """Give the parsed `checks`. As in SQL, a name may differ in case from the column's."""
        if not self.checks:
            return []
        exact = {name: name for name in self._columns_with_a_role()}
        folded = {fold(name): name for name in exact}
        numbers = {name for name, indicator in self.indicators.items() if not indicator.categorical}
        numbers.update(self.side_columns())

        checks = []
        for name, text in self.checks.items():
            condition = parse_condition(text)
            columns = tuple(
                exact.get(column) or folded.get(fold(column), column)
                for column in condition.columns
            )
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

    def codes_of(self, name: str) -> tuple[float, ...] | None:
        """Give the numbers that are gaps in a column, or None if nothing is said about them."""
        indicator = self.indicators.get(name)
        if indicator is None or indicator.missing_codes is None:
            return self.missing_codes
        return indicator.missing_codes

    def shown_names(self, names: Iterable[str]) -> dict[str, str]:
        """Give what readers call some indicators, or categories of one such as ``kind=urban``.

        That is the `label`, if there is one. A label that two indicators share gets the name too.

        >>> settings = Settings(entity="id", indicators={"gdp": {"label": "Output"}, "b": "lower"})
        >>> settings.shown_names(["gdp", "b"])
        {'gdp': 'Output', 'b': 'b'}
        """
        labels = {name: indicator.label or name for name, indicator in self.indicators.items()}
        ambiguous = set(repeated(labels.values()))
        for name, label in labels.items():
            if label in ambiguous and label != name:
                labels[name] = f"{label} ({name})"

        shown = {}
        for name in names:
            if name in labels:
                shown[name] = labels[name]
            else:
                indicator, sign, category = name.partition("=")
                shown[name] = labels.get(indicator, indicator) + sign + category
        return shown

    # The settings of a model that has been fitted.

    def for_scoring(self) -> Self:
        """Give the settings under which a fitted model reads new rows.

        Those need no weights or outcomes, and any share of them may have gaps or be set aside.
        """
        grades = self.grades
        if grades:
            grades = grades.model_copy(update={"weight": None})
        unused = {"fit_weight": None, "regress": None, "supplementary": ()}
        unlimited = {"max_excluded": 1.0, "max_invalid": 1.0}
        return self.model_copy(update=unused | unlimited | {"grades": grades})

    def recipe(self) -> dict[str, Any]:
        """Give the settings that a fitted model depends on, as plain data.

        A frozen model is refused when its recipe differs from the definition's. Defaults are left
        out, so that a key which a later version adds does not make it differ. This is the stored
        form of the settings, and not the `Recipe` of arrays that a fit works with.
        """
        recipe = self.model_dump(
            mode="json",
            include=set(Settings.model_fields) - _NOT_OF_THE_MODEL,
            exclude={
                "indicators": {"__all__": _NOT_OF_THE_MODEL_IN_AN_INDICATOR},
                "grades": {"labels"},
            },
            exclude_defaults=True,
        )
        # As text, because a count of 1 and a share of 1.0 compare equal as numbers.
        return recipe | {"components": str(self.components)}

    def earlier_defaults(self) -> dict[str, dict[str, Any]]:
        """Give the settings that early versions used where these rely on a default that changed.

        Returns:
            An entry for each such default. Its key is the name of the diagnostic figure that a
            model has if it was fitted under today's default. Its value has the settings that
            reproduce what the early versions computed.
        """
        earlier: dict[str, dict[str, Any]] = {}
        if self.weighs_once:
            earlier[WEIGHTS_ONCE] = {"levels": (Level(method=self.method),) * self.structure.level}
        if self.grades and self.grade_weight and not self.grades.weight:
            unweighted = self.grades.model_copy(update={"weight": UNWEIGHTED})
            earlier[GRADES_WEIGHTED] = {"grades": unweighted}
        return earlier

    def as_fitted(self, statistics: Collection[str]) -> Self:
        """Give the settings under which a stored model was really fitted.

        `statistics` are the names of its diagnostic figures. If the figure that marks a changed
        default is not among them, the model is older than that change and had the earlier one.
        """
        settings = self
        for figure, keys in self.earlier_defaults().items():
            if figure not in statistics:
                settings = settings.model_copy(update=keys)
        return settings
