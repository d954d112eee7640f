"""Fingerprint: whether this very input has been run before."""

import hashlib

from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.report.summary import Status
from eigenindex.results.model_json import to_json
from eigenindex.results.store.lineage import Rejection
from eigenindex.results.store.registry import Run
from eigenindex.sources.scan.passes import Passes

# A fingerprint's length tells whether DuckDB or NumPy hashed the rows.
_LENGTHS = {True: 40, False: 32}


def fingerprint(recalled: History, loaded: Loaded) -> Status | None:
    """Whether this input is what the current run, or one rolled back since, was given."""
    source = loaded.source
    if not (recalled.current and recalled.options.reusing) or source.problems:
        return None
    current, wanted = recalled.current.run, (recalled.definition.digest(), source.rows)
    since = [run for run in recalled.past.runs if run.run_id >= current.run_id]
    alike = [run.fingerprint for run in since if (run.digest, run.rows_read) == wanted]
    # Only then is a scan for the fingerprint alone worth its time.
    if not alike or not (loaded.passes.has_checksums or opens_alike(recalled, loaded)):
        return None
    own = fingerprints(recalled, loaded)[0]
    return "unchanged" if own == current.fingerprint else "rolled_back" if own in alike else None


def opening(passes: Passes) -> str:
    """A checksum of the first partition."""
    return f"{sum(passes.checksums(1)):x}"


def opens_alike(recalled: History, loaded: Loaded) -> bool:
    """False if a large source begins with other rows than in the current run."""
    if not (recalled.current and recalled.current.folder.has("spans")):
        return True
    if recalled.current.folder.has("segments"):
        return True
    return opening(loaded.passes) in recalled.current.folder.read("spans")["opening"]


def fingerprints(recalled: History, loaded: Loaded) -> tuple[str, str]:
    """A hash of the definition and the data, and one of the data alone.

    Format 1 had NumPy hash every table. Input that it published or rolled back keeps the
    fingerprints that it had there, which takes a pass of its own.
    """
    source, past, current = loaded.source, recalled.past, recalled.current
    rows = {run.run_id: run.rows_read for run in past.runs}
    known: list[Run | Rejection] = [*past.rejections, *([current.run] if current else [])]
    alike = (one for one in known if rows.get(one.run_id, source.rows) == source.rows)
    prints = {own for one in alike for own in (one.fingerprint, one.data_fingerprint) if own}
    early = {own for own in prints if len(own) == _LENGTHS[False]}
    if early and source.scan.hashes_in_sql:
        as_then = _hashed(recalled, loaded.passes.hashing_in_numpy)
        if early.intersection(as_then):
            return as_then
    return _hashed(recalled, loaded.passes)


def _hashed(recalled: History, passes: Passes) -> tuple[str, str]:
    source, checksum = passes.source, sum(passes.checksums()) % 2**64
    layout, length = source.layout, _LENGTHS[source.scan.hashes_in_sql]
    described = [layout.keys, layout.indicators, layout.levels, source.rows, checksum]
    data = hashlib.sha256(to_json(described).encode()).hexdigest()[:length]
    both = hashlib.sha256(f"{recalled.definition.digest()}{data}".encode())
    return both.hexdigest()[:length], data
