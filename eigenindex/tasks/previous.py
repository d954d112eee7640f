"""What earlier runs mean for this one: a frozen model, or an input that was seen before."""

import hashlib
import json

from eigenindex.errors import InputError
from eigenindex.messages import listed
from eigenindex.model.fitted import FittedIndex
from eigenindex.report.summary import Status
from eigenindex.results.registry import Run
from eigenindex.results.store import StoredRun
from eigenindex.results.stored import to_json
from eigenindex.schemas.definition import Definition
from eigenindex.sources.source import Source

Fitted = tuple[StoredRun, FittedIndex]


def frozen_model(definition: Definition, previous: Fitted | None) -> FittedIndex:
    """The stored model, for a frozen index that is not asked to refit."""
    if previous is None or not previous[0].run.rows_ranked:
        raise InputError(
            f"'{definition.name}' is frozen, and '{definition.results}' holds no model for it. If "
            "that file was lost or moved, restore it. To fit a model and freeze it, run with "
            "--refit."
        )
    fitted = previous[1]
    old, new = json.loads(fitted.recipe), definition.recipe()
    if old == new:
        return fitted
    changed = [
        f"`{key}`" for key in sorted(old.keys() | new.keys()) if old.get(key) != new.get(key)
    ]
    was, now = old["indicators"], new["indicators"]
    if which := [f"'{n}'" for n in sorted(was.keys() | now.keys()) if was.get(n) != now.get(n)]:
        changed[changed.index("`indicators`")] += f" ({listed(which)})"
    raise InputError(
        f"The definition no longer fits the model that was frozen in run {fitted.run_id}: "
        f"{listed(changed)} changed. Undo the change, or replace the model with --refit."
    )


def fingerprints(source: Source, definition: Definition) -> tuple[str, str]:
    """A hash of the definition and the data, and one of the data alone."""
    layout = source.layout
    described = [layout.keys, layout.indicators, layout.levels, source.rows, source.checksum()]
    data = hashlib.sha256(to_json(described).encode()).hexdigest()[:32]
    return hashlib.sha256(f"{definition.digest()}{data}".encode()).hexdigest()[:32], data


def already_seen(
    source: Source, definition: Definition, runs: list[Run], current: Run
) -> Status | None:
    """Whether this very input is what the current run, or one rolled back since, was given."""
    digest = definition.digest()
    alike = [
        run
        for run in runs
        if run.run_id >= current.run_id and (run.digest, run.rows_read) == (digest, source.rows)
    ]
    # Only then is a scan for the fingerprint alone worth its time.
    if not alike or source.problems:
        return None
    fingerprint = fingerprints(source, definition)[0]
    if fingerprint == current.fingerprint:
        return "unchanged"
    return "rolled_back" if any(run.fingerprint == fingerprint for run in alike) else None


def require_same_name(definition: Definition, current: Run) -> None:
    """DuckDB does not tell `GDP_scores` from `gdp_scores`, so neither may two indices."""
    if (stored := json.loads(current.definition)["name"]) != definition.name:
        raise InputError(
            f"'{definition.results}' holds an index named '{stored}', whose views '"
            f"{definition.name}' would replace. Use that spelling, or another `name` or `output`."
        )
