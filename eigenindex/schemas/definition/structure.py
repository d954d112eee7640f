"""The shape of an index: its pillars, and the method at each level.

`pillars`, `pillar_weights`, `levels`, `method` and `aggregate` are resolved here into one tree of
`Branch`, which fitting and the reports both follow. The rest of the module finds the settings that
do not fit that tree.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import Tag
from typing_extensions import TypeAliasType

from eigenindex.errors import suggest
from eigenindex.messages import Message, msg, quoted
from eigenindex.pca_ops.composite.aggregations import AGGREGATIONS
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS, Weighting
from eigenindex.schemas.definition.fields import (
    LONG_FORM,
    SHORT_FORM,
    Name,
    Names,
    Shorthand,
    StrictModel,
    by_shape,
    one_of,
    repeated,
)
from eigenindex.schemas.definition.sections import Indicator

# What a pillar has under it: a list of indicators, or a mapping of further pillars. mypy and
# pydantic each need this recursive type written in their own way.
if TYPE_CHECKING:
    from eigenindex.schemas.definition.settings import Settings

    Members = tuple[str, ...] | dict[str, "Members"]
else:
    Members = TypeAliasType(
        "Members",
        Annotated[
            Annotated[Names, Tag(SHORT_FORM)] | Annotated[dict[Name, "Members"], Tag(LONG_FORM)],
            by_shape(lambda value: not isinstance(value, dict)),
        ],
    )

Method = Annotated[str, one_of(WEIGHTINGS)]
Aggregate = Annotated[str, one_of(AGGREGATIONS)]


class Level(StrictModel):
    """One step of aggregation. What it leaves out is the definition's."""

    method: Method | None = None
    aggregate: Aggregate | None = None

    shorthand = Shorthand("method")


@dataclass(frozen=True, kw_only=True)
class Branch:
    """A pillar, or the whole index. It has either indicators or children.

    Attributes:
        name: The pillar's name. The whole index has an empty one.
        indicators: The indicators directly under it.
        children: The pillars directly under it.
        level: 1 just above the indicators, and otherwise one more than its highest child.
        method: How its parts are weighed, as a name in `WEIGHTINGS`.
        aggregate: How they are combined, as a name in `AGGREGATIONS`.
    """

    name: str
    indicators: tuple[str, ...]
    children: tuple["Branch", ...]
    level: int
    method: str
    aggregate: str

    def walk(self) -> Iterator["Branch"]:
        """Give this branch, and then all that are under it."""
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def weighting(self) -> Weighting:
        """What its method does and needs."""
        return WEIGHTINGS[self.method]

    @property
    def quoted_setting(self) -> str:
        """The setting from which this branch's needs come, as a message quotes it."""
        if self.aggregate == "geometric":
            return "`aggregate: geometric`"
        return f"`method: {self.method}`"

    @property
    def bounded(self) -> bool:
        """Whether it needs values from 0 to 1."""
        return self.weighting.bounded or AGGREGATIONS[self.aggregate].bounded


def build_branch(settings: "Settings", name: str, members: "Members") -> Branch:
    """Resolve a pillar, and all under it, with the method and the aggregate of its level."""
    indicators: tuple[str, ...] = ()
    children: tuple[Branch, ...] = ()
    if isinstance(members, dict):
        children = tuple(build_branch(settings, child, under) for child, under in members.items())
    else:
        indicators = tuple(members)
    level = 1 + max((child.level for child in children), default=0)

    step = Level()
    if level <= len(settings.levels):
        step = settings.levels[level - 1]
    method = step.method or settings.method
    # Pillars with given weights are weighed by those, unless their level names a method.
    has_weights = any(child.name in settings.pillar_weights for child in children)
    if has_weights and not step.method and not WEIGHTINGS[method].takes_weights:
        method = "given_weights"
    return Branch(
        name=name,
        indicators=indicators,
        children=children,
        level=level,
        method=method,
        aggregate=WEIGHTINGS[method].aggregate or step.aggregate or settings.aggregate,
    )


def pillar_conflicts(settings: "Settings") -> Iterator[Message]:
    """Give the faults of `pillars`, `pillar_weights` and `levels`."""
    root = settings.structure
    if settings.levels and len(settings.levels) != root.level:
        yield msg("pillars.levels", n=root.level, count=len(settings.levels))
    if not settings.pillars:
        if settings.pillar_weights:
            yield msg("pillars.weights_alone")
        return
    yield from _membership_conflicts(settings, root)
    yield from _pillar_weight_conflicts(settings, root)
    if len(settings.pillars) < 2:
        yield msg("pillars.too_few")
    if settings.orient:
        yield msg("pillars.no_orient")


def _membership_conflicts(settings: "Settings", root: Branch) -> Iterator[Message]:
    """Require each indicator to be in one pillar, and each pillar to have a name and members."""
    _root, *pillars = root.walk()
    members = [name for pillar in pillars for name in pillar.indicators]
    for name in members:
        if name not in settings.indicators:
            hint = suggest(name, settings.indicators)
            yield msg("pillars.unknown_indicator", name=name, hint=hint)

    in_several = repeated(members)
    if in_several:
        yield msg("pillars.in_several", names=quoted(in_several))
    placed = set(members)
    in_none = [name for name in settings.indicators if name not in placed]
    if in_none:
        yield msg("pillars.in_none", names=quoted(in_none))
    empty = [pillar.name for pillar in pillars if not (pillar.indicators or pillar.children)]
    if empty:
        yield msg("pillars.empty", names=quoted(empty))
    named_twice = repeated(pillar.name for pillar in pillars)
    if named_twice:
        yield msg("pillars.named_twice", names=quoted(named_twice))


