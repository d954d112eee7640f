"""Keeping Prefect's logs to what a user needs, and free of credentials."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from prefect.logging.handlers import PrefectConsoleHandler

from eigenindex.errors import EigenindexError, redacted
from eigenindex.flows.names import FLOW_NAME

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
        logging.getLogger(name).addFilter(_without_traceback)
    logging.getLogger("prefect.task_runs").addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    ours = getattr(record, "flow_name", None) == FLOW_NAME
    return not (ours and record.msg == "Finished in state Completed()")


def _without_traceback(record: logging.LogRecord) -> bool:
    if not (record.exc_info and isinstance(record.exc_info[1], EigenindexError)):
        return True
    record.exc_info = None
    return "unexpected exception" not in str(record.msg)


@contextmanager
def quiet_console() -> Iterator[None]:
    """Send Prefect's logs to the server only."""

    def not_from_prefect(record: logging.LogRecord) -> bool:
        return not record.name.startswith("prefect")

    # These would count down their queues as the process exits, after our last message.
    for worker in ("EventsWorker", "APILogWorker"):
        logging.getLogger(worker).setLevel(logging.ERROR)
    consoles = [h for h in logging.getLogger().handlers if isinstance(h, PrefectConsoleHandler)]
    for console in consoles:
        console.addFilter(not_from_prefect)
    try:
        yield
    finally:
        for console in consoles:
            console.removeFilter(not_from_prefect)
