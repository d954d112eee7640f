"""The public Prefect tasks. Each is a function of the Python API, which has its documentation.

They differ from those functions in one way. Prefect sends the text of every exception to its
server, which more people can usually read than the data, so a task's errors hold no row's value.
"""

import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE

from eigenindex.api import databases, fitting
from eigenindex.discreet_errors import FAULTS, UnexpectedError, discreet_error
from eigenindex.errors import EigenindexError, redacted
from eigenindex.messages import joined, msg
from eigenindex.messages.discretion import without_values
from eigenindex.messages.language import Language
from eigenindex.version import VERSION

P = ParamSpec("P")
T = TypeVar("T")


def _as_task(function: Callable[P, T]) -> Task[P, T]:
    """Make a Prefect task of a function, whose errors are safe to send to a server.

    It is never cached. Prefect would key a result by the task's inputs, and a file's name says
    nothing of what is in the file, while hashing a frame takes longer than most of these tasks.
    """

    @wraps(function)
    def discreetly(*inputs: P.args, **named: P.kwargs) -> T:
        try:
            return function(*inputs, **named)
        except FAULTS as fault:
            error = _without_values(fault)
            if str(error) != str(fault):
                _tell_terminal(fault)
        # Raised out here, so that Python does not chain it to the fault.
        raise error

    return Task(discreetly, version=VERSION, cache_policy=NO_CACHE)


def _without_values(fault: BaseException) -> EigenindexError | UnexpectedError:
    """An error of the same kind with no row's value. If it lost any, it says where they are."""
    if not isinstance(fault, EigenindexError):
        return discreet_error(fault)
    problems = [without_values(problem) for problem in fault.problems]
    if tuple(problems) != fault.problems:
        problems[-1] = joined(problems[-1], msg("discreet.in_the_output"))
    return type(fault)(*problems)


def _tell_terminal(fault: BaseException) -> None:
    """Show a whole fault where the flow's process runs. Prefect may log a `print`, but not this."""
    if isinstance(fault, EigenindexError):
        sys.stderr.write(fault.worded(Language.usual().word) + "\n")
    else:
        sys.stderr.write(redacted("".join(traceback.format_exception(fault))))


load_table = _as_task(databases.load_table)
validate_table = _as_task(fitting.validate_table)
standardize = _as_task(fitting.standardize)
fit_components = _as_task(fitting.fit_components)
rank_entities = _as_task(fitting.rank_entities)
write_results = _as_task(databases.write_results)
