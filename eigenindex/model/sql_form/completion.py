"""`Completion.fill` as SQL, for the scoring query of an index with `missing: pca`.

Filling a row means solving a small linear system for its component scores. SQL has no solver, so
the system's cells become columns, and each step of Gauss-Jordan elimination is one SELECT. The cell
in line i and column j is named ``a{i}_{j}``. The right-hand side is one more column, which ends up
as the solution. The system is positive definite, so no lines ever need to be swapped.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

from eigenindex.pca_ops.decomposition.completion import Completion


@dataclass(frozen=True)
class CompletionSql:
    """The SQL that fills the gaps of a row.

    Attributes:
        select_lists: Those of the nested SELECTs that solve the system, innermost first.
        values: Each column with its gap filled, in terms of the outermost of them.
    """

    select_lists: list[str]
    values: list[str]


def completion_sql(
    completion: Completion, values: Sequence[str], number: Callable[[float], str]
) -> CompletionSql:
    """Write the filling of some columns, given their names and a way to write a number."""
    means = list(map(number, completion.mean))
    sds = list(map(number, completion.sd))
    vectors = [list(map(number, vector)) for vector in completion.vectors.T]
    rank = len(vectors)
    if not rank:
        filled = [f"coalesce({value}, {mean})" for value, mean in zip(values, means, strict=True)]
        return CompletionSql(select_lists=[], values=filled)

    gaps = [f"({value} IS NULL)::DOUBLE" for value in values]
    z_scores = [
        f"coalesce(({value} - {mean}) / {sd}, 0)"
        for value, mean, sd in zip(values, means, sds, strict=True)
    ]
    inverse_shrinkage = [number(1 / shrinkage) for shrinkage in completion.shrinkage]
    select_lists = [
        f"*, [{', '.join(gaps)}] AS gaps, [{', '.join(z_scores)}] AS z",
        _upper_triangle_and_right_side(vectors, inverse_shrinkage),
        _lower_triangle(rank),
        *(_elimination(pivot, rank) for pivot in range(rank)),
    ]
    filled = []
    for column, value in enumerate(values):
        terms = [f"{_cell(line, rank)} * {vectors[line][column]}" for line in range(rank)]
        filled.append(f"coalesce({value}, {means[column]} + {sds[column]} * ({' + '.join(terms)}))")
    return CompletionSql(select_lists, filled)


def _cell(line: int, column: int) -> str:
    return f"a{line}_{column}"


def _upper_triangle_and_right_side(
    vectors: Sequence[Sequence[str]], inverse_shrinkage: Sequence[str]
) -> str:
    """Write the cells of the system ``A s = b``, whose solution s is a row's component scores.

    With v_i for the i-th of the `vectors`, and the row's SQL lists `z` and `gaps`:

    - ``b[i]`` is the sum of ``v_i * z``. A gap has a z-score of 0, and so adds nothing.
    - ``A[i, j]`` is ``1 / shrinkage[i]`` on the diagonal and 0 elsewhere, less the sum of
      ``v_i * v_j`` over the columns in which the row has a gap.
    """
    rank = len(vectors)
    cells = [
        f"list_dot_product(z, [{', '.join(vector)}]) AS {_cell(line, rank)}"
        for line, vector in enumerate(vectors)
    ]
    for line, column in combinations_with_replacement(range(rank), 2):
        entries = zip(vectors[line], vectors[column], strict=True)
        products = ", ".join(f"{first} * {second}" for first, second in entries)
        without_gaps = "0"
        if line == column:
            without_gaps = inverse_shrinkage[line]
        cells.append(
            f"{without_gaps} - list_dot_product(gaps, [{products}]) AS {_cell(line, column)}"
        )
    return f"*, {', '.join(cells)}"


def _lower_triangle(rank: int) -> str:
    """Mirror the cells above the diagonal, since the system is symmetric."""
    mirrored = [
        f"{_cell(line, column)} AS {_cell(column, line)}"
        for line, column in combinations(range(rank), 2)
    ]
    return ", ".join(["*", *mirrored])


def _elimination(pivot: int, rank: int) -> str:
    """Eliminate one unknown from all other lines. Only later columns are needed again."""
    updates = []
    for column in range(pivot + 1, rank + 1):
        in_pivot_line = f"{_cell(pivot, column)} / {_cell(pivot, pivot)}"
        for line in range(rank):
            cell = _cell(line, column)
            if line == pivot:
                updates.append(f"{in_pivot_line} AS {cell}")
            else:
                updates.append(f"{cell} - {_cell(line, pivot)} * {in_pivot_line} AS {cell}")
    return f"* REPLACE ({', '.join(updates)})"
