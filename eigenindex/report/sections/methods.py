"""The methods paragraph: what this run did, from its stored definition and its own figures."""

from collections import defaultdict
from typing import Any

import polars as pl

from eigenindex.messages import listed, msg, plural, quoted
from eigenindex.messages.language import Language, Number
from eigenindex.pca_ops.bootstrap import REPLICATES
from eigenindex.report.blocks import fitting, shown
from eigenindex.report.content import Published
from eigenindex.report.text import fixed, percent

_MOST_NAMES = 30
_MATRICES = {"correlation": msg("correlation matrix"), "covariance": msg("covariance matrix")}
_TREATMENTS = ("target", "transform", "winsorize", "categorical", "direction", "importance")


def methods(run: Published, say: Language) -> str:
    """A paragraph that can stand in a paper."""
    steps = [_data, _preparation, _gaps, _analysis, _periods, _tests, _kept, _score, _scale]
    steps += [_grades, _clusters, _robustness]
    software = say("Computations used eigenindex {version}.", version=run.stored.version)
    return say.joined([*(step(run, say) for step in steps), software])


def _data(run: Published, say: Language) -> str:
    names = list(run.setting("indicators"))
    which = say(" ({names})", names=listed(names, _MOST_NAMES)) if len(names) <= _MOST_NAMES else ""
    source = run.setting("source")
    if holds := source.get("holds"):
        rows = source.get("rows")
        return say(
            "Weights for {count:,} indicators{which} were derived by principal component analysis "
            "from a given {matrix}{size}.",
            matrix=_MATRICES[holds],
            size=say(" of {rows:,} observations", rows=rows) if rows else "",
            count=len(names),
            which=which,
        )
    whom = say("{rows:,} entities", rows=run.stored.rows_ranked)
    if periods := run.periods:
        span = listed(periods)
        if run.ordered and len(periods) > 2:
            span = msg("{first} to {last}", first=periods[0], last=periods[-1])
        whom = plural(
            "{rows:,} observations in {n:,} period ({span})",
            "{rows:,} observations in {n:,} periods ({span})",
            len(periods),
            rows=run.stored.rows_ranked,
            span=span,
        )
    return say(
        "A composite index of {count:,} indicators{which} was built by principal component "
        "analysis for {whom}.",
        whom=whom,
        count=len(names),
        which=which,
    )


def _preparation(run: Published, say: Language) -> str:
    """Each treatment once, with the indicators that get it, in the order of application."""
    indicators, sentences = run.setting("indicators"), []
    for key in _TREATMENTS:
        groups: dict[Any, list[str]] = defaultdict(list)
        for name, one in indicators.items():
            if (value := one.get(key)) and not (key == "direction" and one.get("categorical")):
                groups[tuple(value) if key == "target" else value].append(name)
        for value in sorted(groups, key=lambda v: (v == "free", _treated(key, v, "", say))):
            every = len(groups[value]) == len(indicators)
            names = say("all indicators") if every else quoted(groups[value], 15)
            sentences.append(_treated(key, value, names, say))
    return say.joined(sentences)


def _treated(key: str, value: Any, names: str, say: Language) -> str:
    """What a key of some indicators did to them."""
    match key, value:
        case "target", (low, high):
            best = say("[{low:g}, {high:g}]", low=low, high=high)
            return say(
                "For {names}, the distance from the target {best} was used, nearer being better.",
                names=names,
                best=Number(f"{low:g}") if low == high else best,
            )
        case "transform", "log":
            return say("The natural logarithm was applied to {names}.", names=names)
        case "transform", "log1p":
            return say("The transform ln(1 + x) was applied to {names}.", names=names)
        case "transform", "sqrt":
            return say("The square root was applied to {names}.", names=names)
        case "transform", _:
            return say(
                "The transform '{name}' was applied to {names}.", name=say.term(value), names=names
            )
        case "winsorize", _:
            return say(
                "Values of {names} were winsorized at {tail:g}% in each tail.",
                names=names,
                tail=100 * value,
            )
        case "categorical", _:
            return say("Each category of {names} became a 0/1 indicator.", names=names)
        case "direction", "lower":
            return say(
                "Lower values are better for {names}, so these were reversed in sign.", names=names
            )
        case "direction", "free":
            return say("No direction was imposed on {names}.", names=names)
        case "importance", _ if value != 1:
            return say(
                "In the analysis, {names} had an importance multiplier of {factor:g}.",
                names=names,
                factor=value,
            )
    return ""


