"""Names for the array types that the whole package uses.

A type checker knows only the type of the elements. The names tell the reader how many dimensions
to expect, and docstrings give the shapes: p indicators, n rows and k components.
"""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]  # one dimension
Matrix = NDArray[np.float64]  # two dimensions or more
Integers = NDArray[np.int64]  # positions, codes, counts or ranks
Mask = NDArray[np.bool_]
