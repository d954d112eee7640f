"""The fixed functions that an indicator can pass through, under the names that definitions use.

A transform learns nothing from the data. It is applied before any capping, filling or scaling,
and validation refuses a value outside its domain.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Transform:
    """An increasing function of one value.

    Attributes:
        apply: The NumPy function. It must take `out`, since a run transforms values in place.
        sql: The same as SQL, with ``{}`` for the value.
        bound: The lower end of its domain.
        closed: Whether the bound itself is in the domain.
    """

    apply: Callable[..., Any]
    sql: str
    bound: float
    closed: bool = False


TRANSFORMS = {
    "log": Transform(apply=np.log, sql="ln({})", bound=0),
    "log1p": Transform(apply=np.log1p, sql="ln(1 + {})", bound=-1),
    "sqrt": Transform(apply=np.sqrt, sql="sqrt({})", bound=0, closed=True),
}
