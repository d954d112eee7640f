"""Keeping the values of rows out of the exceptions that Prefect sees.

Prefect sends an exception's text, and that of any exception chained to it, to its server in logs
and states. So a task raises a stand-in whose text is safe (`hiding_faults`). The flow that called
it takes the real fault out again (`revealing_faults`), to show it in full where it runs.
"""

import traceback
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from polars.exceptions import PanicException

from eigenindex.errors import EigenindexError, os_reason
from eigenindex.messages import joined, msg
from eigenindex.messages.discretion import without_values

P = ParamSpec("P")
T = TypeVar("T")

# All that may go wrong in a task. A panic is no `Exception`, and its text can quote a value too.
FAULTS = (Exception, PanicException)


class UnexpectedError(Exception):
    """Stands for an exception that is none of ours: its type and place, without its text."""


class TaskError(Exception):
    """What a task raises in Prefect's sight. Its text is safe, and `fault` is the real one."""

    fault: BaseException


def as_ours(error: OSError) -> EigenindexError:
    """A fault of the operating system, as the command line would word it."""
    if error.filename:
        return EigenindexError(msg("error.of_file", path=error.filename, why=os_reason(error)))
    return EigenindexError(os_reason(error))


def discreet_error(fault: BaseException) -> EigenindexError | UnexpectedError:
    """A new exception that tells of a fault without any row's value, and has no link to it.

    One of our own errors keeps its type, and so its exit code.
    """
    if isinstance(fault, OSError):
        fault = as_ours(fault)
    if not isinstance(fault, EigenindexError):
        frames = "".join(traceback.format_tb(fault.__traceback__))
        return UnexpectedError(msg("discreet.unexpected", kind=type(fault).__name__, frames=frames))
    problems = [without_values(problem) for problem in fault.problems]
    if tuple(problems) != fault.problems:
        problems[-1] = joined(problems[-1], msg("discreet.where_to_look"))
    return type(fault)(*problems)


def hiding_faults(task: Callable[P, T], word: Callable[[str], str] = str) -> Callable[P, T]:
    """The same function, but it raises only `TaskError`. `word` puts a message into a language."""

    @wraps(task)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return task(*args, **kwargs)
        except FAULTS as fault:
            stand_in = _stand_in(fault, word)
        # Raised out here, so that Python does not chain it to the fault.
        raise stand_in

    return guarded


def _stand_in(fault: BaseException, word: Callable[[str], str]) -> TaskError:
    safe = discreet_error(fault)
    if isinstance(safe, EigenindexError):
        stand_in = TaskError(safe.worded(word))
    else:
        stand_in = TaskError(word(safe.args[0]))
    stand_in.fault = fault
    return stand_in


def revealing_faults(call: Callable[[], T]) -> T:
    """Call a Prefect task that was made with `hiding_faults`, and raise its real exception."""
    try:
        return call()
    except TaskError as stand_in:
        fault = stand_in.fault
    # Raised out here, so that the stand-in does not replace the fault's own context.
    raise fault
