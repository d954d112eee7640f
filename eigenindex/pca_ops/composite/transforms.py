"""The fixed functions that an indicator can pass through, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Transform:
    """A function in NumPy and in SQL, which takes values above `bound`, or from it if `closed`."""

    apply: Callable[..., Any]
    sql: str
    bound: float
    closed: bool = False


TRANSFORMS = {
    "log": Transform(np.log, "ln({})", 0),
    "log1p": Transform(np.log1p, "ln(1 + {})", -1),
    "sqrt": Transform(np.sqrt, "sqrt({})", 0, closed=True),
}
