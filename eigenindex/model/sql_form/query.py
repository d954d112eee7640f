"""A fitted index as one SQL query, which scores the rows of a table named `new_rows`.

A run stores the query with its results, as the `_scorer` view. Anyone with DuckDB can then score
new rows, and gets the scores that the run would have given them.

An index with a model for each period still gets one query. Its formula has slots in place of
numbers, and each row is joined to the list of numbers of its own period's model.
"""

from collections.abc import Callable, Mapping, Sequence

from eigenindex.database import sql
from eigenindex.database.columns import category, without_codes
from eigenindex.model.batch import Levels
from eigenindex.model.index import FittedIndex, Model
from eigenindex.model.sql_form.inputs import read_indicators
from eigenindex.model.sql_form.padding import padded_to_one_shape
from eigenindex.model.sql_form.selects import Number, scoring_query
from eigenindex.schemas.definition.settings import Settings

# The query's text grows with the indicators, and with the knots of all the models' scales by rank.
# A run stores none beyond these limits, since DuckDB would be slow to parse and plan it.
MOST_INDICATORS = 500
MOST_KNOTS = 1_000_000


def scorer_query(
    fitted: FittedIndex,
    settings: Settings,
    columns: Mapping[str, str],
    period: str | None,
    only: str = "true",
) -> str:
    """Write the query that gives every row of `new_rows` with its `score`, and any `grade`.

    The score is NULL where a run would exclude the row. The query raises an error on a value that
    would stop a run.

    Args:
        fitted: The model or models.
        settings: They give the rules for values, and the names of the grades.
        columns: SQL for each column that the settings name, from `new_column`.
        period: The name of the period column, which picks a row's model if there are several.
        only: A condition on the rows, which picks those of one segment.
    """
    originals = list(fitted.models.values())
    levels = _levels_of_all(originals)
    groups = sorted({group for model in originals for group in model.preparation.groups})
    models = padded_to_one_shape(originals, groups)
    grades: Sequence[str] = ()
    if settings.grades:
        grades = settings.grades.names

    def write(model: Model, rows: str, number: Number) -> str:
        return scoring_query(model, rows, levels=levels, grades=grades, number=number)

    def rows_with_model(model_number: str) -> str:
        return _checked_rows(
            settings, fitted.sources, columns, groups=groups, model_number=model_number, only=only
        )

    tables = []
    if models[0].preparation.by_rank:
        tables.append(_knots_table(models))
    if fitted.per_period and period is not None:
        tables.append(_numbers_table(models, write))
        rows = rows_with_model(_model_number(list(fitted.models), period))
        query = write(models[0], f"{rows} JOIN models USING (place)", _Slots())
    else:
        query = write(models[0], rows_with_model("1"), sql.number)
    if not tables:
        return query
    return f"WITH {', '.join(tables)}\n{query}"


def new_column(name: str, codes: tuple[float, ...] | None) -> str:
    """Write SQL for a column of `new_rows`, with gaps in place of its missing codes.

    Example:
        >>> new_column("net income", codes=None)
        'new_rows."net income"'
    """
    return without_codes(f"new_rows.{sql.name(name)}", codes or ())


class _Slots:
    """Writes each number as the next entry of a list named `model`, and collects the numbers."""

    def __init__(self) -> None:
        self.numbers: list[float] = []

    def __call__(self, value: float) -> str:
        self.numbers.append(float(value))
        return f"model[{len(self.numbers)}]"


def _levels_of_all(models: Sequence[Model]) -> Levels:
    """Give each categorical indicator's categories in any of the models."""
    levels = {}
    for name in models[0].preparation.levels:
        in_any = set().union(*(model.preparation.levels[name] for model in models))
        levels[name] = tuple(sorted(in_any))
    return levels


def _checked_rows(
    settings: Settings,
    sources: Sequence[str],
    columns: Mapping[str, str],
    *,
    groups: Sequence[str],
    model_number: str,
    only: str,
) -> str:
    """Write the subquery that reads and validates the rows, as `scoring_query` takes them."""
    reading = read_indicators(settings, sources, columns)
    read = [f"{model_number} AS place", "new_rows AS new_row", *reading.read]
    if settings.fill_by and groups:
        names = ", ".join(map(sql.text, groups))
        group = category(columns[settings.fill_by])
        read.append(f"list_position([{names}], {group}) AS fill_group")
    checked = ", ".join(reading.checked)
    return f"(SELECT *, {checked} FROM (SELECT {', '.join(read)} FROM new_rows WHERE {only}))"


def _model_number(periods: Sequence[str], period_column: str) -> str:
    """Write the number of a row's model, counted from 1. A period without a model gets 0."""
    cases = [f"WHEN {sql.text(period)} THEN {number}" for number, period in enumerate(periods, 1)]
    return f"CASE new_rows.{sql.name(period_column)} {' '.join(cases)} ELSE 0 END"


def _numbers_table(models: Sequence[Model], write: Callable[[Model, str, Number], str]) -> str:
    """Write the table `models`, which has the list of numbers for each model's slots."""
    formulas = set()
    lists = []
    for model in models:
        slots = _Slots()
        # The rows are left out, since their SQL names every period and would be copied for each.
        formulas.add(write(model, "", slots))
        lists.append(str(slots.numbers))
    assert len(formulas) == 1, "padded models differ only in their numbers"
    # Rows without a model get no score, but need some numbers to survive the join.
    lists.insert(0, lists[0])
    # DuckDB parses one long text far faster than it parses the same numbers as literals.
    numbers = f"unnest(string_split('{';'.join(lists)}', ';'))::DOUBLE[] AS model"
    return f"models AS (SELECT unnest(range({len(lists)})) AS place, {numbers})"


def _knots_table(models: Sequence[Model]) -> str:
    """Write the table `knots`, with the line from each knot to the next.

    Its columns are the model's number `place`, the column's position `j`, and `x`, `y` and `slope`.
    """
    lines = []
    for number, model in enumerate(models, 1):
        for column, knots in enumerate(model.preparation.scales):
            values, heights = knots.reshape(2, -1)
            lines.append(f"({number}, {column}, '{values.tolist()}', '{heights.tolist()}')")
    slope = "coalesce((lead(y) OVER own - y) / (lead(x) OVER own - x), 0)"
    points = (
        "SELECT place, j, unnest(xs::DOUBLE[]) AS x, unnest(ys::DOUBLE[]) AS y "
        f"FROM (VALUES {', '.join(lines)}) AS given(place, j, xs, ys)"
    )
    window = "WINDOW own AS (PARTITION BY place, j ORDER BY x)"
    return f"knots AS MATERIALIZED (SELECT *, {slope} AS slope FROM ({points}) {window})"
