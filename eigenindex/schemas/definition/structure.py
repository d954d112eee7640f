"""The shape of an index: its pillars, and the method at each level."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Discriminator, Tag
from typing_extensions import TypeAliasType

from eigenindex.errors import suggest
from eigenindex.messages import msg, quoted
from eigenindex.pca_ops.composite.aggregations import AGGREGATIONS
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.composite.weightings import WEIGHTINGS, Weighting
from eigenindex.schemas.definition.fields import (
    Name,
    Names,
    Shorthand,
    StrictModel,
    one_of,
    repeated,
)

if TYPE_CHECKING:
    from eigenindex.schemas.definition.settings import Settings

    Members = tuple[str, ...] | dict[str, "Members"]
else:
    Members = TypeAliasType(
        "Members",
        Annotated[
            Annotated[Names, Tag("<word>")] | Annotated[dict[Name, "Members"], Tag("<mapping>")],
            Discriminator(lambda value: "<mapping>" if isinstance(value, dict) else "<word>"),
        ],
    )

Method = Annotated[str, one_of(WEIGHTINGS)]
Aggregate = Annotated[str, one_of(AGGREGATIONS)]


class Level(StrictModel):
    """One step of aggregation. What it leaves out is the definition's."""

    method: Method | None = None
    aggregate: Aggregate | None = None

    shorthand = Shorthand("method")


@dataclass(frozen=True)
class Branch:
    """A pillar, or without a name the whole index. It has either indicators or children."""

    name: str
    indicators: tuple[str, ...]
    children: tuple["Branch", ...]
    level: int  # 1 is just above the indicators
    method: str
    aggregate: str

    def walk(self) -> Iterator["Branch"]:
        """This branch, and all under it."""
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def weighting(self) -> Weighting:
        """The method's entry."""
        return WEIGHTINGS[self.method]

    @property
    def key(self) -> str:
        """The key of the definition that makes it what it is."""
        geometric = self.aggregate == "geometric"
        return "`aggregate: geometric`" if geometric else f"`method: {self.method}`"

    @property
    def bounded(self) -> bool:
        """Whether it takes values from 0 to 1."""
        return self.weighting.bounded or AGGREGATIONS[self.aggregate].bounded


def branch_of(settings: "Settings", name: str, members: "Members") -> Branch:
    """Pillars with given weights are weighed by those, unless their level names a method."""
    under = members if isinstance(members, dict) else {}
    children = tuple(branch_of(settings, *pair) for pair in under.items())
    level = 1 + max((child.level for child in children), default=0)
    step = settings.levels[level - 1] if level <= len(settings.levels) else Level()
    method = step.method or settings.method
    if under.keys() & settings.pillar_weights and not (
        step.method or WEIGHTINGS[method].takes_weights
    ):
        method = "given_weights"
    aggregate = WEIGHTINGS[method].aggregate or step.aggregate or settings.aggregate
    return Branch(name, () if under else tuple(members), children, level, method, aggregate)


