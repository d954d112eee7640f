"""A run while it is being made. Each stage after `rank` returns a copy with more in it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from eigenindex.analyses.changes.comparing import FittedRun
from eigenindex.gates.reasons import Reason
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import FittedIndex
from eigenindex.results.incremental.standing import Standing
from eigenindex.results.model_json import to_json
from eigenindex.results.store.lineage import Fingerprint
from eigenindex.results.store.registry import Run, index_key
from eigenindex.results.store.results import StoredRun
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition import Definition
from eigenindex.sources.source import Source
from eigenindex.version import VERSION


@dataclass(frozen=True, kw_only=True)
class PartialRun:
    """All that the stages have made of one segment so far.

    Attributes:
        run: Its row in the list of runs.
        tables: Its tables.
        fitted: Its models, as they will be stored.
        findings: Its figures and notices, in the order in which they will be shown.
        standing: What it has taken over from the current run.
    """

    run: Run
    tables: RunTables
    fitted: FittedIndex
    findings: Sequence[Findings] = ()
    standing: Standing = field(default_factory=Standing)

    @property
    def stored(self) -> StoredRun:
        """The run so far, to be read as a stored run is."""
        return StoredRun(self.run, self.tables)

    @property
    def as_fitted_run(self) -> FittedRun:
        """The run so far, to be compared with another run."""
        return FittedRun(self.stored, self.fitted)


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A complete run, or one segment of it, that awaits the decision to hold or publish.

    Attributes:
        stored: Its row in the list of runs, and its tables.
        reasons: Why it should be held.
        returning_runs: The rolled-back runs whose input it would bring back.
        drops_periods: Whether it lacks periods that the current run has, under a retention rule
            that could then delete their last copy.
        plans: Each segment's plan, in words.
        periods: Those in the source.
        invalid_rows: How many rows were set aside in each of them.
    """

    stored: StoredRun
    reasons: Sequence[Reason]
    returning_runs: frozenset[int]
    drops_periods: bool
    plans: Sequence[str]
    periods: Sequence[str]
    invalid_rows: Mapping[str, int] = field(default_factory=dict)


def new_run(
    definition: Definition,
    source: Source,
    tables: RunTables,
    *,
    run_id: int,
    model_run_id: int,
    fingerprint: Fingerprint,
    rows_ranked: int,
) -> Run:
    """A row for the list of runs. What depends on the current run is filled in later."""
    return Run(
        index_name=index_key(definition.name),
        run_id=run_id,
        definition=json.dumps(definition.written(), ensure_ascii=False),
        digest=definition.digest(),
        fingerprint=fingerprint.of_run,
        data_fingerprint=fingerprint.of_data,
        replaced_run_id=None,
        key_columns=to_json(source.layout.keys),
        rows_read=source.rows,
        rows_ranked=rows_ranked,
        rows_excluded=tables.rows("excluded"),
        model_run_id=model_run_id,
        version=VERSION,
    )
