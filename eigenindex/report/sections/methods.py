"""The methods paragraph: what this run did, from its stored definition and its own figures."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from eigenindex.messages import listed, msg, written
from eigenindex.messages.language import Language, Number
from eigenindex.pca_ops.statistics.bootstrap import REPLICATES
from eigenindex.report.blocks import fitting, fixed, percent, shown, width
from eigenindex.report.published import Published
from eigenindex.report.sections import treatments
from eigenindex.report.sections.periods import absent_periods
from eigenindex.report.sections.trust import varied_choices
from eigenindex.report.verdicts import counted_correlations
from eigenindex.schemas.definition.structure import Branch

_MOST_NAMES, _MOST_LETTERS = 30, 400
_MOST_PERIODS = 15
_TREATMENTS = ("per", "target", "transform", "winsorize", "categorical", "direction", "importance")


def methods(run: Published, say: Language) -> str:
    """A paragraph that can stand in a paper."""
    return say.joined(*paragraphs(run, say))


def paragraphs(run: Published, say: Language) -> list[str]:
    """The same in three parts: the data, the model, and what was done with the scores."""
    model = [_periods, _pillars]
    if run.settings.components_in_score:
        model = [_analysis, _periods, _tests, _kept, _score]
    parts = [
        [_data, _preparation, _gaps, _scaling, _signs],
        [*model, _weighted],
        [_scale, _grades, _clusters, _robustness, _software],
    ]
    return [say.joined(*(one for step in steps for one in step(run, say))) for steps in parts]


def _software(run: Published, say: Language) -> Iterator[str]:
    yield say("methods.software", version=run.stored.version)


def _matrix(kind: str) -> str:
    return msg("methods.covariances" if kind == "covariance" else "methods.correlations")


def _data(run: Published, say: Language) -> Iterator[str]:
    names = [run.names.in_source(name) for name in run.settings.indicators]
    count = len(names)
    which = ""
    if count <= _MOST_NAMES and sum(map(width, names)) <= _MOST_LETTERS:
        which = say("methods.names", names=listed(names, _MOST_NAMES))
    source = run.setting("source")
    if source.get("holds"):
        size = ""
        if source.get("rows"):
            size = say("methods.matrix_size", rows=source["rows"])
        matrix = _matrix(source["holds"])
        if run.settings.components_in_score:
            yield say("methods.from_matrix", matrix=matrix, size=size, count=count, which=which)
        else:
            yield say("methods.with_matrix", matrix=matrix, size=size, count=count, which=which)
        return
    whom = say("methods.entities", n=run.stored.rows_ranked)
    if run.periods:
        span = _span(run)
        whom = say(
            "methods.observations", n=len(run.periods), rows=run.stored.rows_ranked, span=span
        )
    if run.settings.components_in_score:
        yield say("methods.built", whom=whom, count=count, which=which)
    else:
        yield say("methods.built_plainly", whom=whom, count=count, which=which)
    yield absent_periods(run, say)


def _span(run: Published) -> str:
    """The periods by their ends if none between is absent, or if they are too many to list."""
    periods = run.periods
    unbroken = not (run.gaps or run.unranked_periods)
    if run.ordered and len(periods) > 2 and (unbroken or len(periods) > _MOST_PERIODS):
        return msg("methods.span", first=periods[0], last=periods[-1])
    return listed(periods, _MOST_PERIODS)


def _preparation(run: Published, say: Language) -> Iterator[str]:
    """Each treatment once, with the indicators that get it, in the order of application."""
    indicators = run.setting("indicators")
    for key in _TREATMENTS:
        groups: dict[Any, list[str]] = defaultdict(list)
        for name, keys in indicators.items():
            value = keys.get(key)
            if key == "direction" and keys.get("categorical"):
                continue
            if key == "direction" and keys.get("target"):
                continue
            if key == "target" and value:
                value = (*value, keys.get("distance", "lower"))
            if value:
                groups[value].append(_name_before(run, key, name))
        for value in sorted(groups, key=lambda v: (v == "free", _treated(run, key, v, "", say))):
            if (key, value) == ("direction", "free") and len(groups[value]) == len(indicators):
                yield say("methods.all_free")
            else:
                names = treatments.some_or_all(run, groups[value], say)
                yield _treated(run, key, value, names, say)


def _name_before(run: Published, key: str, name: str) -> str:
    """What an indicator is called when it gets a treatment."""
    if key == "per":
        return run.names.in_source(name)
    return run.names.observed(name)


def _signs(run: Published, say: Language) -> Iterator[str]:
    """How the indicators that lower the score come to do so. The tables' notes say the same."""
    if treatments.are_turned(run):
        yield say("treatments.turned")
    elif treatments.signs_note(run, say):
        yield say("methods.not_turned")


