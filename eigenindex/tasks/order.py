"""A run from start to end, written once for a flow run and for a plain run."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from eigenindex.analyses.changes import note_revisions, write_changes
from eigenindex.analyses.comparing import overlaps
from eigenindex.analyses.gates.keeper import Keeper
from eigenindex.analyses.gates.reasons import Hold, texts
from eigenindex.database.connections import plain_errors
from eigenindex.errors import EigenindexError, InputError
from eigenindex.model.fitted import FittedIndex
from eigenindex.report.delivery.files import deliver
from eigenindex.report.summary import Status, Summary, summarise
from eigenindex.results.attempts import REFUSED, Attempt, record
from eigenindex.results.editing import tidy
from eigenindex.results.locks import exclusive_scratch, private_scratch
from eigenindex.results.registry import Run
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store import Past, Results, StoredRun
from eigenindex.results.stored import to_json
from eigenindex.results.withholding import withhold
from eigenindex.schemas.definition import Definition
from eigenindex.sources.opening import open_source, require_source
from eigenindex.sources.remote import Remote
from eigenindex.sources.source import Source
from eigenindex.tasks.describe import RunFindings, write_model
from eigenindex.tasks.fit import fit_matrix
from eigenindex.tasks.previous import (
    Fitted,
    already_seen,
    fingerprints,
    frozen_model,
    require_same_name,
)
from eigenindex.tasks.rank import no_scores
from eigenindex.tasks.runner import Runner
from eigenindex.tasks.steps import rank_rows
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
    if not definition.results.exists():
        require_source(definition)  # before any folder or lock is made
    with plain_errors(), _scratch(definition, publishing, runner) as scratch:
        results = Results(definition, scratch, runner.notify)
        past = Past() if options.preview else runner.step("read-results", results.past)
        if not publishing:
            return _attempt(results, past, options, runner)
        with _recording_faults(definition, past):
            past = replace(past, runs=results.withhold_inputs(past.runs))
            summary = _attempt(results, past, options, runner)
        if summary.status != "published":
            why = summary.headline if summary.status == "rolled_back" else None
            record(definition, Attempt("unchanged", summary.run_id, why))
        return _delivered(summary, definition, runner)


@contextmanager
def _recording_faults(definition: Definition, past: Past) -> Iterator[None]:
    try:
        with plain_errors():
            yield
    except Hold as hold:
        record(definition, Attempt("held", None, "\n".join(hold.problems), hold.seen))
        raise
    except (EigenindexError, OSError) as error:
        # A first try with a mistake in it leaves no file behind.
        if past.runs or past.last_attempt:
            quotes_values = isinstance(error, InputError) and definition.keep_inputs is False
            record(definition, Attempt("failed", None, REFUSED if quotes_values else str(error)))
        raise


def _attempt(results: Results, past: Past, options: Options, runner: Runner) -> Summary:
    definition, scratch, runs = results.definition, results.scratch, past.runs
    publishing = options.publish and not options.preview
    require_source(definition)
    current = results.find(runs) if runs else None
    previous: Fitted | None = None
    if current:
        require_same_name(definition, current)
        previous = runner.step("read-model", lambda: _with_model(results.open(current)))
    fits = options.refit or options.preview or not definition.frozen
    frozen = None if fits else frozen_model(definition, previous)
    keeper = Keeper(definition, past, previous, options.accept or options.preview, options.force)

    def load() -> Source:
        return open_source(definition, scratch, runner.notify, frozen.sources if frozen else None)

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
            try:
                new = _compute(source, results, frozen, run_id, found, keeper, runner)
            except InputError:
                # A broken load is the likelier cause of a fit that fails, and the one to mend.
                keeper.decide()
                raise
    if previous and skip:
        return runner.step("keep", lambda: _keep(results, past, previous[0], skip))
    stored = runner.step("compare", lambda: _compare(keeper, new, scratch, found))
    if not publishing:
        return summarise(definition, "preview" if options.preview else "checked", stored)
    if definition.keep_inputs is False:
        withhold(stored.folder)
    # Summarised first: once the run is published, nothing may be left that can fail.
    summary = summarise(definition, "published", stored)
    runner.step("publish", lambda: results.publish(stored.run, stored.folder, keeper.rejections()))
    return summary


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


def _keep(results: Results, past: Past, current: StoredRun, status: Status) -> Summary:
    tidy(results.path)
    moved = current.run.home != str(results.path) and any(run.folder for run in past.runs)
    if moved or results.lacks_views(current):
        results.make_current(current.run, past.rejections)
    return summarise(results.definition, status, current)


def _compute(
    source: Source,
    results: Results,
    frozen: FittedIndex | None,
    run_id: int,
    found: RunFindings,
    keeper: Keeper,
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
        keeper.inspect_data(None, fingerprints(source, definition))
    else:
        fitted, ranked = rank_rows(
            source, definition, frozen, folder, run_id, found, keeper, runner
        )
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


def _compare(keeper: Keeper, new: Fitted, scratch: Path, found: RunFindings) -> StoredRun:
    """Pass the gates, explain the changes, and complete the run's folder."""
    (stored, fitted), previous = new, keeper.previous
    run, shared = stored.run, []
    if previous and run.rows_ranked:
        tolerance = 1e-9 * min(model.solution.score_sd for model in fitted.models.values())
        shared = overlaps(previous[0], stored, tolerance, scratch)
    keeper.inspect_ranking(new, shared)
    keeper.decide()
    keeper.remember(stored)
    accepted = texts(keeper.reasons)
    for reason in accepted:
        found.whole.warn("accepted", f"Accepted past a gate: {reason}", reason=reason)
    run = replace(run, accepted="\n".join(accepted) or None)
    if previous:
        run = replace(run, replaced_run_id=previous[0].run.run_id)
    if previous and shared:
        scores, ranks = note_revisions(shared, previous[0].run.run_id, found.whole)
        run = replace(run, scores_revised=scores, ranks_revised=ranks)
    if run.rows_ranked:
        write_changes(previous, new, scratch, found.whole)
    write_model(stored.folder, fitted, found)
    return StoredRun(run, stored.folder)
