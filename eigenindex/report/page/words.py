"""The words that the page's script says, in the reader's language.

The script has no text of its own. It gets each sentence as a pattern, and fills in the facts that
stand in braces.
"""

from typing import NamedTuple

from eigenindex.messages.language import Language
from eigenindex.report.blocks import visible
from eigenindex.report.explain.treated_cells import fill_mark
from eigenindex.report.published import Published
from eigenindex.report.sections.obstacles import best_values_note
from eigenindex.report.sections.ranking import places_heading

_FACTS = ("name", "rank", "total", "score", "when", "why", "first", "last", "count", "period")
_FACTS_OF_MOVES = ("before", "after", "since", "until")
# Worded with these, a sentence keeps its placeholders for the script.
_PLACEHOLDERS = {fact: f"{{{fact}}}" for fact in (*_FACTS, *_FACTS_OF_MOVES)}


class _TimeWords(NamedTuple):
    step: str
    heading: str
    unranked: str


class _MoveWords(NamedTuple):
    rose: str
    fell: str
    causes: str


def script_words(run: Published, say: Language) -> dict[str, str]:
    """Give each sentence and heading, under the name that the script knows it by."""
    terms = {name: say.term(name) for name in ("rank", "score", "pillar", "indicator")}
    time = _time_words(run, say)
    moves = _move_words(run, say)
    return terms | {
        "rank_change": places_heading(run, say),
        "step": time.step,
        "thisRun": say("when.step", step=run.stored.run_id),
        "range": say("page.range", **_PLACEHOLDERS),
        "none": say("page.no_match"),
        "noneHere": say("page.no_match_here"),
        "ends": say("page.ends_only", **_PLACEHOLDERS),
        "someUnranked": say("page.some_unranked", **_PLACEHOLDERS),
        "sheetless": say("page.ranking_only", **_PLACEHOLDERS),
        "heading": time.heading,
        "unranked": time.unranked,
        "noRow": say("profile.no_row"),
        "unlisted": say("profile.unlisted", **_PLACEHOLDERS),
        "named": say("profile.named", **_PLACEHOLDERS),
        "median": say("profile.with_median", **_PLACEHOLDERS),
        "of": say("profile.rank_of", **_PLACEHOLDERS),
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
        "obstacles": say.joined(say("profile.obstacles"), best_values_note(run, say)),
        "differences": say("profile.differences"),
        "noProfile": say("profile.absent", **_PLACEHOLDERS),
        "rose": moves.rose,
        "fell": moves.fell,
        "stayed": say("profile.stayed", **_PLACEHOLDERS),
        "scoreMoved": say("profile.score_moved", **_PLACEHOLDERS),
        "causes": moves.causes,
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
        "whatIfLine": say("what_if.line", **_PLACEHOLDERS),
    }


def _time_words(run: Published, say: Language) -> _TimeWords:
    """An index with periods moves from period to period, and any other from run to run."""
    if run.periods:
        return _TimeWords(
            step=visible(run.period_column),
            heading=say("profile.ranked_in", **_PLACEHOLDERS),
            unranked=say("profile.unranked_in", **_PLACEHOLDERS),
        )
    return _TimeWords(
        step=say("page.run"),
        heading=say("profile.ranked", **_PLACEHOLDERS),
        unranked=say("profile.unranked", **_PLACEHOLDERS),
    )


def _move_words(run: Published, say: Language) -> _MoveWords:
    """A rise towards rank 1 is a change for the worse where a high score is bad."""
    if run.high_is_bad:
        return _MoveWords(
            rose=say("profile.worsened", **_PLACEHOLDERS),
            fell=say("profile.improved", **_PLACEHOLDERS),
            causes=say("profile.causes_if_bad"),
        )
    return _MoveWords(
        rose=say("profile.rose", **_PLACEHOLDERS),
        fell=say("profile.fell", **_PLACEHOLDERS),
        causes=say("profile.causes"),
    )