def _treated(run: Published, key: str, value: Any, names: str, say: Language) -> str:
    """What a key of some indicators did to them."""
    match key, value:
        case "target", (low, high, distance):
            best = (
                Number(written(low, "g"))
                if low == high
                else say("methods.range", low=low, high=high)
            )
            if distance == "higher":
                return say("methods.target_raises", names=names, best=best)
            return say("methods.target", names=names, best=best)
        case "transform", _:
            return say(f"transformed.{value}", name=say.term(value), names=names)
        case "per", _:
            return say("methods.divided", names=names, by=run.names.in_source(value))
        case "winsorize", "auto":
            return say("methods.treated", names=names)
        case "winsorize", _:
            return say("methods.winsorized", names=names, tail=100 * value)
        case "categorical", _:
            return say("methods.categories", names=names)
        case "direction", "lower" | "free":
            return say("methods.free" if value == "free" else "methods.lower", names=names)
        case "importance", _ if value != 1:
            return say("methods.importance", names=names, factor=value)
    return ""


def _gaps(run: Published, say: Language) -> Iterator[str]:
    yield from _fills(run, say)
    if run.left_out.gaps:
        yield say("methods.excluded", n=run.left_out.gaps)
    if run.left_out.new_categories:
        yield say("methods.new_category", n=run.left_out.new_categories)
    if run.left_out.invalid:
        yield say("methods.invalid", n=run.left_out.invalid)


def _fills(run: Published, say: Language) -> Iterator[str]:
    settings = run.settings
    missing = run.setting("missing")
    if missing == "exclude":
        return
    # The count of fills leaves out the periods that a ledger keeps from earlier runs.
    if not run.figures("filled_cells"):
        if not run.has_notice("ledger"):
            yield say("methods.nothing_filled")
            return
        yield say("methods.nothing_newly_filled")
    yield say(f"filled.{missing}", n=settings.max_age, name=say.term(missing))
    if settings.fill_by:
        yield say("methods.fill_by", name=settings.fill_by)


def _scaling(run: Published, say: Language) -> Iterator[str]:
    settings = run.settings
    of_covariances = settings.matrix == "covariance" and any(
        branch.indicators and branch.weighting.components for branch in settings.structure.walk()
    )
    # Where the score comes from the components of all indicators, `_analysis` says both.
    said_later = bool(settings.components_in_score)
    if settings.normalization != "zscore" or not (said_later or of_covariances):
        yield say(f"normalized.{settings.normalization}", name=settings.normalization)
    if of_covariances and not said_later:
        yield say("methods.of_covariances")
    if settings.matrix == "polychoric":
        yield say("methods.polychoric")


def _analysis(run: Published, say: Language) -> Iterator[str]:
    matrix = run.setting("matrix")
    if run.setting("source").get("holds"):
        yield say("methods.decomposed", matrix=_matrix(matrix))
    else:
        yield say("methods.centred" if matrix == "covariance" else "methods.standardized")


def _weighted(run: Published, say: Language) -> Iterator[str]:
    if weight := run.setting("fit_weight"):
        yield say("methods.weighted", weight=weight)


