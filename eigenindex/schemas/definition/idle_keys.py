"""Keys that would do nothing, or not what they seem to, under the other settings.

They are refused wherever a model is to be fitted. `Settings` itself accepts them, because stored
runs and exported models may have them and must still open.
"""

from collections.abc import Iterator

from eigenindex.messages import Message, msg
from eigenindex.schemas.definition.settings import Settings


def idle_keys(settings: Settings) -> Iterator[Message]:
    """Give a problem for each key that the other settings leave without its effect."""
    yield from _beside_factor(settings)
    yield from _overridden_by_levels(settings)
    indicators = settings.indicators.values()
    tails = {indicator.winsorize for indicator in indicators}
    if settings.winsorize and settings.winsorize not in tails:
        yield msg("setting.winsorize_unused")
    if settings.fill_by and all(indicator.categorical for indicator in indicators):
        yield msg("setting.fill_by_categories")
    if settings.divide_by_kept_share and _kept_share_cancels(settings):
        yield msg("setting.kept_share_cancels")


def _beside_factor(settings: Settings) -> Iterator[Message]:
    """Find the keys that seem to shape `method: factor`, which always extracts one factor.

    In SPSS they do shape a factor analysis, so users would expect that here too.
    """
    branches = list(settings.structure.walk())
    if all(branch.method != "factor" for branch in branches):
        return
    if any(branch.weighting.components == "kept" for branch in branches):
        return
    if settings.rotation != "none":
        yield msg("setting.one_factor", key="rotation")
    if settings.orient:
        yield msg("setting.factor_orient")
    # A count of 1 says what the method does anyway. A share of 1.0 keeps every component.
    says_one = isinstance(settings.components, int) and settings.components == 1
    used_elsewhere = settings.clusters or settings.regress or settings.supplementary
    if "components" in settings.model_fields_set and not (says_one or used_elsewhere):
        yield msg("setting.one_factor", key="components")


def _overridden_by_levels(settings: Settings) -> Iterator[Message]:
    """Find a top-level `method` or `aggregate` that every one of the `levels` replaces."""
    if not settings.levels:
        return
    branches = list(settings.structure.walk())
    for key in ("method", "aggregate"):
        given = getattr(settings, key)
        if given == Settings.model_fields[key].default:
            continue
        overridden = all(getattr(level, key) for level in settings.levels)
        if overridden and all(getattr(branch, key) != given for branch in branches):
            yield msg("setting.overridden_by_levels", key=key, value=given)


def _kept_share_cancels(settings: Settings) -> bool:
    """Tell whether every score that `divide_by_kept_share` divides is rescaled afterwards."""
    root = settings.structure
    if all(branch.method != "variance_weighted" for branch in root.walk()):
        return False  # `Settings` refuses that itself
    if root.aggregate == "geometric":
        return True  # its weights are rescaled to sum to 1
    # Only pillars have the method then, and a pillar of z-scores is made a z-score itself.
    return root.method != "variance_weighted" and settings.normalization == "zscore"
