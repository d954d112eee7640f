"""What users see of Prefect's logs and of its server's faults: plain, and free of credentials.

Importing this module makes every record of Prefect's loggers pass through `redacted`.
"""

import logging
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx
from prefect.client.orchestration import get_client
from prefect.logging.handlers import PrefectConsoleHandler
from prefect.settings import get_current_settings

from eigenindex.discreet_errors import TaskError
from eigenindex.errors import EigenindexError, redacted
from eigenindex.flows.names import FLOW_NAME
from eigenindex.messages import msg

_RUN_LOGGERS = ("prefect.flow_runs", "prefect.task_runs", "prefect.engine")
# A server that is up answers a greeting at once. This allows for a slow network.
_GREETING_SECONDS = 10
_REFUSED_LOGIN = (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN)

_make_plain_record = logging.getLogRecordFactory()


def _make_redacted_record(*arguments: Any, **options: Any) -> logging.LogRecord:
    """Make a log record. One of Prefect's loses any credentials, also those in its traceback."""
    record = _make_plain_record(*arguments, **options)
    if not str(record.name).startswith("prefect"):
        return record
    with suppress(TypeError, ValueError):  # a faulty message is the handler's to report
        text = record.getMessage()
        if record.exc_info:
            text += "\n" + "".join(traceback.format_exception(record.exc_info[1]))
        safe_text = redacted(text)
        if safe_text != text:
            record.msg = safe_text
            record.args = None
            record.exc_info = None
    return record


# On import, because Prefect logs the server's address, password and all, before the flow starts.
logging.setLogRecordFactory(_make_redacted_record)


def trim_run_logs() -> None:
    """Leave out the tracebacks of our own errors, which say it all, and a line for every stage.

    This lasts for the process, because Prefect logs the error again after the flow has returned.
    """
    for name in _RUN_LOGGERS:
        logging.getLogger(name).addFilter(_trim_record)


def _trim_record(record: logging.LogRecord) -> bool:
    """A logging filter: take any needless traceback off a record, and say whether to keep it."""
    if record.exc_info and isinstance(record.exc_info[1], EigenindexError | TaskError):
        record.exc_info = None
        return "unexpected exception" not in str(record.msg)
    is_of_our_flow = getattr(record, "flow_name", "") == FLOW_NAME
    is_of_a_stage = record.name == "prefect.task_runs" and is_of_our_flow
    return not (is_of_a_stage and record.msg == "Finished in state Completed()")


@contextmanager
def quiet_console() -> Iterator[None]:
    """Send Prefect's logs to the server only, while a command prints in its own way."""

    def is_not_from_prefect(record: logging.LogRecord) -> bool:
        return not record.name.startswith("prefect")

    # These would count down their queues as the process exits, after our last message.
    for worker in ("EventsWorker", "APILogWorker"):
        logging.getLogger(worker).setLevel(logging.ERROR)
    with ExitStack() as undo:
        for handler in logging.getLogger().handlers:
            if isinstance(handler, PrefectConsoleHandler):
                handler.addFilter(is_not_from_prefect)
                undo.callback(handler.removeFilter, is_not_from_prefect)
        yield


def require_server(otherwise: str) -> None:
    """Check that a Prefect API answers at the configured address.

    Args:
        otherwise: The end of the error's advice: what unsetting PREFECT_API_URL would do.

    Raises:
        EigenindexError: With the cause and the way out, if none answers.
    """
    advice = msg("server.check_address")
    try:
        with get_client(sync_client=True, httpx_settings={"timeout": _GREETING_SECONDS}) as client:
            # An address without /api answers too, but with the UI's page, which is no JSON.
            client.hello().json()
        return
    except httpx.HTTPStatusError as error:
        cause: str = msg("server.status", status=error.response.status_code)
        if error.response.status_code in _REFUSED_LOGIN:
            advice = msg("server.set_key")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).rstrip(".") or msg("server.silent")
        advice = msg("server.start_it")
    except ValueError:
        cause = msg("server.not_prefect")
    problem = msg(
        "server.unusable", address=api_address(), cause=cause, advice=advice, otherwise=otherwise
    )
    raise EigenindexError(problem)


def lost_server(error: BaseException) -> EigenindexError:
    """The error for a server that failed after it had answered."""
    first_line = str(error).partition("\n")[0]
    cause = first_line.rstrip(".") or type(error).__name__
    return EigenindexError(msg("server.stopped", address=api_address(), cause=cause))


def api_address() -> str:
    """The address of the configured server's API, without any password in it."""
    return _without_login(str(get_current_settings().api.url))


def ui_address() -> str:
    """The address of the configured server's UI, without any password in it."""
    return _without_login(str(get_current_settings().ui_url))


def _without_login(address: str) -> str:
    return redacted(address).replace("***@", "")
