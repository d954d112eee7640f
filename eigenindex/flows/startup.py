"""What comes before Prefect's import: switching its telemetry off, and making it quicker."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# For the environment of every process that eigenindex starts. Prefect reads it on import.
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Spare the garbage collector what is made here, such as the models of Prefect's import."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
