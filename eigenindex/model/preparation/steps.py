"""From a source's values to the values that are analysed: targets, transforms, caps and fills."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.errors import refusal
from eigenindex.model.batch import Levels
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix, Vector
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.pca_ops.composite.transforms import TRANSFORMS
from eigenindex.pca_ops.decomposition.completion import Completion
from eigenindex.pca_ops.statistics.outliers import treated
from eigenindex.schemas.definition.settings import Settings


@dataclass(frozen=True)
class Preparation:
    """What happens to each indicator, including all that was learned from the data.

    The steps come in this order: division, which a scan has done, distance from a target,
    transform, dummies, caps, fills, treatment of skew, normalization.
    """

    sources: tuple[str, ...]
    missing: str
    targets: dict[str, tuple[float, ...]] = field(default_factory=dict)
    transforms: dict[str, str] = field(default_factory=dict)
    levels: Levels = field(default_factory=dict)
    caps: dict[str, tuple[float, ...]] = field(default_factory=dict)
    fills: Vector | None = None
    completion: Completion | None = None
    normalization: str = "zscore"
    scales: tuple[Vector, ...] = ()  # what it learned of each prepared column
    per: dict[str, str] = field(default_factory=dict)
    min_observed: float = 0.5
    groups: tuple[str, ...] = ()  # of `fill_by`
    group_fills: Matrix | None = None  # (p, groups)
    treatments: dict[str, Vector] = field(default_factory=dict)

    @classmethod
    def declared(cls, settings: Settings, sources: tuple[str, ...], levels: Levels) -> Self:
        """The part that the definition gives, before anything is learned."""
        indicators = [(name, settings.indicators[name]) for name in sources]
        return cls(
            sources,
            settings.missing,
            targets={name: one.target for name, one in indicators if one.target},
            transforms={name: one.transform for name, one in indicators if one.transform},
            levels=levels,
            per={name: one.per for name, one in indicators if one.per},
            min_observed=settings.min_observed,
        )

    @cached_property
    def columns(self) -> list[tuple[str, str | None]]:
        """Each prepared column's source indicator, and its category if it is a dummy."""
        return [
            (source, level) for source in self.sources for level in self.levels.get(source, [None])
        ]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The prepared columns' names. A dummy is ``indicator=category``."""
        return tuple(s if level is None else f"{s}={level}" for s, level in self.columns)

    @cached_property
    def origin(self) -> Integers:
        """Each prepared column's place among the sources."""
        return np.array([self._place[source] for source, _ in self.columns])

    @cached_property
    def _place(self) -> dict[str, int]:
        return {source: place for place, source in enumerate(self.sources)}

    @property
    def fills_gaps(self) -> bool:
        """Whether a row with gaps can be scored."""
        return self.missing in ("mean", "median", "pca")

    @property
    def keeps_values(self) -> bool:
        """Whether the prepared values of a ranked row are the source's own."""
        shaped = self.targets or self.transforms or self.levels or self.caps
        return self.missing == "exclude" and not (shaped or self.treatments or self.scales)

    @property
    def denominators(self) -> list[str]:
        """The columns that indicators are divided by."""
        return sorted(set(self.per.values()))

    @property
    def by_rank(self) -> bool:
        """Whether its scales are lines through knots."""
        normalization = NORMALIZATIONS[self.normalization]
        return bool(normalization and normalization.by_rank)

    def without_rank_scales(self) -> Self:
        """The preparation without its knots, which are the fitted values themselves."""
        if not self.by_rank:
            return self
        return replace(self, scales=(np.empty(0),) * len(self.scales))

    @property
    def is_withheld(self) -> bool:
        """Whether it has lost its knots, and so cannot prepare a row."""
        return any(not len(scale) for scale in self.scales)

    @property
    def most_gaps(self) -> int:
        """How many of a ranked row's values may be unobserved."""
        return int(len(self.sources) * (1 - self.min_observed) + 1e-9)

    @property
    def stores_codes(self) -> bool:
        """Whether a row's dummies follow from its categories alone, and need not be stored."""
        return bool(self.levels) and self.completion is None and not self.scales

    @cached_property
    def dummies(self) -> tuple[Vector, Vector]:
        """Each prepared column's code and the value of its gaps; NaN where it has none."""
        codes = [np.nan if c is None else self.levels[s].index(c) for s, c in self.columns]
        return np.array(codes, float), np.full(
            len(codes), np.nan
        ) if self.fills is None else self.fills

    def by_source(self, x: Matrix, raw: Matrix) -> Matrix:
        """Prepared values with one column for each source: a category keeps its code from `raw`."""
        first = np.searchsorted(self.origin, np.arange(len(self.sources)))
        return np.where(np.isnan(self.dummies[0][first, None]), x[first], raw)

    def recode(self, raw: Matrix, levels: Levels) -> dict[str, Mask]:
        """Renumber categories from `levels` to this preparation's.

        One that it does not know becomes NaN. Gives those rows, by indicator.
        """
        unknown = {}
        for source, own in self.levels.items():
            theirs = levels.get(source, ())
            if theirs != own:
                codes = [own.index(level) if level in own else np.nan for level in theirs]
                column = raw[self._place[source]]
                given = ~np.isnan(column)
                column[:] = np.array([*codes, np.nan])[np.nan_to_num(column, nan=-1).astype(int)]
                unknown[source] = given & np.isnan(column)
        return unknown

    def rankable(self, gaps: Mask, carried: Mask | None) -> Mask:
        """The rows that can be scored."""
        complete: Mask = ~np.logical_or.reduce(gaps)
        if self.missing == "exclude":
            return complete
        unobserved = (gaps if carried is None else gaps | carried).sum(axis=0)
        enough: Mask = unobserved <= self.most_gaps
        return enough if self.fills_gaps else enough & complete

    def shape(self, raw: Matrix) -> Matrix:
        """Every step before the fills. May overwrite `raw`."""
        # Validation reports a value outside a transform's domain, by entity.
        with np.errstate(all="ignore"):
            for source, (low, high) in self.targets.items():
                column = raw[self._place[source]]
                column[:] = np.abs(column - np.clip(column, low, high))
            for source, transform in self.transforms.items():
                column = raw[self._place[source]]
                TRANSFORMS[transform].apply(column, out=column)
        for source, (low, high) in self.caps.items():
            column = raw[self._place[source]]
            np.clip(column, low, high, out=column)
        if not self.levels:
            return raw
        x = raw[self.origin]
        for column, (source, level) in zip(x, self.columns, strict=True):
            if level is not None:
                code = self.levels[source].index(level)
                column[:] = np.where(np.isnan(column), np.nan, column == code)
        return x

    def filled(self, raw: Matrix, groups: pa.Array | None = None) -> Matrix:
        """Every step up to the fills. `groups` has each row's `fill_by`. May overwrite `raw`."""
        x = self.shape(raw)
        if self.fills is not None:
            columns, rows = np.divmod(np.flatnonzero(np.isnan(x)), x.shape[1])
            fills = self.fills[columns]
            if self.group_fills is not None and groups is not None:
                known = pa.array(self.groups, groups.type)
                places = pc.index_in(groups.take(rows), known).fill_null(-1).to_numpy()
                fills = np.column_stack([self.group_fills, self.fills])[columns, places]
            x[columns, rows] = fills
        elif self.completion is not None:
            self.completion.fill(x)
        return x

    def apply(self, raw: Matrix, groups: pa.Array | None = None) -> Matrix:
        """The prepared values of (sources, n) data. May overwrite `raw`."""
        return self.scaled(self.filled(raw, groups))

    def scaled(self, x: Matrix) -> Matrix:
        """The steps after the fills, in place."""
        if self.is_withheld:
            raise refusal("fit.withheld")
        for name, treatment in self.treatments.items():
            column = x[self.names.index(name)]
            column[:] = treated(column, treatment)
        if normalization := NORMALIZATIONS[self.normalization]:
            for column, learned in zip(x, self.scales, strict=True):
                column[:] = normalization.apply(column, learned)
        return x