def _periods(run: Published, say: Language) -> Iterator[str]:
    fit = run.setting("fit")
    if run.per_period and len(run.periods) > 1:
        yield say("methods.per_period", period=say.period(str(run.period)))
    elif isinstance(fit, dict) and run.mixes_models:
        yield say("methods.base_only", base=listed(fit["base"], _MOST_NAMES))
    elif isinstance(fit, dict):
        yield say("methods.base", base=listed(fit["base"], _MOST_NAMES))
    elif len(run.periods) > 1 and not (run.frozen or run.has_notice("ledger")):
        yield say("methods.pooled")
    elif len(run.periods) > 1 and run.one_model:
        yield say("methods.one_model")
    if run.frozen:
        yield say("methods.frozen", rows=fixed(run.figure("fitted_rows"), 0))
    if run.mixes_models:
        yield say("caution.mixed_models")


def _tests(run: Published, say: Language) -> Iterator[str]:
    kmo, chi2, df, p = map(run.figure, ("kmo", "sphericity_chi2", "sphericity_df", "sphericity_p"))
    if kmo is None and run.few_rows:
        yield say("methods.few_rows")
    elif kmo is None:
        yield say("methods.singular") if run.figures("dependent") else ""
    elif p is None:
        yield say("methods.kmo", kmo=kmo)
    else:
        chance = Number("p < 0.001" if p < 0.001 else f"p = {p:.3f}")
        test = Number(f"χ²({df:.0f}) = {chi2:,.2f}")
        yield say("methods.kmo_and_bartlett", kmo=kmo, test=test, chance=chance)


def _kept(run: Published, say: Language) -> Iterator[str]:
    rule, kept = run.setting("components"), run.table("components").filter(pl.col("kept"))
    why = say(f"kept.{rule}")
    if isinstance(rule, float):
        why = say("methods.to_reach_share", percent=100 * rule)
    style = fitting(3, kept["eigenvalue"])
    values = listed((shown(value, style) for value in kept["eigenvalue"]), 6)
    share = percent(kept["cumulative_share"][-1])
    yield say("methods.kept", n=len(kept), why=why, values=values, share=share)
    if run.rotated and len(kept) > 1:
        yield say("methods.rotated")


def _how(run: Published, branch: Branch, say: Language) -> str:
    """How a branch weighs and aggregates its parts."""
    method, rule, given = branch.method, run.setting("components"), run.setting("pillar_weights")
    how = say(f"pillar_by.{method}", name=say.term(method))
    if method == "variance_weighted" and run.settings.rotates:
        how = say("methods.by_rotated_components")
    if branch.weighting.components == "kept":
        if isinstance(rule, float):
            rule = say("methods.share_of_variance", percent=100 * rule)
        elif isinstance(rule, str):
            rule = say(f"rule.{rule}", name=rule)
        how = say("methods.with_rule", how=how, rule=rule)
    if method == "topsis":
        how = _topsis(run, branch, say)
    if method == "given_weights" and not branch.name and branch.children:
        sizes = [given.get(child.name, 1) for child in branch.children]
        shares = listed((percent(size / sum(sizes)) for size in sizes), _MOST_NAMES)
        how = say("methods.given_weights", shares=shares)
    return say("methods.geometric", how=how) if branch.aggregate == "geometric" else how


def _topsis(run: Published, branch: Branch, say: Language) -> str:
    """TOPSIS takes its weights from entropy, unless some are given."""
    settings = run.settings
    given = any(indicator.weight for indicator in settings.indicators.values())
    if given or any(child.name in settings.pillar_weights for child in branch.children):
        return say("methods.topsis_given")
    return say("methods.topsis_entropy")


def _pillars(run: Published, say: Language) -> Iterator[str]:
    root = run.settings.structure
    if run.settings.weighs_once:
        yield say("methods.weighed_once", how=_how(run, root, say))
        names = [branch.name for branch in root.walk()][1:]
        yield say("methods.describing_pillars", names=listed(names, _MOST_NAMES))
        return
    groups: dict[tuple[int, str], list[str]] = defaultdict(list)
    alone = []
    for branch in list(root.walk())[1:]:
        if _has_one_column(run, branch):
            alone.append(branch.name)
        else:
            groups[branch.level, _how(run, branch, say)].append(branch.name)
    if alone:
        yield say("methods.lone_indicators", names=listed(alone, _MOST_NAMES))
    for (level, how), names in sorted(groups.items()):
        which = listed(names, _MOST_NAMES)
        yield say(
            "methods.pillars" if level == 1 else "methods.upper_pillars",
            n=len(names),
            names=which,
            how=how,
        )
    if not root.children:
        yield say("methods.combined", how=_how(run, root, say))
        return
    if run.settings.normalization == "zscore":
        yield say("methods.unit_pillars")
    yield say("methods.across", how=_how(run, root, say))