def _gaps(run: Published, say: Language) -> str:
    missing, new = run.setting("missing"), run.new_categories
    gaps = run.stored.rows_excluded - new
    filling = {
        "exclude": "",
        "mean": say("Missing values were replaced by the mean."),
        "median": say("Missing values were replaced by the median."),
        "pca": say("Missing values were imputed by regularized iterative PCA."),
        "carry_forward": plural(
            "Missing values were carried forward from up to {n:,} period before.",
            "Missing values were carried forward from up to {n:,} periods before.",
            run.setting("max_age"),
        ),
    }
    other = say("Missing values were treated by the method '{name}'.", name=say.term(missing))
    dropped = plural(
        "Missing data excluded a further {n:,} observation.",
        "Missing data excluded a further {n:,} observations.",
        gaps,
    )
    unseen = plural(
        "A new category excluded a further {n:,} observation.",
        "New categories excluded a further {n:,} observations.",
        new,
    )
    return say.joined([filling.get(missing, other), dropped if gaps else "", unseen if new else ""])


def _analysis(run: Published, say: Language) -> str:
    if run.setting("source").get("holds"):
        return say("The {matrix} was decomposed.", matrix=_MATRICES[run.setting("matrix")])
    sentence = say(
        "Indicators were standardized to z-scores (sample standard deviation), and components "
        "were extracted from the correlation matrix."
    )
    if run.setting("matrix") == "covariance":
        sentence = say(
            "Indicators were centred but not scaled, and components were extracted from the "
            "covariance matrix."
        )
    if weight := run.setting("fit_weight"):
        weighted = say("Observations were weighted by '{weight}'.", weight=weight)
        return say.joined([sentence, weighted])
    return sentence


def _periods(run: Published, say: Language) -> str:
    fit, sentence = run.setting("fit"), ""
    if run.per_period:
        sentence = say(
            "A model was fitted to each period separately; the figures here are for {period}.",
            period=say.period(str(run.period)),
        )
    elif isinstance(fit, dict):
        base = listed(fit["base"], _MOST_NAMES)
        sentence = say("The model was fitted to {base} and applied to every period.", base=base)
    elif run.periods:
        sentence = say("One model was fitted to the periods pooled.")
    if run.stored.model_run_id == run.stored.run_id:
        return sentence
    rows = fixed(run.figure("fitted_rows"), 0)
    frozen = say(
        "The model was estimated earlier, on {rows} observations, and held fixed; the figures "
        "that follow describe that fit.",
        rows=rows,
    )
    return say.joined([sentence, frozen])


def _tests(run: Published, say: Language) -> str:
    kmo, chi2, df, p = map(run.figure, ("kmo", "sphericity_chi2", "sphericity_df", "sphericity_p"))
    if kmo is None:
        singular = say(
            "The correlation matrix was singular, so KMO and Bartlett's test are not defined."
        )
        return singular if run.figures("dependent") else ""
    if p is None:
        return say("The Kaiser-Meyer-Olkin measure was {kmo:.3f}.", kmo=kmo)
    chance = Number("p < 0.001" if p < 0.001 else f"p = {p:.3f}")
    test = Number(f"χ²({df:.0f}) = {chi2:,.2f}")
    return say(
        "The Kaiser-Meyer-Olkin measure was {kmo:.3f}, and Bartlett's test of sphericity gave "
        "{test}, {chance}.",
        kmo=kmo,
        test=test,
        chance=chance,
    )


def _kept(run: Published, say: Language) -> str:
    if run.setting("pillars"):
        return ""
    rule, kept = run.setting("components"), run.table("components").filter(pl.col("kept"))
    if isinstance(rule, float):
        why = say("To reach a cumulative share of {percent:g}%", percent=100 * rule)
    else:
        why = {
            "kaiser": say("By Kaiser's rule (eigenvalues above their mean)"),
            "parallel": say("By Horn's parallel analysis"),
            "bartlett": say("By Bartlett's test of the trailing eigenvalues"),
        }.get(rule, say("As set beforehand"))
    style = fitting(3, kept["eigenvalue"])
    values = listed((shown(value, style) for value in kept["eigenvalue"]), 6)
    sentence = plural(
        "{why}, {n:,} component was kept (eigenvalue {values}), explaining {share} of the "
        "variance.",
        "{why}, {n:,} components were kept (eigenvalues {values}), explaining {share} of the "
        "variance.",
        len(kept),
        why=why,
        values=values,
        share=percent(kept["cumulative_share"][-1]),
    )
    rotation = say("They were rotated by varimax with Kaiser normalization.")
    return say.joined([sentence, rotation if run.rotated and len(kept) > 1 else ""])


