"""A run from start to end, written once for a flow run, a plain run and the Python API.

`call(task, *inputs)` calls a task directly or through Prefect.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from eigenindex.analyses.gates.reasons import Hold
from eigenindex.database.connections import plain_errors
from eigenindex.errors import EigenindexError, InputError
from eigenindex.model.fitted import FittedIndex
from eigenindex.report.summary import Status, Summary
from eigenindex.results.attempts import REFUSED, Attempt, record
from eigenindex.schemas.definition import Definition
from eigenindex.sources.opening import require_source
from eigenindex.tasks.assess import Assessed, assess
from eigenindex.tasks.compare import compare, hold_for
from eigenindex.tasks.describe import describe
from eigenindex.tasks.fingerprint import fingerprint
from eigenindex.tasks.fit import fit, fit_matrix
from eigenindex.tasks.load import Loaded, load
from eigenindex.tasks.preview import contrast
from eigenindex.tasks.publish import deliver, keep, publish
from eigenindex.tasks.rank import Ranked, no_scores, rank
from eigenindex.tasks.recall import Recalled, RunOptions, queue, recall
from eigenindex.tasks.reuse import reuse, write_spans
from eigenindex.tasks.runner import Runner
from eigenindex.tasks.score import score
from eigenindex.tasks.screen import Screened, screen
from eigenindex.tasks.standardize import standardize
from eigenindex.tasks.validate import Validated, validate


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


def _attempt(recalled: Recalled, call: Runner) -> Summary:
    loaded = call(load, recalled, call)
    # The source may be the database that the results go into, so it is closed before any writing.
    with closing(loaded.source):
        ranking = _ranking(recalled, loaded, call)
    if isinstance(ranking, str):
        return call(keep, recalled, ranking)
    screened, assessed = ranking
    compared = call(compare, recalled, loaded, screened, assessed)
    described = call(describe, recalled, assessed, compared, call.flow_run_id())
    if recalled.options.preview:
        return call(contrast, recalled, compared, described.summary)
    if not recalled.options.publishing:
        return described.summary
    return call(publish, recalled, compared, described)


def _ranking(
    recalled: Recalled, loaded: Loaded, call: Runner
) -> tuple[Screened, Assessed] | Status:
    if recalled.current and (status := call(fingerprint, recalled, loaded)):
        return status
    if recalled.definition.source.holds:
        fitted = call(fit_matrix, loaded, recalled.definition)
        no_scores(loaded)
        return call(screen, recalled, loaded, None), Assessed(fitted, [])
    reusable = call(reuse, recalled, loaded) if recalled.current else None
    validated = call(validate, loaded, reusable)
    if status := fingerprint(recalled, loaded):  # the same rows in another order
        return status
    write_spans(recalled, loaded)
    screened = call(screen, recalled, loaded, validated)
    try:
        fitted = fit_rows(loaded, validated, call)
    except InputError:
        # A broken load is the likelier cause of a fit that fails, and the one to mend.
        hold_for(recalled, screened.reasons)
        raise
    ranked = rank_rows(loaded, validated, fitted, call)
    return screened, call(assess, recalled.definition, loaded, validated, ranked)


def fit_rows(loaded: Loaded, validated: Validated, call: Runner) -> FittedIndex:
    """The model of some valid rows, unless it is frozen."""
    return loaded.frozen or call(fit, loaded, call(standardize, loaded, validated))


def rank_rows(loaded: Loaded, validated: Validated, fitted: FittedIndex, call: Runner) -> Ranked:
    """Write the scores and ranks of some valid rows."""
    return call(rank, loaded, call(score, loaded, validated, fitted))


@contextmanager
def _recording_faults(recalled: Recalled) -> Iterator[None]:
    definition, publishing = recalled.definition, recalled.options.publishing
    try:
        with plain_errors():
            yield
    except Hold as hold:
        record(
            definition,
            Attempt("held" if publishing else "checked", None, "\n".join(hold.problems), hold.seen),
        )
        raise
    except (EigenindexError, OSError) as error:
        # A first try with a mistake in it leaves no file behind.
        if publishing and (recalled.past.runs or recalled.past.last_attempt):
            quotes_values = isinstance(error, InputError) and definition.keep_inputs is False
            record(definition, Attempt("failed", None, REFUSED if quotes_values else str(error)))
        raise
