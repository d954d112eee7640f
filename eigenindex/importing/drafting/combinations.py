"""Columns that add nothing, because the other columns give them."""

import numpy as np
import polars as pl

from eigenindex.importing.vocabulary import is_total
from eigenindex.messages import Message, msg, quoted
from eigenindex.pca_ops.arrays import Matrix, Vector

_MOST_ROWS = 2000
_MOST_COLUMNS = 200
_SPARE_ROWS = 5


def redundant(
    frame: pl.DataFrame, period: str | None, names: list[str], others: list[str]
) -> dict[str, Message]:
    """Those of `names` that are sums or averages of the rest and of `others`, with the reason.

    A published score has new weights in each period, so the last two are looked at apart.
    """
    parts = [frame]
    if period:
        last = [frame.filter(frame[period] == one) for one in frame[period].unique().sort().tail(2)]
        parts = last if min(map(len, last)) > len(names) + len(others) + _SPARE_ROWS else parts
    complete = [name for name in others if not any(part[name].has_nulls() for part in parts)]
    first, *later = (_redundant(part, names, complete) for part in parts)
    return {name: why for name, why in first.items() if all(name in one for one in later)}


def _redundant(frame: pl.DataFrame, names: list[str], kept: list[str]) -> dict[str, Message]:
    order = [*kept, *sorted(names, key=is_total)]
    if not 2 < len(order) <= _MOST_COLUMNS:
        return {}
    rows = pl.DataFrame([frame[name].cast(pl.Float64) for name in order]).drop_nulls()
    x = rows.gather_every(rows.height // _MOST_ROWS + 1).to_numpy()
    found: dict[str, Message] = {}
    basis: list[int] = []
    for j, name in enumerate(order):
        total = is_total(name) and name in names and len(basis) > 1
        parts = None
        if basis and len(x) > len(basis) + _SPARE_ROWS:
            parts, share = _combination(x[:, basis], x[:, j])
            # A rate for all is a weighted mean of the groups' rates, so it is never quite exact.
            total = total and share < 0.2
        basis.append(j)
        if len(order) - len(found) == 2:
            break
        if parts is not None:
            signs = {k: sign for k, sign in zip(basis, [*parts, -1], strict=True) if sign}
            # Of a + b - c = 0, c is the total wherever it stands.
            lone = [k for k, sign in signs.items() if [*signs.values()].count(sign) == 1]
            whole = lone[-1] if lone and order[lone[-1]] in names else j
            if order[whole] in names:
                others = quoted((order[k] for k in signs if k != whole), 3)
                found[order[whole]] = msg("unfit.combination", names=others)
            basis.remove(whole)
        elif total:
            found[name] = msg("unfit.total")
            basis.remove(j)
    return found


def _combination(others: Matrix, column: Vector) -> tuple[list[int] | None, float]:
    """The signs with which the others give a column but for rounding, and the share left over."""
    x, y = others - others.mean(axis=0), column - column.mean()
    if not y.any():
        return None, 1.0
    scales = np.where(x.any(axis=0), x.std(axis=0), 1.0)
    weights = np.linalg.lstsq(x / scales, y)[0]
    left = y - x / scales @ weights
    share = float(left.std() / y.std())
    rounding = last_digit(column) + np.abs(weights / scales) @ [last_digit(c) for c in others.T]
    if share > 0.01 or np.abs(left).max() > rounding / 2 + 1e-9 * y.std():
        return None, share
    matters = np.abs(weights) > max(3 * left.std(), 1e-9 * y.std())
    return (np.sign(weights) * matters).astype(int).tolist(), share


def last_digit(column: Vector) -> float:
    """The place to which a column is rounded."""
    for decimals in range(7):
        if np.abs(column - column.round(decimals)).max() < 1e-9:
            return 10.0**-decimals
    return 1e-7 * float(np.abs(column).max())
