"""Finding the model that a run must use as it is, and making sure that it fits the definition."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from eigenindex.errors import refusal
from eigenindex.messages import listed, msg, quoted
from eigenindex.model.index import FittedIndex
from eigenindex.pipeline.history import History
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.planning.plan import Reuse
from eigenindex.results.exported import read_exported
from eigenindex.results.model_json import to_json


def kept_model(history: History, options: RunOptions) -> Reuse | None:
    """One segment's pinned or frozen model, or that of a ledger's base. None means to fit one.

    Raises `InputError` if there should be one and is not, or if it was fitted with other settings.
    """
    definition = history.definition
    if options.preview:
        return None
    if isinstance(definition.frozen, Path):
        if options.refit:
            raise refusal("exported.no_refit", path=definition.frozen)
        fitted = _pinned(history, definition.frozen)
        return Reuse(fitted=fitted, why="pinned", file_name=definition.frozen.name)
    if options.refit or not definition.keeps_model:
        return None

    previous = history.previous
    if previous is None or not previous.stored.run.rows_ranked:
        if definition.frozen:
            raise _no_model(history)
        return None
    changed = _changed_keys(json.loads(previous.fitted.recipe), definition.recipe())
    if changed:
        raise refusal("frozen.definition_changed", run=previous.fitted.run_id, keys=changed)
    return Reuse(fitted=previous.fitted, why="frozen" if definition.frozen else "base")


def scores_alike(first: FittedIndex, second: FittedIndex) -> bool:
    """Whether two sets of models give every row the same score and grade."""
    return _scoring_of(first) == _scoring_of(second)


def _no_model(history: History) -> Exception:
    definition = history.definition
    if history.segment is not None and history.of_index.current and not history.current:
        return refusal("segments.no_model")
    return refusal("frozen.no_model", name=definition.name, path=definition.results)


def _pinned(history: History, path: Path) -> FittedIndex:
    """The model in an exported file. It counts as fitted by the first run that used it."""
    definition = history.definition
    file = read_exported(definition.pinned() or b"", path)
    changed = _changed_keys(
        file.settings.recipe() | {"by": file.by}, definition.recipe() | {"by": definition.by}
    )
    if changed:
        raise refusal("exported.other_definition", path=path, keys=changed)
    fitted = file.fitted.get(history.segment)
    if fitted is None:
        raise refusal("exported.no_segment", path=path)
    previous = history.previous
    if previous and scores_alike(previous.fitted, fitted):
        return replace(fitted, run_id=previous.fitted.run_id)
    return replace(fitted, run_id=history.next_id)


def _scoring_of(fitted: FittedIndex) -> str:
    """All that decides a row's score and grade, but for what a private run does not store."""
    parts = [
        (model.preparation.without_rank_scales(), model.solution, model.cuts)
        for model in fitted.models.values()
    ]
    return to_json(parts)


def _changed_keys(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """The keys in which two recipes differ, worded for a message. It is empty if there are none."""
    changed = {key: f"`{key}`" for key in _differing(old, new)}
    indicators = _differing(old["indicators"], new["indicators"])
    if indicators:
        changed["indicators"] = msg("frozen.indicators", names=quoted(indicators))
    return listed(changed.values())


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]
