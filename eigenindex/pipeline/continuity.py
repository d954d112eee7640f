"""What a ledger asks of a load: that it goes on from what is stored, and names things alike."""

import json
from collections.abc import Callable, Collection, Hashable, Iterable

from eigenindex.database.columns import SourceColumn
from eigenindex.database.sql import is_integer_type
from eigenindex.errors import refusal
from eigenindex.model.periods import period_meant
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.options import RunOptions
from eigenindex.results.periods import ranked_rows_by_period
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition.settings import fold
from eigenindex.sources.ledger_keys import StoredScores, require_stored_entities
from eigenindex.sources.spelling_advice import other_spelling
from eigenindex.sources.spellings import name_meant, respelled


def require_ledger(history: History, options: RunOptions) -> None:
    """Raise unless there is a ledger to go on with, or the user has asked to begin one."""
    definition = history.definition
    if not definition.accumulate or options.preview:
        return
    if history.current:
        stored = json.loads(history.current.run.definition)
        has_same_by = fold(stored.get("by") or "") == fold(definition.by or "")
        # A stored run without periods has none to keep, so its segments do not matter.
        if stored.get("period") and not has_same_by:
            raise refusal("ledger.other_keys", run=history.current.run.run_id)
    # Under `frozen: true` the missing model is the better thing to report: it needs --refit.
    elif not (options.start or options.refit or definition.frozen is True):
        raise refusal("ledger.not_started", name=definition.name, path=definition.results)


def require_same_periods(history: History, loaded: Loaded) -> None:
    """Raise if a stored period comes in another type or spelling, since it would be kept twice."""
    if not (history.definition.accumulate and history.current):
        return
    run = history.current.run
    if not run.has_periods:
        return
    old_key = run.period_key
    new_key = loaded.source.layout.period_key
    whole_numbers = is_integer_type(old_key.type) and is_integer_type(new_key.type)
    if old_key.type != new_key.type and not whole_numbers:
        types = {"old": old_key.type, "new": new_key.type}
        raise refusal("ledger.other_type", name=new_key.name, run=run.run_id, **types)
    if new_key.type == "VARCHAR" or whole_numbers:
        stored = history.current.periods
        column = loaded.source.period_column
        _require_stored_spelling(column, loaded.source.layout.periods, stored, period_meant)
    ledger = [_stored_scores(tables) for tables in history.current.tables.each().values()]
    require_stored_entities(loaded.source, run.keys, ledger)


def _stored_scores(tables: RunTables) -> StoredScores:
    """Give one segment's stored scores, in which a load's entities are looked up."""
    return StoredScores(
        periods=list(ranked_rows_by_period(tables)),
        relation=lambda periods: tables.within(periods).relation("scores"),
    )


def require_same_segments(history: History, segments: Iterable[str]) -> None:
    """Raise if a stored segment comes in another spelling, since it would be kept twice."""
    definition = history.definition
    if definition.accumulate and history.current:
        stored = set(filter(None, history.current.segments))
        # The column is only named in the message and never read, so it needs no SQL.
        column = SourceColumn(name=str(definition.by), type="VARCHAR", ref="")
        _require_stored_spelling(column, segments, stored, name_meant)


def _require_stored_spelling(
    column: SourceColumn,
    labels: Iterable[str],
    stored: Collection[str],
    meant: Callable[[str], Hashable],
) -> None:
    pairs = respelled(labels, meant, stored)
    if pairs:
        raise other_spelling(column, pairs)
