"""The last paragraph of the methods: what was done with the scores, and how they were checked."""

from collections.abc import Iterator

from eigenindex.messages import listed, written
from eigenindex.messages.language import Language, Number
from eigenindex.report.blocks import fixed
from eigenindex.report.published import Published
from eigenindex.report.sections.prose.periods import lone_periods_note
from eigenindex.report.verdicts import counted_correlations

_MOST_CUTS = 100


def score_sentences(run: Published, say: Language) -> Iterator[str]:
    """Describe the scale, the ranks, the grades, the clusters, the checks and the software."""
    yield _scale(run, say)
    yield from _ranks(run, say)
    yield from _grades(run, say)
    yield _clusters(run, say)
    yield from _intervals(run, say)
    yield _other_methods(run, say)
    if run.has_rows("methods"):
        yield lone_periods_note(run, say)
    yield say("methods.software", version=run.stored.version)


def varied_choices(run: Published, say: Language) -> str:
    """List what the uncertainty analysis varied, or speak generally if that is not on record."""
    options_tried = run.figures("uncertainty_choices")
    if not options_tried:
        return say("trust.any_choices")
    words = {
        "fills": say("trust.the_fill"),
        "scales": say("trust.the_scale"),
        "methods": say("trust.the_method"),
    }
    varied = [word for choice, word in words.items() if (options_tried.get(choice) or 0) > 1]
    return listed([*varied, say("trust.the_weights")])


def _scale(run: Published, say: Language) -> str:
    scale = run.setting("score_scale")
    if scale == "raw":
        return ""
    if scale == "unit":
        return say("methods.mean_and_sd", mean=0, sd=1)
    if isinstance(scale, dict):
        return say("methods.mean_and_sd", mean=scale["mean"], sd=scale["sd"])
    return say(f"rescaled.{scale}", name=say.term(scale))


def _ranks(run: Published, say: Language) -> Iterator[str]:
    if run.periods:
        yield say("methods.ranks", within=say("methods.within_period"))
    elif run.stored.rows_ranked:
        yield say("methods.ranks", within="")
    if run.high_is_bad:
        yield say("methods.high_is_bad")


def _grades(run: Published, say: Language) -> Iterator[str]:
    grades = run.settings.grades
    if not grades:
        return
    weight = run.settings.grade_weight
    if grades.quantiles and weight:
        total = say("methods.their_total", weight=run.names.in_source(weight))
        yield say("methods.grades_by_share", count=grades.quantiles, of=total)
    elif grades.quantiles:
        rows = say("methods.the_observations")
        yield say("methods.grades_by_share", count=grades.quantiles, of=rows)
        if run.settings.fit_weight:
            yield say("methods.grades_unweighted")
    elif grades.cuts:
        yield say("methods.grades_at", cuts=_listed_cuts(sorted(grades.cuts)))
    else:
        yield say("methods.grades_by_sd", cuts=_listed_cuts(sorted(grades.sd)))


def _listed_cuts(cuts: list[float]) -> str:
    return listed((Number(written(cut, "g")) for cut in cuts), _MOST_CUTS)


def _clusters(run: Published, say: Language) -> str:
    count = run.figure("clusters")
    if count is None:
        return ""
    method = run.setting("clusters").get("method", "kmeans")
    on = say("methods.on_components", n=run.kept)
    if method == "sparse_subspace":
        on = say("methods.on_indicators")
    return say("methods.clusters", n=int(count), method=say.term(method), on=on)


def _intervals(run: Published, say: Language) -> Iterator[str]:
    refits = run.figure("rank_interval_refits")
    if refits and run.figure("rank_interval_width") is not None:
        yield say("methods.intervals", count=int(refits))
    draws = run.figure("uncertainty_draws")
    if draws:
        width = run.figure("uncertainty_width")
        yield say("methods.uncertainty", count=draws, choices=varied_choices(run, say), width=width)


def _other_methods(run: Published, say: Language) -> str:
    """How closely the methods that really differ agree with the published ranking."""
    correlations = counted_correlations(run.table("methods"))
    if not correlations:
        return ""
    low = fixed(min(correlations), 2)
    high = fixed(max(correlations), 2)
    if len(correlations) == 1:
        return say("methods.other_method", value=low)
    if low == high:
        return say("methods.other_methods_alike", n=len(correlations), value=low)
    return say("methods.other_methods", n=len(correlations), low=low, high=high)
