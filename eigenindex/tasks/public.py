"""The public Prefect tasks. Each is a function of the Python API, which has its documentation.

They differ from those functions in one way: their errors, which Prefect sends to its server, hold
no row's value.
"""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE

from eigenindex.api import databases, fitting
from eigenindex.discreet_errors import FAULTS
from eigenindex.messages.language import Language
from eigenindex.tasks.errors import error_for_server, print_whole_fault
from eigenindex.tasks.links import keep_for_flow_run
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
            result = function(*inputs, **named)
        except FAULTS as fault:
            error = error_for_server(fault)
            if str(error) != str(fault):
                print_whole_fault(fault, Language.usual().word)
        else:
            if isinstance(result, list):
                keep_for_flow_run(result)
            return result
        # Raised out here, so that Python does not chain it to the fault.
        raise error

    return Task(discreetly, version=VERSION, cache_policy=NO_CACHE)


load_table = _as_task(databases.load_table)
validate_table = _as_task(fitting.validate_table)
standardize = _as_task(fitting.standardize)
fit_components = _as_task(fitting.fit_components)
rank_entities = _as_task(fitting.rank_entities)
write_results = _as_task(databases.write_results)
