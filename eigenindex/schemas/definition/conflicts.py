"""Combinations of top-level keys that make no sense.

These run once every key is valid by itself, and all their messages are reported together. Conflicts
within one section are in that section's class, and those about pillars are in `structure`.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from eigenindex.errors import suggest
from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.schemas.definition.fields import repeated
from eigenindex.schemas.definition.sections import KEEP_ROWS
from eigenindex.schemas.definition.structure import pillar_conflicts, unmet_needs, unused_keys

if TYPE_CHECKING:
    from eigenindex.schemas.definition import Definition
    from eigenindex.schemas.definition.settings import Settings

# The roll-up's own columns, which a unit's column would stand beside.
_ROLLUP_COLUMNS = re.compile(r"score|rank|rows|weight|coverage|k\d+|k_period|previous_period")

# The keys of `source` whose rows are copied to a scratch table before they are read.
_COPYING_SOURCE_KEYS = ("query", "long", "holds", "delta", "postgres")

# For a source that holds only a matrix: the keys of an indicator that still mean something, and
# the top-level keys that do not.
_INDICATOR_KEYS_WITHOUT_ROWS = {"direction", "importance", "weight", "label", "unit"}
_KEYS_THAT_NEED_ROWS = (
    "period", "fit", "missing", "max_excluded", "fit_weight", "supplementary", "regress",
    "frozen", "keep_inputs", "grades", "clusters", "peer_group", "rollup", "missing_codes",
    "label", "by", "accumulate", "outcome", "on_invalid", "checks",
)  # fmt: skip


def settings_conflicts(settings: "Settings") -> Iterator[Message]:
    """Give each conflict among the statistical keys."""
    yield from unmet_needs(settings)
    yield from unused_keys(settings)
    yield from _rotation_conflicts(settings)
    yield from pillar_conflicts(settings)
    yield from _keys_without_their_partner(settings)
    yield from _columns_in_two_roles(settings)
    yield from _unknown_orientations(settings)


def _rotation_conflicts(settings: "Settings") -> Iterator[Message]:
    """Report the settings that contradict a rotation, whether a key or a method asks for it."""
    given = settings.model_fields_set
    branches = list(settings.structure.walk())
    rotating = [branch.method for branch in branches if branch.weighting.rotation == "always"]
    if rotating and "rotation" in given and settings.rotation == "none":
        yield msg("setting.method_rotates", method=rotating[0])
    if not settings.rotates:
        return

    cause = "`rotation: varimax`"
    if settings.rotation == "none":
        cause = f"`{rotating[0]}`"
    components_in_use = {branch.weighting.components for branch in branches} - {None}
    if components_in_use == {"first"}:
        yield msg("setting.rotated_first")
    if "component_scores" in given and settings.component_scores == "raw":
        yield msg("setting.unit_scores", keys=cause)
    if settings.matrix == "covariance":
        yield msg("setting.needs_correlations", keys=cause)
    if len({indicator.importance for indicator in settings.indicators.values()}) > 1:
        yield msg("setting.needs_equal_importance", keys=cause)


def _keys_without_their_partner(settings: "Settings") -> Iterator[Message]:
    """Find the keys that only work together with another that is not given."""
    given = settings.model_fields_set
    if settings.period is None and settings.fit != "pooled":
        yield msg("setting.fit_needs_period")
    if settings.period is None and settings.fills_in_time:
        yield msg("setting.carry_needs_period", missing=settings.missing)
    if "max_age" in given and not settings.fills_in_time:
        yield msg("setting.max_age")
    if settings.fill_by and settings.missing not in ("mean", "median"):
        yield msg("setting.fill_by")
    if "min_observed" in given and settings.missing == "exclude":
        yield msg("setting.min_observed")
    if "max_invalid" in given and settings.on_invalid == "stop":
        yield msg("setting.max_invalid")


def _columns_in_two_roles(settings: "Settings") -> Iterator[Message]:
    indicators = settings.indicators
    self_divided = [name for name, indicator in indicators.items() if indicator.per == name]
    if self_divided:
        yield msg("setting.per_itself", names=quoted(self_divided))

    outcomes = []
    if settings.regress:
        outcomes.append(settings.regress)
    for names, roles in [
        ([*settings.key_names, *indicators], msg("setting.key_or_indicator")),
        ([*indicators, *outcomes], msg("setting.indicator_and_regress")),
        ([*indicators, *settings.supplementary], msg("setting.indicator_or_supplementary")),
    ]:
        used_twice = repeated(names)
        if used_twice:
            yield msg("setting.used_twice", names=quoted(used_twice), role=roles)
            return


def _unknown_orientations(settings: "Settings") -> Iterator[Message]:
    """Require `orient` to name an indicator, or one category of one as in ``kind=urban``."""
    for component, name in settings.orient.items():
        parent = settings.indicators.get(name.split("=")[0])
        if name not in settings.indicators and not (parent and parent.categorical):
            hint = suggest(name, settings.indicators)
            yield msg("setting.orient_unknown", component=component, name=name, hint=hint)


def model_keeping_conflicts(definition: "Definition") -> Iterator[Message]:
    """Give the conflicts of `frozen` and `accumulate`, which keep things from earlier runs."""
    if definition.frozen and definition.fit == "per_period":
        yield msg("setting.frozen_per_period")
    if not definition.accumulate:
        return
    if not definition.period:
        yield msg("ledger.needs_period")
    elif not definition.frozen and definition.fit == "pooled":
        yield msg("ledger.needs_still_model")
    if definition.fills_in_time and definition.keep_inputs is False:
        yield msg("ledger.fills_need_inputs", missing=definition.missing)


def taken_column_conflicts(definition: "Definition") -> Iterator[Message]:
    """Give the columns of `outcome` and `rollup` that have another role, or a reserved name."""
    if definition.outcome and definition.outcome in [*definition.key_names, *definition.indicators]:
        yield msg("setting.outcome_taken", name=definition.outcome)
    for name in definition.rollup_columns:
        if name == definition.period or _ROLLUP_COLUMNS.fullmatch(name.lower()):
            yield msg("setting.rollup_name_taken", name=name)


def privacy_conflicts(definition: "Definition") -> Iterator[Message]:
    """Give the keys under which a model holds rows, though `keep_inputs: false` forbids that."""
    if definition.keep_inputs is not False:
        return
    clusters = definition.clusters
    if clusters and clusters.method == "sparse_subspace":
        yield msg("setting.subspace_keeps_inputs")

    # The rest matters only for a model that later runs take from the results.
    if not definition.keeps_model or isinstance(definition.frozen, Path):
        return
    normalization = NORMALIZATIONS[definition.normalization]
    if normalization and normalization.by_rank:
        yield msg("setting.model_keeps_inputs", key=f"`normalize: {definition.normalization}`")
    if clusters and clusters.method in KEEP_ROWS and not definition.shows_components:
        yield msg("setting.model_keeps_inputs", key=f"`clusters: {clusters.method}`")


def dask_conflicts(definition: "Definition") -> Iterator[Message]:
    """Give the keys that need a copy of the source, which workers cannot reach."""
    copying = [f"`source.{key}`" for key in _COPYING_SOURCE_KEYS if getattr(definition.source, key)]
    if definition.fills_in_time:
        copying.append(f"`missing: {definition.missing}`")
    if definition.dask and copying:
        yield msg("dask.unspreadable_keys", keys=listed(copying))


def matrix_conflicts(definition: "Definition") -> Iterator[Message]:
    """Give what cannot be done if the source holds a correlation or covariance matrix."""
    source = definition.source
    if not source.holds:
        return
    need_rows = _keys_that_need_rows(definition)
    if need_rows:
        yield msg("matrix.has_no_rows", keys=listed(need_rows))
    if len(definition.entity) > 1:
        yield msg("matrix.one_entity")
    if source.holds == "correlation" and definition.matrix == "covariance":
        yield msg("matrix.no_covariances")
    if definition.components in ("parallel", "bartlett") and not source.rows:
        yield msg("matrix.needs_rows", rule=definition.components)


def _keys_that_need_rows(definition: "Definition") -> list[str]:
    """Quote the definition's settings that need rows, and so cannot be applied to a matrix."""
    fields = type(definition).model_fields
    keys = [
        f"`{key}`"
        for key in _KEYS_THAT_NEED_ROWS
        if getattr(definition, key) != fields[key].default
    ]
    for name, indicator in definition.indicators.items():
        for key in sorted(indicator.model_fields_set - _INDICATOR_KEYS_WITHOUT_ROWS):
            keys.append(msg("setting.of_indicator", key=key, name=name))
    # These are on by default, and are refused only if the definition asks for them.
    for key in ("intervals", "sensitivity"):
        if key in definition.model_fields_set and getattr(definition, key):
            keys.append(f"`{key}`")
    if definition.score_scale == "percent":
        keys.append("`score_scale: percent`")
    if definition.normalization != "zscore":
        keys.append(f"`normalize: {definition.normalization}`")
    if definition.matrix == "polychoric":
        keys.append("`matrix: polychoric`")
    return keys
