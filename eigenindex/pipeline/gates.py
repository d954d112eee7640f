"""The gates: what keeps a bad run from replacing a good one."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from eigenindex.errors import counted, listed
from eigenindex.model.findings import Findings
from eigenindex.model.fitted import FittedIndex, Model
from eigenindex.pipeline.selection import in_period
from eigenindex.schemas.sections import Gates
from eigenindex.storage.comparing import Overlap
from eigenindex.storage.results import StoredRun

# Fewer values than this give a spread or a correlation that is mostly chance.
_FEWEST = 3


def reasons_to_hold(
    gates: Gates,
    previous: tuple[StoredRun, FittedIndex],
    current: tuple[StoredRun, FittedIndex],
    overlaps: Sequence[Overlap],
) -> list[str]:
    """Each gate that the new run trips, against the published one."""
    (before, old), (after, new) = previous, current
    reasons: list[str] = []
    if gates.rows_gone is not None:
        reasons += _rows_gone(gates.rows_gone, before, overlaps)
    if before.folder.has("profile") and after.folder.has("profile"):
        newcomers = _new_periods(before, after)
        if gates.sd_ratio is not None:
            reasons += _spreads(gates.sd_ratio, before, after, newcomers)
            # Carrying forward is there for the indicator whose new figures are late.
            late = next(iter(new.models.values())).preparation.missing == "carry_forward"
            reasons += _emptied(before, after, {} if late else newcomers)
        if gates.new_period_rows is not None:
            reasons += _thin_periods(gates.new_period_rows, after, newcomers)
    # Whoever changes the recipe means to change the ranks.
    if _scoring(old) == _scoring(new):
        if gates.rank_correlation is not None:
            reasons += _reshuffled(gates.rank_correlation, overlaps)
        if gates.component_flip:
            for key in [key for key in new.models if key in old.models]:
                reasons += [
                    in_period(key, flip) for flip in _flips(old.models[key], new.models[key])
                ]
    return reasons


def _scoring(fitted: FittedIndex) -> dict[str, object]:
    """The settings of the fit itself."""
    extras = ("grades", "clusters", "supplementary", "regress")
    return {key: value for key, value in json.loads(fitted.recipe).items() if key not in extras}


def note_revisions(overlaps: Sequence[Overlap], run_id: int, found: Findings) -> tuple[int, int]:
    """Say how many scores and ranks of the published run this one revises."""
    rows = sum(one.rows for one in overlaps)
    scores = sum(one.scores_revised for one in overlaps)
    ranks = sum(one.ranks_revised for one in overlaps)
    largest = max((one.largest_revision for one in overlaps), default=0.0) if scores else 0.0
    by = f", by at most {largest:.3g} in score" if scores else ""
    found.inform(
        "revisions",
        f"Of the {counted(rows, 'row')} also ranked in run {run_id}, this run revised "
        f"{counted(scores, 'score')} and {counted(ranks, 'rank')}{by}.",
        run_id=run_id,
        rows=rows,
        scores=scores,
        ranks=ranks,
        largest=largest,
    )
    return scores, ranks


def _rows_gone(limit: float, before: StoredRun, overlaps: Sequence[Overlap]) -> Iterator[str]:
    total = before.run.rows_ranked
    gone = total - sum(one.rows for one in overlaps)
    if gone > (limit + 1e-12) * total:
        yield (
            f"{gone:,} of the {total:,} rows ranked in run {before.run.run_id} are gone "
            f"({gone / total:.0%}; `gates.rows_gone` allows {limit:.0%}). Is the table half loaded?"
        )
        return
    # One period of many can be half lost, or the latest wholly, without denting the total. The
    # earliest periods may go altogether, as they do from a rolling window.
    kept = {one.period: one.rows for one in overlaps}
    periods = before.folder.read("periods").rows() if total else []
    first = next((n for n, (period, _, _) in enumerate(periods) if period in kept), 0)
    thinned = [
        f"{rows - kept.get(period, 0):,} of {rows:,} in period {period}"
        for period, rows, _ in periods[first:]
        if rows - kept.get(period, 0) > (limit + 1e-12) * rows
    ]
    if thinned:
        yield (
            f"Rows ranked in run {before.run.run_id} are gone: {listed(thinned)} "
            f"(`gates.rows_gone` allows {limit:.0%}). Is the table half loaded?"
        )


def _new_periods(before: StoredRun, after: StoredRun) -> dict[str, str]:
    """Each period that is new in this run, with the one before it.

    With none before it, or no order among the periods, that is the nearest published one.
    """
    known = dict(before.folder.read("periods").select("period", "rows_ranked").rows())
    periods = after.folder.read("periods").rows()
    published = [label for label, rows, _ in periods if rows and known.get(label)]
    pairs, last = {}, published[0] if published else None
    for label, rows, ordered in periods:
        if last is not None and (label not in known or (rows and not known[label])):
            pairs[label] = last
        if rows and (ordered or label in published):
            last = label
    return pairs


def _emptied(before: StoredRun, after: StoredRun, newcomers: dict[str, str]) -> Iterator[str]:
    """An indicator without any value has no spread to compare, and filling would hide it."""
    old, new = (
        {(period, name): count for period, name, count, _ in run.folder.read("profile").rows()}
        for run in (before, after)
    )
    old |= {(p, name): new[newcomers[p], name] for p, name in new if p in newcomers}
    ranked = set(after.folder.read("periods").filter(pl.col("rows_ranked") > 0)["period"])
    cases = [
        f"'{name}'" + (f" in period {period}" if period else "")
        for (period, name), count in new.items()
        if not count and period in ranked and old.get((period, name), 0) >= _FEWEST
    ]
    if cases:
        yield f"There is no value at all for {listed(cases)} (`gates.sd_ratio`). Did it load?"


def _spreads(
    limit: float, before: StoredRun, after: StoredRun, newcomers: dict[str, str]
) -> Iterator[str]:
    old, new = (
        run.folder.read("profile").filter(pl.col("count") >= _FEWEST) for run in (before, after)
    )
    successors = pl.DataFrame(
        list(newcomers.items()), {"next": pl.String, "period": pl.String}, orient="row"
    )
    earlier = pl.concat(
        [
            old.select("period", "indicator", was="sd", since=pl.lit(f"run {before.run.run_id}")),
            new.join(successors, on="period").select(
                pl.col("next").alias("period"),
                "indicator",
                was="sd",
                since="period " + pl.col("period"),
            ),
        ]
    )
    low, high = pl.min_horizontal("sd", "was"), pl.max_horizontal("sd", "was")
    changed = new.join(earlier, on=["period", "indicator"], maintain_order="left").filter(
        (high > 0) & (high >= low * limit * (1 - 1e-9))
    )
    first = changed.unique("indicator", keep="first", maintain_order=True)
    cases = [
        f"'{row['indicator']}' from {row['was']:.4g} ({row['since']}) to {row['sd']:.4g}"
        + (f" (period {row['period']})" if row["period"] else "")
        for row in first.head(8).iter_rows(named=True)
    ]
    if cases:
        yield (
            f"A standard deviation changed {limit:g}-fold or more (`gates.sd_ratio`): "
            f"{listed(cases, total=len(first))}. Did a unit change?"
        )


def _thin_periods(limit: float, after: StoredRun, newcomers: dict[str, str]) -> Iterator[str]:
    periods = after.folder.read("periods")
    rows = dict(periods.select("period", "rows_ranked").rows())
    for period, earlier in newcomers.items():
        # Earlier years often cover fewer entities, so a backfill may be thin.
        if periods["ordered"][0] and list(rows).index(period) < list(rows).index(earlier):
            continue
        if rows[period] < limit * rows[earlier] - 1e-9:
            yield (
                f"The new period {period} has {counted(rows[period], 'ranked row')}, against "
                f"{rows[earlier]:,} in {earlier} (`gates.new_period_rows` asks for {limit:.0%}). "
                "Is it fully loaded?"
            )


def _reshuffled(limit: float, overlaps: Sequence[Overlap]) -> Iterator[str]:
    cases = [
        f"{one.rank_correlation:.2f}" + (f" in period {one.period}" if one.period else "")
        for one in overlaps
        if one.rows >= _FEWEST and one.rank_correlation is not None and one.rank_correlation < limit
    ]
    if cases:
        yield (
            f"The new ranks correlate with the published ones at only {listed(cases)} "
            f"(`gates.rank_correlation` asks for {limit:g}). Were rows or columns mixed up?"
        )


def _flips(old: Model, new: Model) -> Iterator[str]:
    place = {name: j for j, name in enumerate(old.names)}
    shared = [j for j, name in enumerate(new.names) if name in place]
    theirs = old.solution.eigenvectors[[place[new.names[j]] for j in shared]]
    cosines = theirs.T @ new.solution.eigenvectors[shared]
    for component in np.flatnonzero(new.solution.component_weights[: old.solution.kept]):
        likest = int(np.abs(cosines[:, component]).argmax())
        # A component that took the place of one that was not kept resembles none of the old.
        if likest != component or abs(cosines[likest, component]) < 0.5:
            was = f"component {likest + 1}" if likest != component else "a later one"
            yield (
                f"Component {component + 1}, which enters the score, changed places: it was "
                f"{was} (`gates.component_flip`)."
            )
        elif cosines[component, component] < 0:
            yield (
                f"Component {component + 1}, which enters the score, flipped its sign "
                "(`gates.component_flip`). `orient` can fix the sign."
            )
