"""Load: open the source, and take the stored model if the index is frozen."""

import json
from dataclasses import dataclass
from functools import partial

from eigenindex.analyses.changes import KEEP_INPUTS_CELLS
from eigenindex.errors import refusal
from eigenindex.messages import listed, msg, quoted
from eigenindex.model.fitted import FittedIndex
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.opening import open_source, require_source
from eigenindex.sources.passes import Passes
from eigenindex.sources.source import Source
from eigenindex.tasks.blocks import read_blocks
from eigenindex.tasks.recall import Recalled
from eigenindex.tasks.runner import Runner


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


def load(recalled: Recalled, runner: Runner) -> Loaded:
    """Open the source read-only. The caller closes it."""
    definition, options, runs = recalled.definition, recalled.options, recalled.past.runs
    read_blocks(definition)
    require_source(definition)
    fits = options.refit or options.preview or not definition.frozen
    frozen = None if fits else _frozen_model(recalled)
    folder = RunFolder(recalled.results.scratch / "run")
    folder.path.mkdir(exist_ok=True)
    source = open_source(
        definition, folder.path.parent, runner.notify, frozen.sources if frozen else None
    )
    workers = partial(runner.on_cluster, definition.dask) if definition.dask else None
    few = source.rows * len(definition.indicators) <= KEEP_INPUTS_CELLS
    keep_inputs = few if definition.keep_inputs is None else definition.keep_inputs
    passes = Passes(source, runner.progress, workers)
    run_id = runs[-1].run_id + 1 if runs else 1
    return Loaded(definition, passes, folder, frozen, keep_inputs, run_id, options.publishing)


def _frozen_model(recalled: Recalled) -> FittedIndex:
    definition, previous = recalled.definition, recalled.previous
    if previous is None or not previous[0].run.rows_ranked:
        raise refusal("frozen.no_model", name=definition.name, path=definition.results)
    old, new = json.loads(previous[1].recipe), definition.recipe()
    if old == new:
        return previous[1]
    changed = {key: f"`{key}`" for key in sorted(old | new) if old.get(key) != new.get(key)}
    was, now = old["indicators"], new["indicators"]
    if which := [name for name in sorted(was | now) if was.get(name) != now.get(name)]:
        changed["indicators"] = msg("frozen.indicators", names=quoted(which))
    raise refusal(
        "frozen.definition_changed", run=previous[1].run_id, keys=listed(changed.values())
    )
