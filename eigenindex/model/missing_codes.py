"""What `import` and `run` both say about a number that looks like a code for "missing"."""

from collections.abc import Sequence

from eigenindex.messages import listed, msg
from eigenindex.pca_ops.codes import Suspect

EXAMPLES = 5
MOST_DETAILED = 12


def written(code: float) -> str:
    """A code as it is typed."""
    return (
        f"{code:.0f}"
        if code % 1 == 0 and abs(code) < 1e16
        else f"{code:.{7 if abs(code) < 1e4 else 8}g}"
    )


def described(name: str, suspect: Suspect, rows: Sequence[str]) -> str:
    """The column, the value and the first rows that have it."""
    return msg(
        "codes.found",
        name=name,
        code=written(suspect.code),
        rows=msg("count.rows", n=suspect.rows),
        which=listed(rows, EXAMPLES, suspect.rows),
        low=suspect.low,
        high=suspect.high,
    )
