"""Settings that are given in Python, without the rest of a definition."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from eigenindex.errors import refusal
from eigenindex.schemas.definition.fields import Name
from eigenindex.schemas.definition.loading import validated
from eigenindex.schemas.definition.settings import Settings, fold

# What a user may pass as settings.
AnySettings = Settings | Mapping[str, Any]


class SettingsWithSegments(Settings):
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


def checked_settings(settings: AnySettings) -> Settings:
    """Give settings as they are, or make them from a mapping of their keys.

    Raises:
        InputError: If they are neither, or with every problem of the keys.
    """
    if isinstance(settings, Settings):
        return settings
    if isinstance(settings, Mapping):
        return validated(SettingsWithSegments, dict(settings))
    raise refusal("api.not_settings", kind=type(settings).__name__)
