"""What a reader should know about each model: its share, its signs, and what was filled in."""

import numpy as np
import polars as pl

from eigenindex.analyses.analysis import Analysis, Output, RankedSegment
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.model.index import Model
from eigenindex.pca_ops.composite.normalizations import knots_each
from eigenindex.pca_ops.composite.scoring import round_scores, unusual_limits
from eigenindex.pca_ops.composite.weightings import shares
from eigenindex.pca_ops.statistics.ranks import ranks
from eigenindex.results.periods import PERIOD_LABEL
from eigenindex.schemas.definition.settings import GRADES_WEIGHTED, WEIGHTS_ONCE, Settings
from eigenindex.sources.resolving import unordered
from eigenindex.validation.totals import ColumnTotals

# A first component with less of the variance than this leaves out more than it tells.
LOW_SHARE = 0.5
# Each sign that is tried ranks all the rows again, in memory.
WEAK_SIGN_MOST_ROWS = 1_000_000
_MOST_SIGNS = 30
# Flipping a sign by subtraction loses digits, so the result is rounded this many times more
# coarsely than the scores are. That restores their ties.
_COARSER_ROUNDING = 1e3
# An indicator is the main obstacle if it has this many times an even share, and at least a tenth.
_OBSTACLE_TIMES = 2
_LEAST_OBSTACLE = 0.1
# Filling is a warning once an indicator is filled in more than this share of the rows.
_MUCH_FILLED = 0.1
# How many indicators a notice names.
_MOST_FREE = 100
_MOST_CATEGORIES = 20
_MOST_FILLED = 6


def of_model(key: str, model: Model, high_is_bad: bool = False) -> Findings:
    """What follows from a model alone, also a frozen one. `key` is its period, if it has one."""
    solution = model.solution
    findings = Findings(period=key) + _free_directions(model)
    share = solution.eigenvalues[0] / solution.eigenvalues.sum()
    if model.score_is_first_component and share < LOW_SHARE:
        findings.warn("low_share", share=share)
    findings += _treatments(model) + _obstacle(model, high_is_bad)
    directions = zip(model.names, model.directions, strict=True)
    targets = [name for name, direction in directions if direction == "target"]
    if high_is_bad and targets:
        findings.warn("target_is_worst", indicators=targets)
    if solution.tree and solution.tree.aggregate == "geometric":
        findings.inform("geometric")
    t2_limit, residual_limit = unusual_limits(solution, model.rows)
    findings.figure("t2_limit", None, t2_limit)
    findings.figure("residual_limit", None, residual_limit)
    return findings


def earlier_defaults(key: str, model: Model, settings: Settings) -> Findings:
    """Say where a kept model differs from the one that these settings would give today."""
    findings = Findings(period=key)
    lacking = settings.earlier_defaults().keys() - model.statistics
    if WEIGHTS_ONCE in lacking:
        levels = ", ".join([settings.method] * settings.structure.level)
        findings.inform("weighed_by_level", levels=levels)
    if GRADES_WEIGHTED in lacking:
        findings.inform("grades_unweighted", name=settings.fit_weight)
    return findings


def fills(totals: ColumnTotals, names: tuple[str, ...]) -> Findings:
    """Count the cells of the ranked rows that were filled in, most first."""
    rows = int(totals.rankable.sum())
    filled = rows - totals.spread.count.sum(axis=1).astype(int)
    counts = [
        (names[column], int(filled[column]))
        for column in np.argsort(-filled, kind="stable")
        if filled[column]
    ]
    findings = Findings()
    findings.each("filled_cells", counts)
    if counts:
        say = findings.warn if filled.max() > _MUCH_FILLED * rows else findings.inform
        most = counts[:_MOST_FILLED]
        say("filled", cells=filled.sum(), rows=rows, indicators=most, total=len(counts))
    return findings


def _free_directions(model: Model) -> Findings:
    """Say which way each indicator without a declared direction counts. Categories come last."""
    measures = []
    categories = []
    for column, (_, category) in enumerate(model.preparation.columns):
        if model.directions[column] != "free":
            continue
        if category is None:
            measures.append(column)
        else:
            categories.append(column)
    named = (measures + categories[:_MOST_CATEGORIES])[:_MOST_FREE]
    findings = Findings()
    if named:
        weights = [(model.names[column], float(model.solution.weights[column])) for column in named]
        more = len(measures) + len(categories) - len(named)
        findings.inform("free_directions", weights=weights, more=more)
    return findings


