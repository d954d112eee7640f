"""What a reader should know about the rows of a run: weak signs, unusual rows, suspect cells."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.messages import counted, listed
from eigenindex.model.batch import PERIOD, Batch, row_label
from eigenindex.model.directions import note_free
from eigenindex.model.findings import Findings
from eigenindex.model.fitted import FittedIndex, Model
from eigenindex.pca_ops.arrays import Integers, Matrix
from eigenindex.pca_ops.ranks import ranks
from eigenindex.pca_ops.scoring import snap, unusual_limits
from eigenindex.pca_ops.spikes import spikes
from eigenindex.results.run_folder import RunFolder
from eigenindex.sources.resolving import unordered
from eigenindex.sources.source import Source
from eigenindex.tasks.describe import RunFindings
from eigenindex.tasks.score import Scored
from eigenindex.tasks.survey import Survey

LOW_SHARE = 0.5
WEAK_SIGN_MOST_ROWS = 1_000_000
SUSPECT_MOST_CELLS = 5_000_000
_MOST_SUSPECTS = 200
_MOST_SIGNS = 30


def review(
    source: Source, fitted: FittedIndex, scored: Scored, folder: RunFolder, found: RunFindings
) -> None:
    """Add the findings that need the ranked rows."""
    layout = source.layout
    for key, model in fitted.models.items():
        note_free(model, found[key])
        _low_share(model, found[key])
        limits = unusual_limits(model.solution, model.rows)
        for name, limit in zip(("t2_limit", "residual_limit"), limits, strict=True):
            found[key].figure(name, None, limit)
        if model.weak_signs or np.count_nonzero(model.solution.component_weights) > 1:
            _weak_signs(fitted, key, folder, int(scored.counts.sum()), found[key])
    found.whole.figure("unusual_rows", None, scored.unusual)
    if empty := [layout.periods[code] for code in np.flatnonzero(scored.counts == 0)]:
        message = f"No row of period {listed(empty)} could be ranked."
        found.whole.warn("empty_periods", message, periods=empty[:50])
    if not layout.ordered:
        found.whole.skip("comparison_of_periods", unordered(layout.periods))
    elif len(layout.periods) >= 3:
        _suspect_cells(source, found.whole)


def note_fills(survey: Survey, names: tuple[str, ...], found: Findings) -> None:
    """Say how many cells of the ranked rows were filled in."""
    rows = int(survey.rankable.sum())
    filled = rows - survey.spread.count.sum(axis=1).astype(int)
    most = [(names[j], int(filled[j])) for j in np.argsort(-filled, kind="stable") if filled[j]]
    for name, count in most:
        found.figure("filled_cells", name, count)
    if most:
        say = found.warn if most[0][1] > 0.1 * rows else found.inform
        shown = listed((f"'{name}' ({count:,})" for name, count in most), 5)
        message = f"Filled {counted(filled.sum(), 'cell')} of the {rows:,} ranked rows: {shown}."
        say("filled", message, cells=filled.sum(), rows=rows, indicators=most[:6])


def _low_share(model: Model, found: Findings) -> None:
    solution = model.solution
    share = solution.eigenvalues[0] / solution.eigenvalues.sum()
    if np.flatnonzero(solution.component_weights).tolist() == [0] and share < LOW_SHARE:
        found.warn(
            "low_share",
            f"The score, the first component, holds only {share:.1%} of the indicators' variance, "
            "so entities with like scores can differ widely.",
            share=share,
        )


def _weak_signs(
    fitted: FittedIndex, key: str, folder: RunFolder, rows: int, found: Findings
) -> None:
    model = fitted.models[key]
    moved: dict[int, int | None] = dict.fromkeys(model.weak_signs)
    summed = (np.flatnonzero(model.solution.component_weights) + 1).tolist()
    if rows > WEAK_SIGN_MOST_ROWS:
        found.skip(
            "ranks_that_depend_on_a_sign", f"counted for up to {WEAK_SIGN_MOST_ROWS:,} rows."
        )
    else:
        scores, period = folder.scan("scores"), None
        if fitted.per_period:
            scores = scores.filter(pl.col(PERIOD).cast(pl.String) == key)
        elif PERIOD in scores.collect_schema():
            period = scores.select(pl.col(PERIOD).rank("dense")).collect().to_series().to_numpy()
            period = period.astype(np.int64)
        for component in summed[:_MOST_SIGNS]:
            score, rank, pc = scores.select("score", "rank", f"pc{component}").collect()
            part = model.solution.component_weights[component - 1] * pc.to_numpy()
            flipped = snap(score.to_numpy() - 2 * part, model.solution.score_sd * 1e3)
            moved[component], rows = int((ranks(flipped, period) != rank.to_numpy()).sum()), len(pc)
    for component, count in sorted(moved.items()):
        statistic = "weak_sign" if component in model.weak_signs else "firm_sign"
        found.figure(statistic, component, count, "ranks that change if it is flipped")
    if not (moved := {component: moved[component] for component in model.weak_signs}):
        return
    effects = [
        f"{c}" + ("" if n is None else f" ({n:,} of {rows:,} ranks)") for c, n in moved.items()
    ]
    found.warn(
        "weak_signs",
        f"The data barely settle the sign of component {listed(effects)}; the ranks in brackets "
        "would change with it. Fix a sign with `orient`, or declare directions and use "
        "`first_component` or `squared_loadings`.",
        components=list(moved.items()),
        rows=rows,
    )


def _suspect_cells(source: Source, found: Findings) -> None:
    layout = source.layout
    if source.rows * len(layout.indicators) > SUSPECT_MOST_CELLS:
        found.skip("suspect_cells", f"they are looked for in up to {SUSPECT_MOST_CELLS:,} cells.")
        return

    def gather(
        batches: Iterator[Batch], number: int
    ) -> list[tuple[pa.RecordBatch, Matrix, Integers | None]]:
        return [
            (b.keys, np.where(False if b.carried is None else b.carried, np.nan, b.raw), b.period)
            for b in batches
        ]

    key_pieces, values, codes = zip(
        *(p for part in source.map(gather, here=True) for p in part), strict=True
    )
    keys = pl.DataFrame(pa.Table.from_batches(key_pieces))
    entity = keys.select(pl.struct(pl.exclude(PERIOD)).rank("dense")).to_series().to_numpy()
    order = np.lexsort((np.concatenate(codes), entity))
    x = np.concatenate(values, axis=1)[:, order]
    x[[name in layout.levels for name in layout.indicators]] = np.nan
    follows = np.append(False, entity[order][1:] == entity[order][:-1])
    columns, rows = np.nonzero(spikes(x, follows))
    if not len(rows):
        return
    # The newest first: older ones have been reported before.
    newest = np.argsort(-np.concatenate(codes)[order][rows], kind="stable")[:_MOST_SUSPECTS]
    cells = [
        (
            row_label(keys.row(int(order[row]))),
            layout.indicators[j],
            x[j, row - 1 : row + 2].tolist(),
        )
        for j, row in zip(columns[newest], rows[newest], strict=True)
    ]
    runs = [", ".join(f"{value:.4g}" for value in around) for _, _, around in cells]
    for (label, name, around), run in zip(cells, runs, strict=True):
        found.figure("suspect_cell", f"{label}: {name}", around[1], run)
    shown = (
        f"'{name}' of {label} ({run})" for (label, name, _), run in zip(cells, runs, strict=True)
    )
    found.warn(
        "suspect_cells",
        f"{counted(len(rows), 'suspect cell')}, far from the periods before and after: "
        f"{listed(shown, 5, len(rows))}. Check the source; the diagnostics list them.",
        count=len(rows),
        cells=cells[:8],
    )
