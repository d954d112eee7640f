"""The table `inputs`: what is kept of each row's values, for contributions and changes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.analyses.changes.comparing import FittedRun
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, Batch, as_lists
from eigenindex.model.index import WHOLE, Model
from eigenindex.pca_ops.arrays import Mask, Matrix
from eigenindex.pca_ops.composite.scoring import contributions_of
from eigenindex.pca_ops.composite.solution import Solution
from eigenindex.results.periods import PERIOD_LABEL
from eigenindex.results.tables import RunTables
from eigenindex.sources.scan.reader import batch_rows

# Up to this many cells, which is 16 MB, a run stores its inputs unless `keep_inputs` says no.
KEEP_INPUTS_CELLS = 2_000_000
HOW_TO_KEEP_INPUTS = msg("changes.inputs_not_kept", most=KEEP_INPUTS_CELLS)


def has_constant(solution: Solution) -> bool:
    """Whether the indicators' contributions leave a constant part of the score."""
    tree = solution.nonlinear
    if tree is None:  # the score is a weighted sum of the indicators
        return bool(solution.terms.constant)
    # Only an arithmetic mean has such a part. A geometric mean's parts add up to its logarithm.
    is_shifted = bool(solution.constant) or any(node.constant for node in tree.walk())
    return is_shifted and tree.aggregate == "mean"


def centred_with_inputs(
    model: Model, rows: Batch, *, with_constant: bool
) -> tuple[Matrix, dict[str, Any]]:
    """Prepare some rows. Gives their (p, n) centred values, and their columns of `inputs`.

    The rows' own values are overwritten. `with_constant` says whether the table has that column,
    which it does if any of the run's models `has_constant`.
    """
    solution = model.solution
    preparation = model.preparation
    columns: dict[str, Any] = {"raw": as_lists(rows.raw)}
    gaps = np.isnan(rows.observed)
    values = preparation.apply(rows.raw, rows.groups)
    if preparation.stores_codes and not preparation.keeps_values:
        # A category is stored as its code, which `apply` has left in `raw`, and not as dummies.
        columns["prepared"] = as_lists(preparation.by_source(values, rows.raw))
        columns["gaps"] = as_lists(gaps)
    elif not preparation.keeps_values:
        columns["prepared"] = as_lists(values)
        columns["gaps"] = as_lists(gaps[preparation.origin])
    if preparation.per:
        denominators = [rows.side[name] for name in preparation.denominators]
        columns["denominators"] = as_lists(np.array(denominators))
    if rows.groups is not None:
        columns["fill_by"] = rows.groups

    values -= solution.center[:, None]
    constant = np.full(len(rows), float(solution.terms.constant))
    tree = solution.nonlinear
    if not solution.additive:
        # The mere presence of this column tells the views that the score is no sum of parts.
        columns["indivisible"] = np.ones(len(rows), bool)
    elif tree:
        # The view cannot work these parts out from the weights.
        parts, constant = contributions_of(solution, values)
        name = "log_parts" if tree.aggregate == "geometric" else "parts"
        columns[name] = as_lists(parts)
    if with_constant:
        columns["constant"] = constant
    return values, columns


def stored_inputs(
    run: FittedRun, periods: Sequence[str]
) -> tuple[pl.DataFrame, Iterator[pa.ListArray]]:
    """A run's rows of some periods, and then their source values, a batch at a time.

    The frame has the keys, the score, any `fill_by` group, and as `pair` the place of the row's
    period among `periods`. The values come apart from it, since they may not fit in memory.
    """
    tables = run.stored.tables.within(periods)
    fields = [key.field for key in run.stored.run.keys]
    label = PERIOD_LABEL if PERIOD in fields else pl.repeat(WHOLE, pl.len())
    place = label.replace_strict(periods, range(len(periods)), default=None, return_dtype=pl.Int64)
    any_fill_group = pl.col("^fill_by$")  # unlike a name, a pattern may match no column
    rows = tables.scan("inputs").select(*fields, "score", any_fill_group).collect()
    rows = rows.with_columns(pair=place)
    wanted = rows["pair"].is_not_null().to_numpy()
    return rows.filter(wanted), _source_values(tables, wanted, len(run.fitted.sources))


def _source_values(tables: RunTables, wanted: Mask, width: int) -> Iterator[pa.ListArray]:
    start = 0
    for path in tables.files("inputs"):
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(batch_rows(width), columns=["raw"]):
                is_wanted = wanted[start : start + len(batch)]
                start += len(batch)
                if is_wanted.all():
                    yield batch["raw"]
                elif is_wanted.any():
                    yield batch["raw"].filter(is_wanted)