def pillar_conflicts(settings: "Settings") -> Iterator[str]:
    """Faults of `pillars`, `pillar_weights` and `levels`."""
    root, weights = settings.structure, settings.pillar_weights
    if settings.levels and len(settings.levels) != root.level:
        yield msg("pillars.levels", n=root.level, count=len(settings.levels))
    if not settings.pillars:
        yield from [msg("pillars.weights_alone")] if weights else ()
        return
    _, *pillars = every = list(root.walk())
    names, members = [p.name for p in pillars], [n for p in pillars for n in p.indicators]
    for name in members:
        if name not in settings.indicators:
            hint = suggest(name, settings.indicators)
            yield msg("pillars.unknown_indicator", name=name, hint=hint)
    placed = set(members)
    weighed = [one for one in every if any(child.name in weights for child in one.children)]
    # Where no method says that weights are given, one left out is likelier a slip than a 1.
    strict = () if settings.levels or WEIGHTINGS[settings.method].takes_weights else weighed
    if which := repeated(members):
        yield msg("pillars.in_several", names=quoted(which))
    if which := [n for n in settings.indicators if n not in placed]:
        yield msg("pillars.in_none", names=quoted(which))
    if which := [p.name for p in pillars if not (p.indicators or p.children)]:
        yield msg("pillars.empty", names=quoted(which))
    if which := repeated(names):
        yield msg("pillars.named_twice", names=quoted(which))
    if which := [n for n in weights if n not in names]:
        yield msg("pillars.weight_without_pillar", names=quoted(which))
    if which := [c.name for one in strict for c in one.children if c.name not in weights]:
        yield msg("pillars.pillar_without_weight", names=quoted(which))
    deaf = [one for one in weighed if not one.weighting.takes_weights]
    if which := [c.name for one in deaf for c in one.children if c.name in weights]:
        yield msg("pillars.weight_unused", names=quoted(which))
    if len(settings.pillars) < 2:
        yield msg("pillars.too_few")
    if settings.orient:
        yield msg("pillars.no_orient")


def _under(
    settings: "Settings", branches: list[Branch], test: Callable[[Any], object]
) -> list[str]:
    """The indicators under some branches that pass a test."""
    names = dict.fromkeys(n for one in branches for under in one.walk() for n in under.indicators)
    return [n for n in names if n in settings.indicators and test(settings.indicators[n])]


def unmet_needs(settings: "Settings") -> Iterator[str]:
    """What the methods need of the indicators and of their scale, and do not get."""
    every, scale = list(settings.structure.walk()), NORMALIZATIONS[settings.normalization]
    bounded = [one for one in every if one.bounded]
    directed = [one for one in every if one.indicators and one.weighting.needs_directions] + bounded
    if free := _under(settings, directed, lambda one: one.role == "free"):
        yield msg("setting.method_needs_directions", key=directed[0].key, names=quoted(free))
    if bounded and not (scale and scale.bounded):
        yield msg("setting.needs_bounded", key=bounded[0].key, normalize=settings.normalization)


def unused_keys(settings: "Settings") -> Iterator[str]:
    """Keys that the methods would ignore, or that contradict them."""
    every, indicators = list(settings.structure.walk()), settings.indicators
    lowest, where = [one for one in every if one.indicators], partial(_under, settings)
    for step in settings.levels or [Level()]:
        method, aggregate = step.method or settings.method, step.aggregate or settings.aggregate
        if WEIGHTINGS[method].aggregate and aggregate != "mean":
            yield msg("setting.own_aggregate", method=method)
    deaf = [one for one in lowest if not one.weighting.takes_weights]
    if names := where(deaf, lambda one: one.weight):
        yield msg("setting.weight_unused", names=quoted(names), method=deaf[0].method)
    plain = [one for one in lowest if not one.weighting.components]
    if names := where(plain, lambda one: one.importance != 1):
        yield msg("setting.importance_unused", names=quoted(names), method=plain[0].method)
    if settings.divide_by_kept_share and all(one.method != "variance_weighted" for one in every):
        yield msg("setting.kept_share")
    if settings.matrix == "polychoric":
        yield from _polychoric_conflicts(lowest, indicators)
    posted = [n for n, one in indicators.items() if one.goalposts]
    if settings.normalization != "goalposts":
        yield from [msg("setting.goalposts_unused", names=quoted(posted))] if posted else ()
    elif names := where(lowest, lambda one: not (one.goalposts or one.categorical)):
        yield msg("setting.goalposts_needed", names=quoted(names))


def _polychoric_conflicts(lowest: list[Branch], indicators: Mapping[str, Any]) -> Iterator[str]:
    if not any(one.weighting.standardizes for one in lowest):
        yield msg("setting.polychoric_unused", method=lowest[0].method)
    if names := [name for name, one in indicators.items() if one.categorical]:
        yield msg("setting.polychoric_categories", names=quoted(names))
