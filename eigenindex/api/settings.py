"""`eigenindex.Settings`: the keys of a definition that decide the scores, as a Python value."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from eigenindex.errors import refusal
from eigenindex.schemas.definition.fields import Name
from eigenindex.schemas.definition.loading import validated
from eigenindex.schemas.definition.settings import Settings as StatisticalSettings
from eigenindex.schemas.definition.settings import fold


class _SettingsWithSegments(StatisticalSettings):
    """The statistical settings and `by`, with pydantic's own constructor and errors."""

    by: Name | None = Field(None, description="A separate model and ranking for each value.")

    @model_validator(mode="after")
    def _segments_have_their_own_column(self) -> Self:
        taken = {fold(name) for name in [*self.key_names, *self.indicators]}
        if self.by and fold(self.by) in taken:
            raise refusal("segments.column_taken", name=self.by)
        return self

    @property
    def several_models(self) -> bool:
        """Whether the rows are divided among models, by period or by segment."""
        return super().several_models or bool(self.by)


class Settings(_SettingsWithSegments):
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
        validated(_SettingsWithSegments, keys).require_directions(lines={})
        super().__init__(**keys)


# What a user may pass as settings.
AnySettings = StatisticalSettings | Mapping[str, Any]


def as_settings(settings: AnySettings) -> Settings:
    """Check what a user has passed as settings.

    `eigenindex.schemas.Settings`, which has no `by`, and a mapping of the keys will do as well.
    """
    if isinstance(settings, Settings):
        return settings
    if isinstance(settings, StatisticalSettings):
        settings.require_directions(lines={})
        return with_segments(settings, getattr(settings, "by", None))
    if isinstance(settings, Mapping):
        return Settings(**settings)
    raise refusal("api.not_settings", kind=type(settings).__name__)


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
