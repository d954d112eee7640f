"""The order of a run, written once for the command line, a flow run and the Python API.

``call(step, *inputs)`` carries out a step, either directly or as a Prefect task. A task is linked
to those whose results it is given, so the calls here are also the graph in Prefect's UI.
`api/running.py` calls these functions, and adds the summary and the documents.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Literal

from eigenindex.database.connections import plain_errors
from eigenindex.errors import EigenindexError, InputError
from eigenindex.gates.reasons import Hold
from eigenindex.pipeline.continuity import require_ledger, require_same_periods
from eigenindex.pipeline.decision import decide
from eigenindex.pipeline.fingerprint import KnownInput, fingerprint
from eigenindex.pipeline.history import History, queue, recall
from eigenindex.pipeline.loading import Loaded, load
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.partial_run import Candidate
from eigenindex.pipeline.runner import Runner
from eigenindex.pipeline.segments.combining import combine
from eigenindex.pipeline.segments.dividing import divide, load_segment
from eigenindex.pipeline.segments.naming import naming_segment
from eigenindex.pipeline.segments.ranking import rank_segment
from eigenindex.results.store.attempts import REFUSED, Attempt, record
from eigenindex.schemas.definition import Definition
from eigenindex.sources.opening import require_source


@contextmanager
def started(definition: Definition, options: RunOptions, call: Runner) -> Iterator[History]:
    """Begin a run. Its lock and its scratch folder last until the block ends."""
    if not (definition.results.exists() or definition.source.blocks):
        # A mistyped source is refused before any folder or lock is made.
        require_source(definition)
    with plain_errors(), ExitStack() as stack:
        results = call(queue, definition, options, stack, call.notify)
        yield call(recall, results, options)


def rank_index(history: History, options: RunOptions, call: Runner) -> Candidate | KnownInput:
    """Make a run that is ready to be published, unless its input has been run before.

    Raises `InputError` for bad input, and `HeldError` if the gates hold the run.
    """
    require_ledger(history, options)
    loaded = call(load, history, options, call)
    # The source may be the database that the results go into, so it is closed before any writing.
    with closing(loaded.source):
        require_same_periods(history, loaded)
        if history.current:
            known = call(fingerprint, history, options, loaded)
            if known:
                return known
        outcome: Candidate | KnownInput
        if history.definition.by:
            outcome = _rank_segments(history, options, loaded, call)
        else:
            outcome = rank_segment(history.only_segment, options, loaded, call)
    if isinstance(outcome, KnownInput):
        return outcome
    return call(decide, history, options, outcome, call.flow_run_id())


@contextmanager
def recording_faults(history: History, options: RunOptions) -> Iterator[None]:
    """Note a hold or an error in the view `_attempts`, and let it pass on."""
    definition = history.definition
    try:
        with plain_errors():
            yield
    except Hold as hold:
        status: Literal["held", "checked"] = "held" if options.publishing else "checked"
        record(definition, Attempt(status, None, hold.stored, hold.seen))
        raise
    except (EigenindexError, OSError) as error:
        # A first try with a mistake in it leaves no file behind.
        if options.publishing and (history.past.runs or history.past.last_attempt):
            reason = str(error)
            if isinstance(error, InputError) and definition.keep_inputs is False:
                # Such an error may quote values.
                reason = REFUSED
            record(definition, Attempt("failed", None, reason))
        raise


def _rank_segments(history: History, options: RunOptions, whole: Loaded, call: Runner) -> Candidate:
    segments = call(divide, history, whole)
    candidates = []
    for label in segments.openings:
        call.in_segment(f"{history.definition.by}: {label}")
        segment_history = history.of(label)
        loaded = call(load_segment, segment_history, options, segments)
        with naming_segment(history.definition.by, label):
            candidate = rank_segment(segment_history, options, loaded, call)
        # Only the input of the whole index is ever recognized.
        assert isinstance(candidate, Candidate)
        candidates.append(candidate)
    call.in_segment(None)
    return call(combine, history, options, whole, *candidates)
