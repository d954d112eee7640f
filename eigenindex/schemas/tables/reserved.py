"""The names that a key may not have, because a view shows a column of that name beside it."""

from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.schemas.tables import VIEWS


def clashing_keys(settings: Settings) -> list[str]:
    """The entity and period columns that are named like a column of the views."""
    return [key for key in settings.row_keys if _is_taken(key, settings)]


def _is_taken(key: str, settings: Settings) -> bool:
    name, grains = fold(key), ["row", "entity"]
    if key == getattr(settings, "by", None):
        grains += ["period", "model", "run"]
    elif key == settings.period:
        grains += ["period", "model"] if settings.fit == "per_period" else ["period"]
        rollup = settings.rollup if isinstance(settings, Definition) else None
        if rollup and name in map(fold, rollup.by):
            return True
    # No view has this column yet. It is kept free for the weights.
    if name == "communality" and "model" in grains:
        return True
    # The Python API, which has no definition, gives only rows and the tables of the model.
    return any(
        (column := table.column(name)) and "#" not in name and _is_on(column.option, settings)
        for table in VIEWS.values()
        if table.grain in grains and _is_on(table.option, settings)
        if isinstance(settings, Definition) or table.grain == "row" or table.of_model
    )


def _is_on(option: str, settings: Settings) -> bool:
    return not option or bool(getattr(settings, option, None))
