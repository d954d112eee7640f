"""Telling whether this very input has been run before, in whatever order its rows come."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.planning.reuse import opens_alike
from eigenindex.results.model_json import to_json
from eigenindex.results.store.lineage import Fingerprint, Hasher, Rejection
from eigenindex.results.store.registry import Run
from eigenindex.schemas.definition import Definition
from eigenindex.sources.scan.passes import Passes


@dataclass(frozen=True)
class KnownInput:
    """The input is that of the current run, or of one rolled back since. Nothing is published."""

    status: Literal["unchanged", "rolled_back"]


def fingerprint(history: History, options: RunOptions, loaded: Loaded) -> KnownInput | None:
    """Recognize the input, if that can be done without a scan that is likely to be wasted."""
    source = loaded.source
    if not (history.current and options.reusing) or source.problems:
        return None
    current = history.current.run
    digest = history.definition.digest()
    candidates = {
        run.fingerprint
        for run in history.past.runs
        if run.run_id >= current.run_id and run.digest == digest and run.rows_read == source.rows
    }
    if not candidates:
        return None
    if not (loaded.passes.has_checksums or opens_alike(history.current.tables, loaded)):
        return None
    of_run = fingerprint_of(history, loaded).of_run
    if of_run == current.fingerprint:
        return KnownInput("unchanged")
    if of_run in candidates:
        return KnownInput("rolled_back")
    return None


def fingerprint_of(history: History, loaded: Loaded) -> Fingerprint:
    """The fingerprint of the loaded rows under the definition.

    Only fingerprints from the same hasher can be compared. So if one that NumPy made could be of
    these rows, they are hashed that way too, and keep that fingerprint if it is theirs.
    """
    passes = loaded.passes
    if loaded.source.scan.hashes_in_sql:
        known = _known_fingerprints(history, loaded.source.rows)
        from_numpy = {text for text in known if Hasher.of(text) is Hasher.NUMPY}
        if from_numpy:
            as_before = _hashed(history.definition, passes.hashing_in_numpy)
            if from_numpy & {as_before.of_run, as_before.of_data}:
                return as_before
    return _hashed(history.definition, passes)


def _known_fingerprints(history: History, rows: int) -> set[str]:
    """Those of the current and the rolled-back runs, unless they had another number of rows."""
    rows_read = {run.run_id: run.rows_read for run in history.past.runs}
    runs: list[Run | Rejection] = []
    if history.segment is None:
        runs += history.past.rejections
    if history.current:
        runs.append(history.current.run)
    fingerprints = set()
    for run in runs:
        if rows_read.get(run.run_id, rows) == rows:
            fingerprints |= {run.fingerprint, run.data_fingerprint}
    return set(filter(None, fingerprints))


def _hashed(definition: Definition, passes: Passes) -> Fingerprint:
    source = passes.source
    layout = source.layout
    hasher = Hasher.DUCKDB if source.scan.hashes_in_sql else Hasher.NUMPY
    checksum = sum(passes.checksums()) % 2**64
    described = to_json([layout.keys, layout.indicators, layout.levels, source.rows, checksum])
    of_data = hashlib.sha256(described.encode()).hexdigest()[: hasher.digits]
    of_run = hashlib.sha256(f"{definition.digest()}{of_data}".encode()).hexdigest()[: hasher.digits]
    return Fingerprint(of_run=of_run, of_data=of_data)
