"""Keys that are named like a column of the results.

A key always keeps its name. In the scores view that leaves no room for a clash, so those names are
refused. In any other view, the view's own column gives way.
"""

from collections.abc import Iterable, Sequence

from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.schemas.tables import VIEWS


def clashing_keys(settings: Settings) -> list[str]:
    """The entity, period and segment columns that would stand twice in the results."""
    clashing = [key for key in settings.row_keys if _is_in_scores(key, settings)]
    if isinstance(settings, Definition) and settings.rollup and settings.period:
        units = map(fold, settings.rollup.by)
        if fold(settings.period) in units:
            clashing.append(settings.period)
    return clashing


def _is_in_scores(key: str, settings: Settings) -> bool:
    column = VIEWS["scores"].column(fold(key))
    if column is None or "#" in key:
        return False
    return not column.option or bool(getattr(settings, column.option, None))


def beside_keys(view: str, columns: Sequence[str], keys: Iterable[str]) -> dict[str, str]:
    """The name under which a view shows each of its own columns, given the names of its keys.

    >>> beside_keys("notices", ["level", "kind"], ["Level"])
    {'level': 'notices_level', 'kind': 'kind'}
    """
    taken = set(map(fold, keys))
    names = {}
    for column in columns:
        name = column
        if fold(name) in taken:
            name = f"{view}_{column}"
        while fold(name) in taken:
            name += "_"
        names[column] = name
    return names


def declared_name(view: str, name: str) -> str:
    """The name that a column has in the view's declaration. This undoes `beside_keys`."""
    original = name.removeprefix(f"{view}_").rstrip("_")
    table = VIEWS.get(view)
    if table and original in table.columns and name not in table.columns:
        return original
    return name
