"""What users see of Prefect's logs and of its server's faults: plain, and free of credentials."""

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
_plain_record = logging.getLogRecordFactory()


def _masked_record(*arguments: Any, **options: Any) -> logging.LogRecord:
    record = _plain_record(*arguments, **options)
    if str(record.name).startswith("prefect"):
        with suppress(TypeError, ValueError):  # a faulty message is the handler's to report
            text = record.getMessage()
            if record.exc_info:
                text += "\n" + "".join(traceback.format_exception(record.exc_info[1]))
            if (masked := redacted(text)) != text:
                record.msg, record.args, record.exc_info = masked, None, None
    return record


# On import, because Prefect logs the server's address, password and all, before the flow starts.
logging.setLogRecordFactory(_masked_record)


def trim_run_logs() -> None:
    """Leave out the tracebacks of our own errors, which say it all, and a line for every step.

    This lasts for the process, because Prefect logs the error again after the flow has returned.
    """
    for name in _RUN_LOGGERS:
        logging.getLogger(name).addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], EigenindexError | TaskError):
        record.exc_info = None
        return "unexpected exception" not in str(record.msg)
    our_step = record.name == "prefect.task_runs" and getattr(record, "flow_name", "") == FLOW_NAME
    return not (our_step and record.msg == "Finished in state Completed()")


@contextmanager
def quiet_console() -> Iterator[None]:
    """Send Prefect's logs to the server only."""

    def not_from_prefect(record: logging.LogRecord) -> bool:
        return not record.name.startswith("prefect")

    # These would count down their queues as the process exits, after our last message.
    for worker in ("EventsWorker", "APILogWorker"):
        logging.getLogger(worker).setLevel(logging.ERROR)
    with ExitStack() as undo:
        for handler in logging.getLogger().handlers:
            if isinstance(handler, PrefectConsoleHandler):
                handler.addFilter(not_from_prefect)
                undo.callback(handler.removeFilter, not_from_prefect)
        yield


def require_server(otherwise: str) -> None:
    """Raise unless a Prefect API answers. `otherwise` is what unsetting PREFECT_API_URL does."""
    advice = msg("server.check_address")
    try:
        with get_client(sync_client=True, httpx_settings={"timeout": 10}) as client:
            # An address without /api answers too, with the UI's page.
            client.hello().json()
        return
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        cause: str = msg("server.status", status=status)
        if status in (401, 403):
            advice = msg("server.set_key")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause, advice = str(error).rstrip(".") or msg("server.silent"), msg("server.start_it")
    except ValueError:
        cause = msg("server.not_prefect")
    facts = {"cause": cause, "advice": advice, "otherwise": otherwise}
    raise EigenindexError(msg("server.unusable", address=api_address(), **facts))


def lost_server(error: BaseException) -> EigenindexError:
    """The error for a server that failed after it had answered."""
    cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    return EigenindexError(msg("server.stopped", address=api_address(), cause=cause))


def api_address() -> str:
    """The API's address, without any password in it."""
    return redacted(str(get_current_settings().api.url)).replace("***@", "")


def ui_address() -> str:
    """The UI's address, without any password in it."""
    return redacted(str(get_current_settings().ui_url)).replace("***@", "")
