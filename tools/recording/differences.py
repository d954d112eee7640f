"""What differs between two recordings of one scenario, apart from rounding."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

# Threads add up their rows in another order each time.
_TOLERANCE = 1e-8
_NUMBER = re.compile(r"(-?\d+\.?\d*(?:[eE][+-]?\d+)?)")


def differences(before: Path, after: Path) -> Iterator[str]:
    """A line for each file that differs, or that only one recording has."""
    names = {file.name for folder in (before, after) for file in folder.iterdir()}
    for name in sorted(names):
        if not (before / name).exists():
            found = "new"
        elif not (after / name).exists():
            found = "gone"
        elif name.endswith(".parquet"):
            found = _of_tables(pl.read_parquet(before / name), pl.read_parquet(after / name))
        else:
            texts = [(folder / name).read_text(encoding="utf-8") for folder in (before, after)]
            found = _of_texts(*texts)
        if found:
            yield f"{before.name}/{name}: {found}"


def _of_tables(before: pl.DataFrame, after: pl.DataFrame) -> str | None:
    if before.schema != after.schema or before.height != after.height:
        return f"{before.height} rows of {before.schema}, then {after.height} of {after.schema}"
    # These hold figures at full precision within their text.
    texts = [name for name in ("facts", "sql") if name in before.columns]
    before = _in_order(before, texts)
    after = _in_order(after, texts)
    try:
        assert_frame_equal(
            before.drop(texts), after.drop(texts), rel_tol=_TOLERANCE, abs_tol=_TOLERANCE
        )
    except AssertionError as error:
        return " ".join(str(error).split())[:400]
    for name in texts:
        found = _of_texts("\n".join(before[name]), "\n".join(after[name]))
        if found:
            return found
    return None


def _in_order(table: pl.DataFrame, last: list[str]) -> pl.DataFrame:
    floats = [name for name, kind in table.schema.items() if kind.is_float()]
    exact = [name for name in table.columns if name not in floats + last]
    return table.sort([*exact, *(pl.col(name).round(6) for name in floats), *last])


def _of_texts(before: str, after: str) -> str | None:
    """The first difference. Numbers count as the same within the tolerance."""
    old_pieces = _NUMBER.split(before)
    new_pieces = _NUMBER.split(after)
    for place, (old, new) in enumerate(zip(old_pieces, new_pieces, strict=False)):
        if old == new:
            continue
        is_number = place % 2 == 1
        if is_number and math.isclose(
            float(old), float(new), rel_tol=_TOLERANCE, abs_tol=_TOLERANCE
        ):
            continue
        around = slice(max(place - 1, 0), place + 2)
        return f"{''.join(old_pieces[around])[:300]!r}, then {''.join(new_pieces[around])[:300]!r}"
    if len(old_pieces) != len(new_pieces):
        return "one text goes on where the other ends"
    return None
