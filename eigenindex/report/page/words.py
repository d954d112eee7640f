"""The words that the page's script says. It fills in what stands in braces."""

from eigenindex.messages.language import Language
from eigenindex.report.blocks import visible
from eigenindex.report.published import Published

_TERMS = ("rank", "score", "pillar", "indicator", "rank_change")
_FACTS = ("name", "rank", "total", "score", "when", "why", "first", "last", "count", "period")
_FACTS_OF_MOVES = ("before", "after", "since", "until")


def words(run: Published, say: Language) -> dict[str, str]:
    """Each sentence and heading, by name."""
    gaps = {name: f"{{{name}}}" for name in (*_FACTS, *_FACTS_OF_MOVES)}
    dated = bool(run.periods)
    return {name: say.term(name) for name in _TERMS} | {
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
        "filled": say("page.filled"),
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
        "obstacles": say("profile.obstacles"),
        "differences": say("profile.differences"),
        "noProfile": say("profile.absent", **gaps),
        "rose": say("profile.rose", **gaps),
        "fell": say("profile.fell", **gaps),
        "stayed": say("profile.stayed", **gaps),
        "scoreMoved": say("profile.score_moved", **gaps),
        "causes": say("profile.causes"),
        "own": say("profile.own"),
        "others": say("profile.others"),
        "byModel": say("profile.model"),
        "change": say("profile.change"),
        "unsplit": say("profile.unsplit"),
        "space": say("typography.between_sentences", one="", other=""),
        "whatIfRank": say("what_if.rank"),
        "whatIfScore": say("what_if.score"),
        "published": say("what_if.published"),
        "whatIfLine": say("what_if.line", **gaps),
    }