def _pillar_weight_conflicts(settings: "Settings", root: Branch) -> Iterator[Message]:
    """Require each of the `pillar_weights` to be used, and none to be forgotten."""
    weights = settings.pillar_weights
    _root, *pillars = root.walk()
    names = {pillar.name for pillar in pillars}
    without_pillar = [name for name in weights if name not in names]
    if without_pillar:
        yield msg("pillars.weight_without_pillar", names=quoted(without_pillar))

    without_weight = []
    unused = []
    for parent in root.walk():
        weighed = [child.name for child in parent.children if child.name in weights]
        if weighed:
            without_weight += [child.name for child in parent.children if child.name not in weights]
        if not parent.weighting.takes_weights:
            unused += weighed
    # Where no method says that weights are given, one left out is likelier a slip than a 1.
    weights_are_implied = not (settings.levels or WEIGHTINGS[settings.method].takes_weights)
    if without_weight and weights_are_implied:
        yield msg("pillars.pillar_without_weight", names=quoted(without_weight))
    if unused:
        yield msg("pillars.weight_unused", names=quoted(unused))


def unmet_needs(settings: "Settings") -> Iterator[Message]:
    """Report methods that need directions, or values from 0 to 1, and do not get them."""
    branches = list(settings.structure.walk())
    needing_bounds = [branch for branch in branches if branch.bounded]
    needing_directions = [
        branch for branch in branches if branch.indicators and branch.weighting.needs_directions
    ]
    needing_directions += needing_bounds
    without_direction = _indicators_under(
        settings, needing_directions, lambda indicator: indicator.role == "free"
    )
    if without_direction:
        setting = needing_directions[0].quoted_setting
        yield msg("setting.method_needs_directions", key=setting, names=quoted(without_direction))
    scale = NORMALIZATIONS[settings.normalization]
    if needing_bounds and not (scale and scale.bounded):
        setting = needing_bounds[0].quoted_setting
        yield msg("setting.needs_bounded", key=setting, normalize=settings.normalization)


def unused_keys(settings: "Settings") -> Iterator[Message]:
    """Give the keys that the methods would ignore, or that contradict them."""
    for step in settings.levels or [Level()]:
        method = step.method or settings.method
        aggregate = step.aggregate or settings.aggregate
        if WEIGHTINGS[method].aggregate and aggregate != "mean":
            yield msg("setting.own_aggregate", method=method)

    branches = list(settings.structure.walk())
    leaf_branches = [branch for branch in branches if branch.indicators]
    yield from _unused_weights(settings, leaf_branches)
    methods = {branch.method for branch in branches}
    if settings.divide_by_kept_share and "variance_weighted" not in methods:
        yield msg("setting.kept_share")
    if settings.matrix == "polychoric":
        yield from _polychoric_conflicts(settings, leaf_branches)
    yield from _goalpost_conflicts(settings, leaf_branches)


def _unused_weights(settings: "Settings", leaf_branches: Sequence[Branch]) -> Iterator[Message]:
    """Find each `weight` and `importance` of an indicator whose method has no use for it."""
    ignoring_weights = [branch for branch in leaf_branches if not branch.weighting.takes_weights]
    names = _indicators_under(settings, ignoring_weights, lambda indicator: bool(indicator.weight))
    if names:
        yield msg("setting.weight_unused", names=quoted(names), method=ignoring_weights[0].method)
    ignoring_importance = [branch for branch in leaf_branches if not branch.weighting.components]
    names = _indicators_under(
        settings, ignoring_importance, lambda indicator: indicator.importance != 1
    )
    if names:
        yield msg(
            "setting.importance_unused", names=quoted(names), method=ignoring_importance[0].method
        )


def _polychoric_conflicts(
    settings: "Settings", leaf_branches: Sequence[Branch]
) -> Iterator[Message]:
    if not any(branch.weighting.standardizes for branch in leaf_branches):
        yield msg("setting.polychoric_unused", method=leaf_branches[0].method)
    names = [name for name, indicator in settings.indicators.items() if indicator.categorical]
    if names:
        yield msg("setting.polychoric_categories", names=quoted(names))


def _goalpost_conflicts(settings: "Settings", leaf_branches: Sequence[Branch]) -> Iterator[Message]:
    """Require `goalposts` of every measured indicator under that normalization, else of none."""
    if settings.normalization == "goalposts":
        names = _indicators_under(
            settings,
            leaf_branches,
            lambda indicator: not (indicator.goalposts or indicator.categorical),
        )
        if names:
            yield msg("setting.goalposts_needed", names=quoted(names))
        return
    names = [name for name, indicator in settings.indicators.items() if indicator.goalposts]
    if names:
        yield msg("setting.goalposts_unused", names=quoted(names))


def _indicators_under(
    settings: "Settings", branches: Sequence[Branch], test: Callable[[Indicator], bool]
) -> list[str]:
    """Name the indicators, at any depth under some branches, that pass a test."""
    names: list[str] = []
    for branch in branches:
        for descendant in branch.walk():
            names += descendant.indicators
    # A pillar may name an unknown indicator, which is reported elsewhere.
    declared = [name for name in dict.fromkeys(names) if name in settings.indicators]
    return [name for name in declared if test(settings.indicators[name])]