def _treatments(model: Model) -> Findings:
    """Say what `winsorize: auto` did, and whether a scale of ranks had to be thinned."""
    log_shifts = {}
    floors = {}
    caps = {}
    for name, (floor, cap, log_shift) in model.preparation.treatments.items():
        if not np.isnan(log_shift):
            log_shifts[name] = log_shift
            continue
        if np.isfinite(floor):
            floors[name] = floor
        if np.isfinite(cap):
            caps[name] = cap
    findings = Findings()
    findings.each("auto_log", log_shifts.items())
    findings.each("auto_floor", floors.items())
    findings.each("auto_cap", caps.items())
    capped = [name for name in model.preparation.treatments if name in floors or name in caps]
    if capped or log_shifts:
        findings.inform("treated", capped=capped, logged=list(log_shifts))
    most_knots = knots_each(len(model.names))
    if model.preparation.by_rank and model.rows > most_knots:
        findings.inform("thinned_scale", most=most_knots)
    return findings


def _obstacle(model: Model, high_is_bad: bool) -> Findings:
    """Name the indicator that holds the average row back most, if one stands out."""
    findings = Findings()
    ends = model.best_and_worst_values(high_is_bad)
    if ends is None:
        return findings
    best, worst = ends
    with np.errstate(all="ignore"):
        shortfall = np.nan_to_num((best - model.solution.center) / (best - worst))
        obstacles = shares(model.solution.weight_shares * shortfall)
    if obstacles.max() > max(_OBSTACLE_TIMES / len(obstacles), _LEAST_OBSTACLE):
        findings.inform("obstacle", name=model.names[obstacles.argmax()], share=obstacles.max())
    return findings


def _signs(ranking: RankedSegment, key: str) -> Findings:
    """Count the ranks that would move if the sign of each summed component were flipped."""
    model = ranking.fitted.models[key]
    findings = Findings(period=key)
    summed = (np.flatnonzero(model.solution.component_weights) + 1).tolist()
    if not model.weak_signs and len(summed) < 2:
        return findings
    moved: dict[int, int | None] = dict.fromkeys(model.weak_signs)
    rows = ranking.stored.run.rows_ranked
    if rows > WEAK_SIGN_MOST_ROWS:
        why = msg("skip.too_many_rows", most=WEAK_SIGN_MOST_ROWS)
        findings.skip("ranks_that_depend_on_a_sign", why)
    elif f"pc{max(summed)}" not in ranking.tables.columns("scores"):
        findings.skip("ranks_that_depend_on_a_sign", msg("skip.components_withheld"))
    else:
        scores = ranking.tables.scan("scores")
        if ranking.fitted.per_period:
            scores = scores.filter(key == PERIOD_LABEL)
        rows = scores.select(pl.len()).collect().item()
        moved |= _ranks_moved_by_flips(model, scores, summed[:_MOST_SIGNS])

    for component, count in sorted(moved.items()):
        statistic = "weak_sign" if component in model.weak_signs else "firm_sign"
        findings.figure(statistic, component, count, msg("figure.ranks_if_flipped"))
    if model.weak_signs:
        components = [(component, moved[component]) for component in model.weak_signs]
        findings.warn("weak_signs", components=components, rows=rows)
    return findings


def _ranks_moved_by_flips(
    model: Model, scores: pl.LazyFrame, components: list[int]
) -> dict[int, int]:
    """Count, for each component, the rows whose rank would change under its other sign."""
    period = None
    if PERIOD in scores.collect_schema():
        places = scores.select(pl.col(PERIOD).rank("dense").cast(pl.Int64))
        period = places.collect().to_series().to_numpy()
    moved = {}
    for component in components:
        score, rank, values = scores.select("score", "rank", f"pc{component}").collect()
        part = model.solution.component_weights[component - 1] * values.to_numpy()
        flipped = round_scores(
            score.to_numpy() - 2 * part, model.solution.score_sd * _COARSER_ROUNDING
        )
        moved[component] = int((ranks(flipped, period) != rank.to_numpy()).sum())
    return moved


def _review_models(ranking: RankedSegment) -> Output:
    findings = []
    for key, model in ranking.fitted.models.items():
        findings.append(of_model(key, model, ranking.definition.high_is_bad))
        findings.append(_signs(ranking, key))
    if not ranking.layout.ordered:
        findings.append(skipping("comparison_of_periods", unordered(ranking.layout.periods)))
    return Output(findings=findings)


def _review_fills(ranking: RankedSegment) -> Output:
    return Output(findings=[fills(ranking.totals, ranking.layout.indicators)])


MODELS = Analysis(name="models", run=_review_models)
FILLS = Analysis(name="fills", run=_review_fills)
