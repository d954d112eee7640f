"""Checks of what users pass to the public functions of `eigenindex.pca_ops`.

A run has validated its table before any of this package's code sees it, so the internal functions
trust their arguments. The public ones get theirs through these functions, which give the internal
form or raise an `InputError` that names the argument.
"""

from collections.abc import Collection, Iterable
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from eigenindex.errors import refusal
from eigenindex.messages import listed, msg, quoted
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.pca_ops.decomposition.components import Components
from eigenindex.pca_ops.decomposition.moments import FEWEST_ROWS, Moments
from eigenindex.pca_ops.decomposition.retention import NAMED_RULES

_DIRECTION_SIGNS = {"higher": 1.0, "lower": -1.0, "free": 0.0}
# NumPy's codes for booleans, integers, floats, and objects such as Decimal or None.
_NUMERIC_KINDS = "biufO"


def column_names(data: object) -> tuple[str, ...] | None:
    """Give the names of a frame's columns. An array has none, nor has a frame that numbers them."""
    # An Arrow table's `columns` are its data.
    labels = list(getattr(data, "column_names", getattr(data, "columns", [])))
    if labels == list(range(len(labels))):
        return None
    return tuple(str(label) for label in labels)


def as_columns(
    data: ArrayLike, indicators: int | None = None, names: tuple[str, ...] | None = None
) -> Matrix:
    """Copy (n, p) data into the internal (p, n) form.

    Args:
        data: The user's rows.
        indicators: How many columns the fitted data had, if there is any.
        names: Their names, if they had any. A frame's columns are then put into this order.
    """
    order = _places_of(names, column_names(data))
    table = _as_numbers(data, "data")
    if table.ndim != 2 or not table.shape[1]:
        raise refusal("arrays.not_a_table", size=str(table.shape))
    if indicators is not None and table.shape[1] != indicators:
        raise refusal("arrays.other_columns", count=table.shape[1], needed=indicators)
    _require_finite(table, "data")
    if order is not None:
        table = table[:, order]
    return table.T.copy()


def as_vector(values: ArrayLike, argument: str) -> Vector:
    """Give an argument as one dimension of finite numbers."""
    vector = _as_numbers(values, argument)
    if vector.ndim != 1:
        raise refusal("arrays.not_a_vector", name=argument, size=str(vector.shape))
    _require_finite(vector, argument)
    return vector


def moments_to_fit(columns: Matrix, weights: ArrayLike | None) -> Moments:
    """Give the moments of the rows whose weight is above zero, if an index can be fitted on them.

    The (p, n) `columns` are left as they are.
    """
    positive_weights = None
    if weights is None:
        fitted = columns.copy()
    else:
        row_weights = as_vector(weights, "weights")
        _require_length(len(row_weights), columns.shape[1], "weights")
        if (row_weights < 0).any():
            raise refusal("arrays.negative_weight", place=int(np.argmax(row_weights < 0)))
        fitted = columns.compress(row_weights > 0, axis=1)
        positive_weights = row_weights[row_weights > 0]
    if fitted.shape[1] < FEWEST_ROWS:
        raise refusal("fit.too_few_rows", rows=msg("count.rows", n=fitted.shape[1]))
    with np.errstate(all="ignore"):  # an overflow is refused below
        moments = Moments.of(fitted, positive_weights)
        extreme = moments.of_extreme_scale()
    if not moments.varying.all():
        raise refusal("arrays.constant", names=_column_slices(np.flatnonzero(~moments.varying)))
    if extreme.any():
        raise refusal("fit.extreme_scale", names=_column_slices(np.flatnonzero(extreme)))
    return moments


def as_retention_rule(components: object) -> int | float | str:
    """Give a count, a share or a rule's name as the plain Python type that tells them apart."""
    if isinstance(components, str) and components in NAMED_RULES:
        return components
    if isinstance(components, Integral):
        if int(components) >= 1 and not isinstance(components, bool):
            return int(components)
    elif isinstance(components, Real) and 0 < float(components) <= 1:
        return float(components)
    raise refusal("arrays.bad_components", value=repr(components), choices=quoted(NAMED_RULES))