def _pillars(run: Published, say: Language) -> str:
    pillars, given = run.setting("pillars"), run.setting("pillar_weights")
    method, rule = run.setting("method"), run.setting("components")
    how = {
        "first_component": say("its first component"),
        "variance_weighted": say("its varimax-rotated components weighted by their variance")
        if run.rotated
        else say("its components weighted by their variance"),
        "squared_loadings": say("squared varimax-rotated loadings"),
    }.get(method, say("the method '{name}'", name=say.term(method)))
    if method in ("variance_weighted", "squared_loadings"):
        if isinstance(rule, float):
            rule = say("{percent:g}% of the variance", percent=100 * rule)
        how = say("{how} (components kept: {rule})", how=how, rule=rule)
    across = say("by the same method")
    if given:
        shares = listed(
            (percent(given[name] / sum(given.values())) for name in pillars), _MOST_NAMES
        )
        across = say("with the given weights ({shares})", shares=shares)
    names = listed(pillars, _MOST_NAMES)
    return say(
        "The indicators form {count} pillars ({names}). Each pillar was scored by {how} and "
        "scaled to unit variance, and the pillars were combined {across}.",
        count=len(pillars),
        names=names,
        how=how,
        across=across,
    )


def _score(run: Published, say: Language) -> str:
    if run.setting("pillars"):
        return _pillars(run, say)
    first = percent(run.table("components")["share"][0])
    method, unit = run.setting("method"), ""
    if run.rotated or run.setting("component_scores") == "unit":
        unit = say("unit-variance ")
    after = say(" after rotation") if run.rotated else ""
    return {
        "first_component": say(
            "The index is the {unit}score on the first component, which explains {first} of the "
            "variance.",
            unit=unit,
            first=first,
        ),
        "variance_weighted": say(
            "The index is the sum of the kept components' {unit}scores, each weighted by its "
            "share of the total variance{after}.",
            unit=unit,
            after=after,
        ),
        "squared_loadings": say(
            "Following the OECD/JRC Handbook on Constructing Composite Indicators, each indicator "
            "was weighted by its largest squared rotated loading, scaled to sum to 1."
        ),
    }.get(method, say("The index was computed by the method '{name}'.", name=say.term(method)))


def _scale(run: Published, say: Language) -> str:
    scale, sentence = run.setting("score_scale"), ""
    if scale == "percent":
        sentence = say("Scores were rescaled to run from 0 to 100 over the fitted observations.")
    elif scale == "unit" or isinstance(scale, dict):
        mean, sd = (0, 1) if scale == "unit" else (scale["mean"], scale["sd"])
        sentence = say(
            "Scores were rescaled to mean {mean:g} and standard deviation {sd:g}.", mean=mean, sd=sd
        )
    elif scale != "raw":
        sentence = say("Scores were rescaled by the method '{name}'.", name=say.term(scale))
    within = say(" within a period") if run.periods else ""
    ranks = say("Rank 1 is the highest score{within}, and ties share the best rank.", within=within)
    return say.joined([sentence, ranks if run.stored.rows_ranked else ""])


def _grades(run: Published, say: Language) -> str:
    if not (grades := run.setting("grades")):
        return ""
    if count := grades.get("quantiles"):
        weight = grades.get("weight")
        of = quoted([weight]) if weight else say("the observations")
        return say(
            "Scores were cut into {count} grades holding equal shares of {of}.", count=count, of=of
        )
    cuts = listed((Number(f"{cut:g}") for cut in sorted(grades.get("cuts") or grades["sd"])), 100)
    if grades.get("cuts"):
        return say("Grades were cut at scores of {cuts}.", cuts=cuts)
    return say("Grades were cut at {cuts} standard deviations from the mean score.", cuts=cuts)


def _clusters(run: Published, say: Language) -> str:
    if (count := run.figure("clusters")) is None:
        return ""
    method = run.setting("clusters").get("method", "kmeans")
    on = plural("the scores on {n:,} component", "the scores on {n:,} components", run.kept)
    if method == "sparse_subspace":
        on = msg("the scaled indicators")
    return plural(
        "Applying {method} to {on} gave {n:,} cluster.",
        "Applying {method} to {on} gave {n:,} clusters.",
        int(count),
        method=say.term(method),
        on=on,
    )


def _robustness(run: Published, say: Language) -> str:
    sentences = []
    if run.figure("rank_interval_width") is not None:
        sentences.append(
            say(
                "The dependence of ranks on the estimated weights is given as 90% intervals, from "
                "refitting on {count} bootstrap samples of entities.",
                count=REPLICATES,
            )
        )
    if len(compared := run.table("methods")):
        others = compared.filter(~pl.col("is_published"))["rank_correlation"].drop_nulls().to_list()
        if others:
            low, high = fixed(min(others), 2), fixed(max(others), 2)
            sentences.append(
                plural(
                    "Spearman correlations with the rankings of {n:,} other method ran from "
                    "{low} to {high}.",
                    "Spearman correlations with the rankings of {n:,} other methods ran from "
                    "{low} to {high}.",
                    len(others),
                    low=low,
                    high=high,
                )
            )
    return say.joined(sentences)
