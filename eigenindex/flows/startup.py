"""What comes before the libraries' import: Prefect's telemetry off, and a quicker start."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import LazyLoader, find_spec, module_from_spec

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


def defer_numpy_tools() -> None:
    """Load NumPy's Fortran and testing tools on first use. SciPy's import fetches both, unused."""
    import numpy

    for tool in ("f2py", "testing"):
        if (
            (name := f"numpy.{tool}") not in sys.modules
            and (spec := find_spec(name))
            and spec.loader
        ):
            spec.loader = LazyLoader(spec.loader)
            module = sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, tool, module)
