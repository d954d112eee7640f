"""The exceptions that Prefect may see. It sends their text to its server, in logs and states."""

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

# A panic is no `Exception`, and its text can quote a value as well.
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
    """A new exception that tells of a fault without any row's value, and has no link to it."""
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
    """The same function, but it raises only `TaskError`. `word` gives a message's text."""

    @wraps(task)
    def guarded(*inputs: P.args, **named: P.kwargs) -> T:
        try:
            return task(*inputs, **named)
        except FAULTS as fault:
            shown = discreet_error(fault)
            if isinstance(shown, EigenindexError):
                hidden = TaskError(shown.worded(word))
            else:
                hidden = TaskError(word(shown.args[0]))
            hidden.fault = fault
        # Raised out here, so that Python does not chain it to the fault.
        raise hidden

    return guarded


def revealing_faults(call: Callable[[], T]) -> T:
    """Call a Prefect task made with `hiding_faults`, and raise its real exception."""
    try:
        return call()
    except TaskError as hidden:
        fault = hidden.fault
    raise fault
