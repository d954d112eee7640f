"""Reading the settings of a stored run."""

import json

from eigenindex.results.store.registry import Run
from eigenindex.schemas.definition.settings import Settings


def settings_of(run: Run) -> Settings:
    """Give the statistical settings that a stored run was made with."""
    definition = json.loads(run.definition)
    settings = {key: value for key, value in definition.items() if key in Settings.model_fields}
    return Settings.model_validate(settings)
