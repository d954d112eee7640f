"""Sentences about the periods that a run lacks, or that are not on one scale."""

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.report.published import Published

_MOST_NAMED = 6


def absent_periods(run: Published, say: Language) -> str:
    """Which periods have no ranking, and why. It is empty if none is absent."""
    by_reason: dict[str, list[str]] = {}
    for period in run.unranked_periods:
        by_reason.setdefault(period.commonest_reason, []).append(say.period(period.label))
    sentences = []
    if len(by_reason) > _MOST_NAMED:
        labels = [say.period(period.label) for period in run.unranked_periods]
        sentences.append(say("absent.unranked", n=len(labels), periods=listed(labels, 15)))
    else:
        for reason, labels in by_reason.items():
            sentences.append(say("absent.unranked", n=len(labels), periods=listed(labels, 15)))
            sentences.append(say("absent.because", reason=run.message(reason)))
    gaps = [
        say("absent.between", before=say.period(gap.before), after=say.period(gap.after))
        for gap in run.gaps
    ]
    if gaps:
        sentences.append(say("absent.no_rows", gaps=listed(gaps, _MOST_NAMED)))
    return say.joined(*sentences)


def incomparable_scores(run: Published, say: Language) -> str:
    """Why scores cannot be compared across periods. It is empty if they can."""
    if len(run.periods) < 2 or run.one_model:
        return ""
    if run.per_period:
        return say("caution.per_period")
    return say("caution.mixed_models")
