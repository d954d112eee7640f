"""What a reader should know about each model: its share, its signs, and what was filled in."""

import numpy as np
import polars as pl

from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import FittedIndex, Model
from eigenindex.pca_ops.composite.normalizations import knots_each
from eigenindex.pca_ops.composite.scoring import snap, unusual_limits
from eigenindex.pca_ops.composite.weightings import shares
from eigenindex.pca_ops.statistics.ranks import ranks
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition.settings import GRADES_WEIGHTED, WEIGHTS_ONCE, Settings
from eigenindex.validation.totals import ColumnTotals

LOW_SHARE = 0.5
WEAK_SIGN_MOST_ROWS = 1_000_000
_MOST_SIGNS = 30
_MOST_FREE = 100
_MOST_CATEGORIES = 20


def of_model(key: str, model: Model, high_is_bad: bool = False) -> Findings:
    """What follows from a model alone, also a frozen one."""
    found, solution = Findings(period=key), model.solution
    if free := [j for j, direction in enumerate(model.directions) if direction == "free"]:
        # Which way each of them counts. Categories come last.
        dummies = {j for j in free if model.preparation.columns[j][1] is not None}
        said = [j for j in free if j not in dummies] + sorted(dummies)[:_MOST_CATEGORIES]
        weights = [(model.names[j], float(solution.weights[j])) for j in said[:_MOST_FREE]]
        found.inform("free_directions", weights=weights, more=len(free) - len(weights))
    share = solution.eigenvalues[0] / solution.eigenvalues.sum()
    if model.score_is_first_component and share < LOW_SHARE:
        found.warn("low_share", share=share)
    found += _scales(model) + _obstacle(model, high_is_bad)
    targets = [name for j, name in enumerate(model.names) if model.directions[j] == "target"]
    if high_is_bad and targets:
        found.warn("target_is_worst", indicators=targets)
    if solution.tree and solution.tree.aggregate == "geometric":
        found.inform("geometric")
    t2, residual = unusual_limits(solution, model.rows)
    found.figure("t2_limit", None, t2)
    found.figure("residual_limit", None, residual)
    return found


def earlier_defaults(key: str, model: Model, settings: Settings) -> Findings:
    """Where a kept model differs from the one that these settings would give today."""
    found = Findings(period=key)
    lacking = settings.new_defaults().keys() - model.statistics
    if WEIGHTS_ONCE in lacking:
        found.inform(
            "weighed_by_level", levels=", ".join([settings.method] * settings.structure.level)
        )
    if GRADES_WEIGHTED in lacking:
        found.inform("grades_unweighted", name=settings.fit_weight)
    return found


def _scales(model: Model) -> Findings:
    """What `winsorize: auto` did, and whether a scale of ranks had to be thinned."""
    found, preparation = Findings(), model.preparation
    logged = [name for name, own in preparation.treatments.items() if not np.isnan(own[2])]
    each = preparation.treatments.items()
    capped = [name for name, own in each if np.isfinite(own).any() and name not in logged]
    found.each("auto_log", ((name, preparation.treatments[name][2]) for name in logged))
    for side, statistic in enumerate(("auto_floor", "auto_cap")):
        ends = ((name, preparation.treatments[name][side]) for name in capped)
        found.each(statistic, (pair for pair in ends if np.isfinite(pair[1])))
    if capped or logged:
        found.inform("treated", capped=capped, logged=logged)
    if preparation.by_rank and model.rows > (most := knots_each(len(model.names))):
        found.inform("thinned_scale", most=most)
    return found


def _obstacle(model: Model, high_is_bad: bool) -> Findings:
    """The indicator that holds the average row back, if it does so twice as much as its fellows."""
    found = Findings()
    ends = model.best_and_worst_values(high_is_bad)
    if ends is not None:
        with np.errstate(all="ignore"):
            gap = np.nan_to_num((ends[0] - model.solution.center) / (ends[0] - ends[1]))
            sizes = shares(model.solution.weight_shares * gap)
        if sizes.max() > max(2 / len(sizes), 0.1):
            found.inform("obstacle", name=model.names[sizes.argmax()], share=sizes.max())
    return found


def fills(totals: ColumnTotals, names: tuple[str, ...]) -> Findings:
    """How many cells of the ranked rows were filled in."""
    found, rows = Findings(), int(totals.rankable.sum())
    filled = rows - totals.spread.count.sum(axis=1).astype(int)
    most = [(names[j], int(filled[j])) for j in np.argsort(-filled, kind="stable") if filled[j]]
    found.each("filled_cells", most)
    if most:
        say = found.warn if most[0][1] > 0.1 * rows else found.inform
        say("filled", cells=filled.sum(), rows=rows, indicators=most[:6], total=len(most))
    return found


def weak_signs(fitted: FittedIndex, key: str, folder: RunFolder, rows: int) -> Findings:
    """How many ranks depend on the sign of each summed component."""
    model, found = fitted.models[key], Findings(period=key)
    moved: dict[int, int | None] = dict.fromkeys(model.weak_signs)
    summed = (np.flatnonzero(model.solution.component_weights) + 1).tolist()
    if not moved and len(summed) < 2:
        return found
    if rows > WEAK_SIGN_MOST_ROWS:
        why = msg("skip.too_many_rows", most=WEAK_SIGN_MOST_ROWS)
        found.skip("ranks_that_depend_on_a_sign", why)
    elif f"pc{max(summed)}" not in folder.columns("scores"):
        found.skip("ranks_that_depend_on_a_sign", msg("skip.components_withheld"))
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
        found.figure(statistic, component, count, msg("figure.ranks_if_flipped"))
    if model.weak_signs:
        found.warn("weak_signs", components=[(c, moved[c]) for c in model.weak_signs], rows=rows)
    return found
