"""A run from start to end, written once for a flow run and for a plain run."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from eigenindex.errors import HeldError
from eigenindex.model.fitted import FittedIndex
from eigenindex.model.stored import to_json
from eigenindex.pipeline.changes import write_changes
from eigenindex.pipeline.deliver import deliver
from eigenindex.pipeline.describe import RunFindings, write_model
from eigenindex.pipeline.fit import fit_matrix
from eigenindex.pipeline.gates import note_revisions, reasons_to_hold
from eigenindex.pipeline.previous import (
    Fitted,
    already_seen,
    fingerprints,
    frozen_model,
    require_same_name,
    rolled_back_data,
)
from eigenindex.pipeline.rank import no_scores
from eigenindex.pipeline.runner import Runner
from eigenindex.pipeline.steps import rank_rows
from eigenindex.pipeline.summary import Status, Summary, summarise
from eigenindex.schemas.definition import Definition
from eigenindex.storage.comparing import overlaps
from eigenindex.storage.connections import plain_errors
from eigenindex.storage.locks import exclusive_scratch, private_scratch
from eigenindex.storage.opening import open_source, require_source
from eigenindex.storage.registry import Run
from eigenindex.storage.remote import Remote
from eigenindex.storage.results import Results, StoredRun
from eigenindex.storage.results_file import tidy
from eigenindex.storage.run_folder import RunFolder
from eigenindex.storage.source import Source
from eigenindex.storage.views import require_distinct_columns
from eigenindex.version import VERSION


@dataclass(frozen=True)
class Options:
    """How one run departs from the usual."""

    force: bool = False  # run on unchanged input
    refit: bool = False  # replace a frozen model
    accept: bool = False  # publish past the gates
    publish: bool = True  # False is `check`: the gates apply, but nothing is written
    preview: bool = False  # a fresh fit that ignores the stored results and writes nothing


def run_pipeline(definition: Definition, options: Options, runner: Runner) -> Summary:
    """Load, validate, standardize, fit, score, rank, compare and publish."""
    publishing = options.publish and not options.preview
    require_source(definition)
    with plain_errors(), _scratch(definition, publishing, runner) as scratch:
        results = Results(definition, scratch, runner.notify)
        runs = [] if options.preview else runner.step("read-results", results.runs)
        current = results.find(runs) if runs else None
        if current:
            require_same_name(definition, current)
        previous: Fitted | None = None
        if current and definition.frozen and not options.refit:
            previous = runner.step("read-model", lambda: _with_model(results.open(current)))
        frozen = frozen_model(definition, previous)
        order = frozen.sources if frozen else None

        def load() -> Source:
            return open_source(definition, scratch, runner.notify, order)

        with closing(runner.step("load", load)) as source:
            source.progress = runner.progress
            if definition.dask:
                spread = partial(runner.spread, definition.dask)
                source.remote = Remote(spread, definition.source.database, definition.lock_timeout)
            skip = None
            if current and publishing and not (options.force or options.refit):
                skip = runner.step(
                    "fingerprint", lambda: already_seen(source, definition, runs, current)
                )
            if skip is None:
                run_id = runs[-1].run_id + 1 if runs else 1
                found = RunFindings()
                new = _compute(source, results, frozen, run_id, found, runner)
        if current and skip:
            kept = runner.step("keep", lambda: _keep(results, current, skip))
            return _delivered(kept, definition, runner)
        if current and not previous:
            previous = runner.step("read-model", lambda: _with_model(results.open(current)))
        stored = runner.step(
            "compare", lambda: _compare(definition, options, runs, previous, new, scratch, found)
        )
        if not publishing:
            return summarise(definition, "preview" if options.preview else "checked", stored)
        # Summarised first: once the run is published, nothing may be left that can fail.
        summary = summarise(definition, "published", stored)
        runner.step("publish", lambda: results.publish(stored.run, stored.folder))
        return _delivered(summary, definition, runner)


def _delivered(summary: Summary, definition: Definition, runner: Runner) -> Summary:
    """Write the report and the workbook where they are asked for, and missing or out of date."""
    if not (definition.report or definition.workbook):
        return summary
    done = runner.step("deliver", lambda: deliver(definition, runner.notify))
    warnings = [("warning", warning) for warning in done.warnings]
    return replace(summary, files=tuple(done.files), notices=warnings + summary.notices)


@contextmanager
def _scratch(definition: Definition, publishing: bool, runner: Runner) -> Iterator[Path]:
    if not publishing:
        # Dask workers write into it, and they share only the results folder with this machine.
        with private_scratch(definition.results.parent if definition.dask else None) as scratch:
            yield scratch
        return
    with ExitStack() as stack:
        wait = definition.lock_timeout
        yield runner.step(
            "queue",
            lambda: stack.enter_context(
                exclusive_scratch(definition.results, definition.name, wait, runner.notify)
            ),
        )


def _with_model(stored: StoredRun) -> Fitted:
    return stored, stored.folder.model()


def _keep(results: Results, current: Run, status: Status) -> Summary:
    tidy(results.path)
    stored = results.open(current)
    moved = current.home != str(results.path) and any(run.folder for run in results.runs())
    if moved or results.lacks_views(stored):
        results.make_current(current)
    return summarise(results.definition, status, stored)


def _compute(
    source: Source,
    results: Results,
    frozen: FittedIndex | None,
    run_id: int,
    found: RunFindings,
    runner: Runner,
) -> Fitted:
    """The steps that read the source. They leave the run's rows in a folder."""
    definition, scratch = results.definition, results.scratch
    folder = RunFolder(scratch / "run")
    folder.path.mkdir()
    ranked = excluded = 0
    if definition.source.holds:
        fitted = runner.step("fit", lambda: fit_matrix(source, definition, run_id))
        no_scores(source.key_schema(), folder)
    else:
        fitted, ranked = rank_rows(source, definition, frozen, folder, run_id, found, runner)
        excluded = source.rows - ranked
    fingerprint, data_fingerprint = fingerprints(source, definition)
    run = Run(
        index_name=results.index,
        run_id=run_id,
        definition=json.dumps(definition.written(), ensure_ascii=False),
        digest=definition.digest(),
        fingerprint=fingerprint,
        data_fingerprint=data_fingerprint,
        replaced_run_id=None,
        key_columns=to_json(source.layout.keys),
        rows_read=source.rows,
        rows_ranked=ranked,
        rows_excluded=excluded,
        model_run_id=fitted.run_id,
        version=VERSION,
        flow_run_id=runner.flow_run_id(),
    )
    return StoredRun(run, folder), fitted


