"""A run from start to end, written once for a flow run, a plain run and the Python API.

`call(task, *inputs)` calls a task directly or through Prefect.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Literal

from eigenindex.analyses.monitoring.drift import baseline_of
from eigenindex.database.connections import plain_errors
from eigenindex.errors import EigenindexError, InputError
from eigenindex.gates.reasons import Hold
from eigenindex.model.index import FittedIndex
from eigenindex.pca_ops.statistics.stability import Baseline
from eigenindex.pipeline.continuity import require_ledger, require_same_periods
from eigenindex.pipeline.fingerprint import fingerprint
from eigenindex.pipeline.history import History, RunOptions, queue, recall
from eigenindex.pipeline.loading import Loaded, load
from eigenindex.pipeline.preview import contrast
from eigenindex.pipeline.publishing import conclude, deliver, keep, publish
from eigenindex.pipeline.reuse import reuse, write_spans
from eigenindex.pipeline.runner import Runner
from eigenindex.pipeline.segments import each_segment, join, naming, placed
from eigenindex.pipeline.stages.accumulate import accumulate
from eigenindex.pipeline.stages.assess import Assessed, assess
from eigenindex.pipeline.stages.compare import Compared, as_stored, compare, hold_for
from eigenindex.pipeline.stages.describe import describe
from eigenindex.pipeline.stages.fit import fit, fit_matrix
from eigenindex.pipeline.stages.monitor import monitor
from eigenindex.pipeline.stages.rank import Ranked, no_scores, rank
from eigenindex.pipeline.stages.score import score
from eigenindex.pipeline.stages.screen import Screened, screen
from eigenindex.pipeline.stages.standardize import standardize
from eigenindex.pipeline.stages.validate import Validated, validate
from eigenindex.report.summary import Status, Summary
from eigenindex.results.store.attempts import REFUSED, Attempt, record
from eigenindex.schemas.definition import Definition
from eigenindex.sources.opening import require_source


def run_definition(definition: Definition, options: RunOptions, call: Runner) -> Summary:
    """Rank the rows of a definition's source and, unless the options say otherwise, publish."""
    if not (definition.results.exists() or definition.source.blocks):
        require_source(definition)  # before any folder or lock is made
    with plain_errors(), ExitStack() as stack:
        recalled = call(recall, call(queue, definition, options, stack, call.notify), options)
        with _recording_faults(recalled):
            summary = _attempt(recalled, call)
        if options.publishing and (definition.report or definition.workbook):
            return call(deliver, recalled, summary)
        return summary


def _attempt(recalled: History, call: Runner) -> Summary:
    require_ledger(recalled)
    loaded = call(load, recalled, call)
    # The source may be the database that the results go into, so it is closed before any writing.
    with closing(loaded.source):
        require_same_periods(recalled, loaded)
        outcome: Compared | Status | None = None
        if recalled.current:
            outcome = call(fingerprint, recalled, loaded)
        if not outcome and recalled.definition.by:
            outcome = _segments(recalled, loaded, call)
        outcome = outcome or _ranking(recalled.of(None), loaded, call)
    if isinstance(outcome, str):
        return call(keep, recalled, outcome)
    if recalled.options.publishing:
        return call(publish, recalled, outcome, call.flow_run_id())
    summary = conclude(recalled, outcome, None)[1]
    return call(contrast, recalled, outcome, summary) if recalled.options.preview else summary


def _segments(recalled: History, loaded: Loaded, call: Runner) -> Compared:
    done = {}
    for own, rows in each_segment(recalled, loaded):
        call.in_segment(f"{recalled.definition.by}: {own.segment}")
        with naming(own):
            compared = _ranking(own, rows, call)
        assert isinstance(compared, Compared)  # only the whole is ever unchanged
        done[own.segment] = compared
    call.in_segment(None)
    return call(join, recalled, loaded, done)


def _ranking(recalled: History, loaded: Loaded, call: Runner) -> Compared | Status:
    definition = recalled.definition
    if definition.source.holds:
        fitted = call(fit_matrix, loaded, definition)
        no_scores(loaded)
        screened, assessed = call(screen, recalled, loaded, None), Assessed(fitted, [])
    else:
        reusable = call(reuse, recalled, loaded) if recalled.current else None
        validated = call(validate, loaded, reusable)
        if not definition.by and (status := fingerprint(recalled, loaded)):
            return status  # the same rows in another order
        write_spans(recalled, loaded)
        screened = call(screen, recalled, loaded, validated)
        fitted = _fit_or_hold(recalled, loaded, validated, screened, call)
        baseline = baseline_of(fitted, recalled.previous, loaded.source.layout)
        ranked = rank_rows(loaded, validated, fitted, call, baseline)
        assessed = call(assess, definition, loaded, validated, ranked)
        if definition.accumulate:
            assessed = call(accumulate, recalled, loaded, assessed)
        stored = as_stored(recalled, loaded, screened.fingerprints, assessed)
        assessed = call(monitor, recalled, loaded, assessed, stored)
    if not definition.by:
        loaded.source.close()  # its memory is needed for comparing
    return call(describe, loaded, assessed, call(compare, recalled, loaded, screened, assessed))


def _fit_or_hold(
    recalled: History, loaded: Loaded, validated: Validated, screened: Screened, call: Runner
) -> FittedIndex:
    try:
        return fit_rows(loaded, validated, call)
    except InputError:
        # A broken load is the likelier cause of a fit that fails, and the one to mend.
        reasons = screened.reasons
        if recalled.segment is not None:
            reasons = placed(recalled, recalled.segment, reasons)
        hold_for(replace(recalled, segment=None), reasons)
        raise


def fit_rows(loaded: Loaded, validated: Validated, call: Runner) -> FittedIndex:
    """The model of some valid rows, unless it is frozen."""
    return loaded.frozen or call(fit, loaded, call(standardize, loaded, validated))


def rank_rows(
    loaded: Loaded,
    validated: Validated,
    fitted: FittedIndex,
    call: Runner,
    baseline: Baseline | None = None,
) -> Ranked:
    """Write the scores and ranks of some valid rows."""
    return call(rank, loaded, call(score, loaded, validated, fitted, baseline))


@contextmanager
def _recording_faults(recalled: History) -> Iterator[None]:
    definition, publishing = recalled.definition, recalled.options.publishing
    try:
        with plain_errors():
            yield
    except Hold as hold:
        status: Literal["held", "checked"] = "held" if publishing else "checked"
        record(definition, Attempt(status, None, "\n".join(hold.problems), hold.seen))
        raise
    except (EigenindexError, OSError) as error:
        # A first try with a mistake in it leaves no file behind.
        if publishing and (recalled.past.runs or recalled.past.last_attempt):
            quotes_values = isinstance(error, InputError) and definition.keep_inputs is False
            record(definition, Attempt("failed", None, REFUSED if quotes_values else str(error)))
        raise
