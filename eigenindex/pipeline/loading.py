"""Load: open the source, and take the stored model if the index is frozen."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from eigenindex.analyses.changes.ledger import archived_values
from eigenindex.analyses.changes.row_changes import KEEP_INPUTS_CELLS
from eigenindex.errors import refusal
from eigenindex.messages import listed, msg, quoted
from eigenindex.model.index import FittedIndex
from eigenindex.pipeline.history import History
from eigenindex.pipeline.runner import Runner
from eigenindex.results.exported import read_exported
from eigenindex.results.model_json import to_json
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.connectors.blocks import read_blocks
from eigenindex.sources.opening import open_source, require_source
from eigenindex.sources.scan.passes import Passes
from eigenindex.sources.source import Source


@dataclass(frozen=True)
class Loaded:
    """Rows to rank. The run's tables go into `folder`, and scratch files beside that."""

    settings: Settings
    passes: Passes
    folder: RunFolder
    frozen: FittedIndex | None = None
    keep_inputs: bool = False
    run_id: int = 1
    publishing: bool = False

    @property
    def source(self) -> Source:
        """The open source."""
        return self.passes.source


def load(recalled: History, runner: Runner) -> Loaded:
    """Open the source read-only. The caller closes it."""
    definition = recalled.definition
    read_blocks(definition)
    require_source(definition)
    frozen = None if definition.by else still_model(recalled)
    folder = RunFolder(recalled.results.scratch / "run")
    folder.path.mkdir(exist_ok=True)
    order, kept = frozen.sources if frozen else None, archived_values(definition, recalled.current)
    source = open_source(definition, folder.path.parent, runner.notify, order, kept)
    workers = partial(runner.on_cluster, definition.dask) if definition.dask else None
    few = source.rows * len(definition.indicators) <= KEEP_INPUTS_CELLS
    # One large backfill must not cost a ledger the inputs of all its periods.
    few |= bool(
        definition.accumulate and recalled.current and recalled.current.folder.has("inputs")
    )
    keep_inputs = few if definition.keep_inputs is None else definition.keep_inputs
    passes, publishing = Passes(source, runner.progress, workers), recalled.options.publishing
    return Loaded(definition, passes, folder, frozen, keep_inputs, recalled.next_id, publishing)


def still_model(recalled: History) -> FittedIndex | None:
    """The model that this run must use as it is: exported, frozen, or that of a ledger's base."""
    definition, options = recalled.definition, recalled.options
    if not options.preview and isinstance(path := definition.frozen, Path):
        if options.refit:
            raise refusal("exported.no_refit", path=path)
        return _pinned(recalled, path)
    if options.refit or options.preview or not (definition.frozen or definition.accumulate):
        return None
    previous = recalled.previous
    if previous is None or not previous[0].run.rows_ranked:
        if definition.frozen:
            raise refusal("frozen.no_model", name=definition.name, path=definition.results)
        return None
    if not definition.stands_still:
        return None
    if keys := _differing(json.loads(previous[1].recipe), definition.recipe()):
        raise refusal("frozen.definition_changed", run=previous[1].run_id, keys=keys)
    return previous[1]


def _pinned(recalled: History, path: Path) -> FittedIndex:
    definition, previous = recalled.definition, recalled.previous
    file = read_exported(definition.pinned() or b"", path)
    old, new = file.settings.recipe() | {"by": file.by}, definition.recipe() | {"by": definition.by}
    if keys := _differing(old, new):
        raise refusal("exported.other_definition", path=path, keys=keys)
    if not (fitted := file.fitted.get(recalled.segment)):
        raise refusal("exported.no_segment", path=path)
    same = previous and scoring_of(previous[1]) == scoring_of(fitted)
    return replace(fitted, run_id=previous[1].run_id if previous and same else recalled.next_id)


def scoring_of(fitted: FittedIndex) -> str:
    """All that decides a row's score and grade."""
    return to_json(
        [
            (one.preparation.without_rank_scales(), one.solution, one.cuts)
            for one in fitted.models.values()
        ]
    )


def _differing(old: dict[str, Any], new: dict[str, Any]) -> str:
    changed = {key: f"`{key}`" for key in sorted(old | new) if old.get(key) != new.get(key)}
    was, now = old["indicators"], new["indicators"]
    if which := [name for name in sorted(was | now) if was.get(name) != now.get(name)]:
        changed["indicators"] = msg("frozen.indicators", names=quoted(which))
    return listed(changed.values())