def as_directions(directions: Iterable[str], indicators: int) -> Vector:
    """Give 1 for each "higher", -1 for each "lower" and 0 for each "free"."""
    words = _as_list(directions, "directions")
    _require_length(len(words), indicators, "directions")
    for word in words:
        require_choice(word, _DIRECTION_SIGNS, "directions")
    return np.array([_DIRECTION_SIGNS[word] for word in words])


def as_names(names: Iterable[str], indicators: int) -> tuple[str, ...]:
    """Give a name for each indicator."""
    texts = tuple(str(name) for name in _as_list(names, "names"))
    _require_length(len(texts), indicators, "names")
    return texts


def as_group_codes(groups: ArrayLike, rows: int) -> Integers:
    """Give each row's label, of any type that can be sorted, as a number from 0."""
    labels = np.asarray(groups)
    if labels.ndim != 1:
        raise refusal("arrays.not_a_vector", name="groups", size=str(labels.shape))
    _require_length(len(labels), rows, "groups")
    try:
        distinct, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        raise refusal("arrays.bad_groups") from None
    # Only NaN and NaT differ from themselves.
    if any(label is None or label != label for label in distinct):
        raise refusal("arrays.bad_groups")
    return codes


def require_choice(value: object, choices: Collection[str], argument: str) -> None:
    """Raise unless a value is one of some words."""
    if not isinstance(value, str) or value not in choices:
        raise refusal(
            "arrays.bad_choice", name=argument, value=repr(value), choices=quoted(choices)
        )


def require_components(components: object) -> None:
    """Raise unless an argument came from `decompose`, as when two arguments are swapped."""
    if not isinstance(components, Components):
        raise refusal("arrays.not_components", type=type(components).__name__)


def _places_of(fitted: tuple[str, ...] | None, given: tuple[str, ...] | None) -> list[int] | None:
    """Find each fitted column among the given ones. None means to take them as they stand."""
    if fitted is None or given is None or fitted == given:
        return None
    places = {name: place for place, name in enumerate(given)}
    # pandas allows two columns of one name, which cannot be told apart in another order.
    if sorted(fitted) != sorted(given) or len(places) < len(given):
        raise refusal("arrays.other_names", names=quoted(given), known=quoted(fitted))
    return [places[name] for name in fitted]


def _as_numbers(values: ArrayLike, argument: str) -> Matrix:
    """Convert to float64, with NaN for a gap. Text, dates and complex numbers are refused."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in _NUMERIC_KINDS:
            raise refusal("arrays.not_numbers", name=argument)
        numbers: Matrix = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise refusal("arrays.not_numbers", name=argument) from None
    if isinstance(values, np.ma.MaskedArray):
        # `asarray` has dropped the mask, and would let the hidden values count.
        return np.where(np.ma.getmaskarray(values), np.nan, numbers)
    return numbers


def _as_list(words: Iterable[str], argument: str) -> list[str]:
    """List an argument that has a word for each indicator. A set or a dict has no such order."""
    if isinstance(words, str | set | frozenset | dict) or not isinstance(words, Iterable):
        raise refusal("arrays.not_a_list", name=argument, type=type(words).__name__)
    return list(words)


def _require_finite(array: Matrix, argument: str) -> None:
    finite = np.isfinite(array)
    if finite.all():
        return
    positions = np.argwhere(~finite)
    first = f"{argument}{positions[0].tolist()}"
    raise refusal("arrays.not_finite", name=argument, n=len(positions), place=first)


def _require_length(count: int, needed: int, argument: str) -> None:
    if count != needed:
        raise refusal("arrays.other_length", name=argument, count=count, needed=needed)


def _column_slices(columns: Integers) -> str:
    """Name some columns as the user would select them."""
    return listed([f"data[:, {column}]" for column in columns])
