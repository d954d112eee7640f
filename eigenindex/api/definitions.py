"""`eigenindex.run`: a whole run of a definition from Python, without Prefect."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from eigenindex.api.running import run_definition
from eigenindex.errors import refusal
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.runner import Runner
from eigenindex.report.summary import Summary
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.loading import load_definition, validated

# A definition takes its folder from its file, so one that has no file is given this name for one.
_NO_FILE = "DEF.yaml"


def run(
    definition: str | Path | Mapping[str, Any],
    *,
    force: bool = False,
    refit: bool = False,
    accept: bool = False,
    start: bool = False,
) -> Summary:
    """Rank a definition's source and publish the ranking, as `eigenindex run` does.

    Args:
        definition: The path of a YAML file, or a dict of the same keys. Relative paths in a file
            start at the file's folder, and those in a dict at the working directory. Without
            `output`, the results go into that folder too.
        force: Run even if the input has not changed.
        refit: Fit the model of a frozen index, the first time or anew.
        accept: Publish past the reasons of the last hold.
        start: Begin a ledger where there are no results.

    Raises:
        InputError: If the definition or the data is at fault.
        HeldError: If a gate holds the run.
        LockedError: If a database stays locked for longer than `lock_timeout`.
    """
    options = RunOptions(force=force, refit=refit, accept=accept, start=start)
    if isinstance(definition, Mapping):
        checked = _from_keys(definition)
    elif isinstance(definition, str | PathLike):
        checked = load_definition(definition)
    else:
        raise refusal("api.not_a_definition", kind=type(definition).__name__)
    return run_definition(checked, options, Runner())


def _from_keys(keys: Mapping[str, Any]) -> Definition:
    """Check a definition as if it were a file in the working directory."""
    source = keys.get("source")
    # Asked of the type, because a LazyFrame warns when its columns are read.
    if hasattr(type(source), "columns"):
        raise refusal("api.source_in_memory", kind=type(source).__name__)
    folder = Path.cwd()
    definition = validated(Definition, dict(keys), {"folder": folder, "path": folder / _NO_FILE})
    definition.require_directions(lines={})
    return definition