def _has_one_column(run: Published, branch: Branch) -> bool:
    """Whether a pillar has nothing to combine. A category has a column for each of its values."""
    if len(branch.indicators) != 1:
        return False
    return not run.settings.indicators[branch.indicators[0]].categorical


def _score(run: Published, say: Language) -> Iterator[str]:
    method = run.settings.structure.method
    first = percent(run.table("components")["share"][0])
    unit = after = ""
    if run.rotated or run.setting("component_scores") == "unit":
        unit = say("methods.unit_variance")
    if run.rotated:
        after = say("methods.after_rotation")
    if run.kept == 1 and method == "variance_weighted":
        yield say("methods.one_weighted_component", unit=unit)
    elif run.kept == 1 and method == "squared_loadings":
        yield say("methods.one_squared_loading")
    else:
        yield say(f"scored.{method}", name=say.term(method), unit=unit, first=first, after=after)
    if run.settings.components_in_score == "first" and run.kept > 1:
        yield say("methods.others_describe")
    if run.setting("divide_by_kept_share"):
        yield say("methods.over_kept")


def _scale(run: Published, say: Language) -> Iterator[str]:
    if (scale := run.setting("score_scale")) == "unit":
        yield say("methods.mean_and_sd", mean=0, sd=1)
    elif isinstance(scale, dict):
        yield say("methods.mean_and_sd", mean=scale["mean"], sd=scale["sd"])
    elif scale != "raw":
        yield say(f"rescaled.{scale}", name=say.term(scale))
    if run.stored.rows_ranked:
        yield say("methods.ranks", within=say("methods.within_period") if run.periods else "")
    if run.high_is_bad:
        yield say("methods.high_is_bad")


def _grades(run: Published, say: Language) -> Iterator[str]:
    grades = run.settings.grades
    if not grades:
        return
    if grades.quantiles:
        weight = run.settings.grade_weight
        of = say("methods.the_observations")
        if weight:
            of = say("methods.their_total", weight=weight)
        yield say("methods.grades_by_share", count=grades.quantiles, of=of)
        if run.settings.fit_weight and not weight:
            yield say("methods.grades_unweighted")
        return
    cuts = listed((Number(written(cut, "g")) for cut in sorted(grades.cuts or grades.sd)), 100)
    yield say("methods.grades_at" if grades.cuts else "methods.grades_by_sd", cuts=cuts)


def _clusters(run: Published, say: Language) -> Iterator[str]:
    if (count := run.figure("clusters")) is not None:
        method = run.setting("clusters").get("method", "kmeans")
        on = say("methods.on_components", n=run.kept)
        if method == "sparse_subspace":
            on = say("methods.on_indicators")
        yield say("methods.clusters", n=int(count), method=say.term(method), on=on)


def _robustness(run: Published, say: Language) -> Iterator[str]:
    if run.figure("rank_interval_width") is not None:
        yield say("methods.intervals", count=int(run.figure("rank_interval_refits") or REPLICATES))
    draws = run.figure("uncertainty_draws")
    if draws:
        typical = run.figure("uncertainty_width")
        yield say(
            "methods.uncertainty", count=draws, choices=varied_choices(run, say), width=typical
        )
    correlations = counted_correlations(run.table("methods"))
    if len(correlations) == 1:
        yield say("methods.other_method", value=fixed(correlations[0], 2))
    elif correlations:
        low = fixed(min(correlations), 2)
        high = fixed(max(correlations), 2)
        if low == high:
            yield say("methods.other_methods_alike", n=len(correlations), value=low)
        else:
            yield say("methods.other_methods", n=len(correlations), low=low, high=high)
