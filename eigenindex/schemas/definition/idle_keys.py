"""Keys that would do nothing, or not what they seem to, under the other settings.

They are refused wherever a model is to be fitted. `Settings` itself accepts them, because stored
runs and exported models may have them and must still open.
"""

from collections.abc import Iterator

from eigenindex.messages import Message, msg
from eigenindex.schemas.definition.settings import Settings


def idle_keys(settings: Settings) -> Iterator[Message]:
    """A problem for each such key."""
    yield from _beside_factor(settings)
    yield from _overridden_by_levels(settings)
    indicators = settings.indicators.values()
    if settings.winsorize and all(each.winsorize != settings.winsorize for each in indicators):
        yield msg("setting.winsorize_unused")
    if settings.fill_by and all(each.categorical for each in indicators):
        yield msg("setting.fill_by_categories")
    if settings.divide_by_kept_share and _kept_share_cancels(settings):
        yield msg("setting.kept_share_cancels")


def _beside_factor(settings: Settings) -> Iterator[Message]:
    """In SPSS these keys shape a factor analysis, so users would expect that here too."""
    steps = list(settings.structure.walk())
    if all(step.method != "factor" for step in steps):
        return
    if any(step.weighting.components == "kept" for step in steps):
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
    if not settings.levels:
        return
    steps = list(settings.structure.walk())
    for key in ("method", "aggregate"):
        given = getattr(settings, key)
        if given == Settings.model_fields[key].default:
            continue
        overridden = all(getattr(level, key) for level in settings.levels)
        if overridden and all(getattr(step, key) != given for step in steps):
            yield msg("setting.overridden_by_levels", key=key, value=given)


def _kept_share_cancels(settings: Settings) -> bool:
    """Whether every score that it divides is then rescaled, which undoes the division."""
    root = settings.structure
    if all(step.method != "variance_weighted" for step in root.walk()):
        return False  # `Settings` refuses that itself
    if root.aggregate == "geometric":
        return True
    return root.method != "variance_weighted" and settings.normalization == "zscore"
