"""What becomes of an error that Prefect must not see whole.

Prefect sends the text of every exception to its server, which more people can usually read than the
data. So Prefect is given the error without the values of rows, and the whole one is printed where
the process runs.
"""

import sys
import traceback
from collections.abc import Callable

from eigenindex.discreet_errors import UnexpectedError, discreet_error
from eigenindex.errors import EigenindexError, redacted
from eigenindex.messages import joined, msg
from eigenindex.messages.discretion import without_values


def error_for_server(fault: BaseException) -> EigenindexError | UnexpectedError:
    """Turn a public task's fault into an error of the same kind that holds no row's value.

    If values were removed, the error says to look for them in the process's output. A scheduled
    run's errors point to `eigenindex check` instead, but a user's own flow has no definition to
    check.
    """
    if not isinstance(fault, EigenindexError):
        return discreet_error(fault)
    problems = [without_values(problem) for problem in fault.problems]
    if tuple(problems) != fault.problems:
        problems[-1] = joined(problems[-1], msg("discreet.in_the_output"))
    return type(fault)(*problems)


def print_whole_fault(fault: BaseException, word: Callable[[str], str]) -> None:
    """Write a fault to standard error, values and all. `word` gives the text of a message.

    This does not use `print`, which Prefect may turn into a line of the server's log.
    """
    if isinstance(fault, EigenindexError):
        sys.stderr.write(fault.worded(word) + "\n")
    else:
        sys.stderr.write(redacted("".join(traceback.format_exception(fault))))
