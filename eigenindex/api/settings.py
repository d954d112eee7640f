"""`eigenindex.Settings`: the keys of a definition that decide the scores, as a Python value."""

from typing import Any

from eigenindex.schemas.definition.given_settings import (
    AnySettings,
    SettingsWithSegments,
    checked_settings,
)
from eigenindex.schemas.definition.loading import validated
from eigenindex.schemas.definition.settings import Settings as StatisticalSettings


class Settings(SettingsWithSegments):
    """What is ranked, and by which recipe. It is checked when it is made, and cannot be changed.

    The keywords are the statistical keys of a definition, and `by`.

    >>> settings = Settings(entity="region", indicators={"income": "higher", "murder": "lower"})
    >>> settings.indicators["murder"].direction
    'lower'

    Raises:
        InputError: With every problem of the settings, worded as for a definition's file.
    """

    def __init__(self, /, **keys: Any) -> None:
        # pydantic calls this constructor whenever it validates this class, so the check that words
        # the errors has to be made on the parent class.
        validated(SettingsWithSegments, keys).require_directions(lines={})
        super().__init__(**keys)


def as_settings(settings: AnySettings) -> Settings:
    """Check what a user has passed as settings.

    `eigenindex.schemas.Settings`, which has no `by`, and a mapping of the keys will do as well.
    """
    if isinstance(settings, Settings):
        return settings
    checked = checked_settings(settings)
    checked.require_directions({})
    return with_segments(checked, getattr(checked, "by", None))


def with_segments(settings: StatisticalSettings, by: str | None) -> Settings:
    """Add `by` to statistical settings, such as those in a model's file.

    Nothing is validated here, so the two must have been checked together before.
    """
    values = {key: getattr(settings, key) for key in StatisticalSettings.model_fields}
    # pydantic remembers which keys the user has set, as against those that have their defaults.
    explicit_keys = settings.model_fields_set & values.keys()
    if by:
        explicit_keys.add("by")
    return Settings.model_construct(_fields_set=explicit_keys, **values, by=by)
