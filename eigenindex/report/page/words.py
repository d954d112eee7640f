"""The words that the page's script says. It fills in what stands in braces."""

from eigenindex.messages.language import Language
from eigenindex.report.blocks import visible
from eigenindex.report.explain.treated_cells import fill_mark
from eigenindex.report.published import Published
from eigenindex.report.sections.exceptions import best_values, places_heading

_TERMS = ("rank", "score", "pillar", "indicator")
_FACTS = ("name", "rank", "total", "score", "when", "why", "first", "last", "count", "period")
_FACTS_OF_MOVES = ("before", "after", "since", "until")


def words(run: Published, say: Language) -> dict[str, str]:
    """Each sentence and heading, by name."""
    gaps = {name: f"{{{name}}}" for name in (*_FACTS, *_FACTS_OF_MOVES)}
    dated = bool(run.periods)
    return {name: say.term(name) for name in _TERMS} | {
        "rank_change": places_heading(run, say),
        "step": visible(run.stored.keys[-1].name) if dated else say("page.run"),
        "thisRun": say("when.step", step=run.stored.run_id),
        "range": say("page.range", **gaps),
        "none": say("page.no_match"),
        "noneHere": say("page.no_match_here"),
        "ends": say("page.ends_only", **gaps),
        "someUnranked": say("page.some_unranked", **gaps),
        "sheetless": say("page.ranking_only", **gaps),
        "heading": say("profile.ranked_in" if dated else "profile.ranked", **gaps),
        "unranked": say("profile.unranked_in" if dated else "profile.unranked", **gaps),
        "noRow": say("profile.no_row"),
        "unlisted": say("profile.unlisted", **gaps),
        "named": say("profile.named", **gaps),
        "median": say("profile.with_median", **gaps),
        "of": say("profile.rank_of", **gaps),
        "value": say("page.indicator_value"),
        "missing": say("explain.missing"),
        "filled": say("naming.marked", value="", mark=fill_mark(run.settings.missing)),
        "capped": say("naming.marked", value="", mark=say("naming.capped")),
        "values": say("profile.values"),
        "contribution": say("page.contribution"),
        "difference": say("profile.difference"),
        "obstacle": say("hindrance.share"),
        "constant": say("page.constant"),
        "total": say("explain.total"),
        "model": say("explain.model_row"),
        "allIndicators": say("explain.all_indicators"),
        "sums": say("profile.sums"),
        "logs": say("profile.logs"),
        "noSum": say("profile.no_sum"),
        "obstacles": say.joined(say("profile.obstacles"), best_values(run, say)),
        "differences": say("profile.differences"),
        "noProfile": say("profile.absent", **gaps),
        "rose": say("profile.worsened" if run.high_is_bad else "profile.rose", **gaps),
        "fell": say("profile.improved" if run.high_is_bad else "profile.fell", **gaps),
        "stayed": say("profile.stayed", **gaps),
        "scoreMoved": say("profile.score_moved", **gaps),
        "causes": say("profile.causes_if_bad" if run.high_is_bad else "profile.causes"),
        "own": say("profile.own"),
        "others": say("profile.others"),
        "byModel": say("profile.model"),
        "change": say("profile.change"),
        "unsplit": say("profile.unsplit"),
        "space": say("typography.between_sentences", one="", other=""),
        "whatIfRank": say("what_if.rank"),
        "whatIfScore": say("what_if.score"),
        "published": say("what_if.published"),
        "pillarsUnscaled": say("what_if.pillars_unscaled"),
        "scoreUnscaled": say("what_if.score_unscaled"),
        "notEstimated": say("what_if.not_estimated"),
        "whatIfLine": say("what_if.line", **gaps),
    }