def _compare(
    definition: Definition,
    options: Options,
    runs: list[Run],
    previous: Fitted | None,
    new: Fitted,
    scratch: Path,
    found: RunFindings,
) -> StoredRun:
    """Pass the gates, explain the changes, and complete the run's folder."""
    stored, fitted = new
    run = stored.run
    if previous:
        tolerance = 1e-9 * min(model.solution.score_sd for model in fitted.models.values())
        shared = overlaps(previous[0], stored, tolerance, scratch) if run.rows_ranked else []
        reasons = reasons_to_hold(definition.gates, previous, new, shared)
        if not (options.force or options.refit):
            reasons += rolled_back_data(run, previous[0].run, runs)
        if reasons and not options.accept:
            raise HeldError(*reasons)
        for reason in reasons:
            found.whole.warn("accepted", f"Accepted past a gate: {reason}", reason=reason)
        run = replace(
            run, accepted="\n".join(reasons) or None, replaced_run_id=previous[0].run.run_id
        )
        if shared:
            scores, ranks = note_revisions(shared, previous[0].run.run_id, found.whole)
            run = replace(run, scores_revised=scores, ranks_revised=ranks)
    if run.rows_ranked:
        write_changes(previous, new, scratch, found.whole)
    write_model(stored.folder, fitted, found)
    require_distinct_columns(run, stored.folder)
    return StoredRun(run, stored.folder)
