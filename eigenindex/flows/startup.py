"""What a process of ours does before it imports its libraries: telemetry off, and a quicker start.

Importing takes most of a small run's time. This module itself imports only the standard library.
"""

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
    """Spare the garbage collector the objects that are made here, such as those of an import.

    They live as long as the process, so searching them for garbage again and again is wasted. A
    small run takes 11% more CPU time without this.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def defer_numpy_tools() -> None:
    """Have NumPy's Fortran and testing tools load only if something uses them.

    Importing SciPy fetches every attribute of NumPy, and with them these two large packages, which
    no run needs. A small run takes 8% more CPU time without this.
    """
    import numpy

    for tool in ("f2py", "testing"):
        name = f"numpy.{tool}"
        if name in sys.modules:
            continue
        spec = find_spec(name)
        if spec is None or spec.loader is None:
            continue
        spec.loader = LazyLoader(spec.loader)
        module = module_from_spec(spec)
        sys.modules[name] = module
        spec.loader.exec_module(module)
        setattr(numpy, tool, module)
