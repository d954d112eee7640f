"""Getting from the columns of a view back to the names that the program uses for them."""

from collections.abc import Sequence

from eigenindex.model.batch import PERIOD, SEGMENT, Key
from eigenindex.schemas.tables import VIEWS
from eigenindex.schemas.tables.reserved import declared_name


def stored_names(
    view: str, columns: Sequence[str], keys: Sequence[Key], per_period: bool
) -> dict[str, str]:
    """For each column of a view, the name that it has inside the program.

    A key gets its field. Not every view has every key, so a column of the same name may be the
    view's own. `per_period` says whether each period has a model.
    """
    grain = VIEWS[view].grain if view in VIEWS else "row"
    has_entities = grain in ("row", "entity")
    has_periods = grain in ("row", "period") or (grain == "model" and per_period)
    has_key = {PERIOD: has_periods, SEGMENT: True}
    fields = {key.name: key.field for key in keys if has_key.get(key.field, has_entities)}
    return {column: fields.get(column) or declared_name(view, column) for column in columns}
