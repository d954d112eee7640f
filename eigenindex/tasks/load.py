"""Load: open the source, and take the stored model if the index is frozen."""

import hashlib
import json
from dataclasses import dataclass
from functools import partial

from eigenindex.analyses.changes import KEEP_INPUTS_CELLS
from eigenindex.errors import refusal
from eigenindex.messages import listed, msg, quoted
from eigenindex.model.fitted import FittedIndex
from eigenindex.report.summary import Status
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.stored import to_json
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.opening import open_source, require_source
from eigenindex.sources.passes import Passes
from eigenindex.sources.source import Source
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

    @property
    def source(self) -> Source:
        """The open source."""
        return self.passes.source


def load(recalled: Recalled, runner: Runner) -> Loaded:
    """Open the source read-only. The caller closes it."""
    definition, options, runs = recalled.definition, recalled.options, recalled.past.runs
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
    return Loaded(
        definition, passes, folder, frozen, keep_inputs, runs[-1].run_id + 1 if runs else 1
    )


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


def fingerprints(loaded: Loaded, definition: Definition) -> tuple[str, str]:
    """A hash of the definition and the data, and one of the data alone."""
    layout, checksum = loaded.source.layout, loaded.passes.checksum()
    described = [layout.keys, layout.indicators, layout.levels, loaded.source.rows, checksum]
    data = hashlib.sha256(to_json(described).encode()).hexdigest()[:32]
    return hashlib.sha256(f"{definition.digest()}{data}".encode()).hexdigest()[:32], data


def fingerprint(recalled: Recalled, loaded: Loaded) -> Status | None:
    """Whether this very input is what the current run, or one rolled back since, was given."""
    options, source = recalled.options, loaded.source
    if not (recalled.current and options.publishing) or options.force or options.refit:
        return None
    current, wanted = recalled.current.run, (recalled.definition.digest(), source.rows)
    since = [run for run in recalled.past.runs if run.run_id >= current.run_id]
    alike = [run.fingerprint for run in since if (run.digest, run.rows_read) == wanted]
    # Only then is a scan for the fingerprint alone worth its time.
    if not alike or source.problems:
        return None
    own = fingerprints(loaded, recalled.definition)[0]
    return "unchanged" if own == current.fingerprint else "rolled_back" if own in alike else None
