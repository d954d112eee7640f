"""Sentences about periods: which one a text is about, which are absent, and which differ in scale.

Each function gives an empty text, or the text as it was, where there is nothing to say.
"""

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.report.published import Published

# Beyond these, a sentence counts what it does not name.
_MOST_REASONS = 6
_MOST_GAPS = 6
_MOST_PERIODS = 15


def shown_period_note(run: Published, say: Language) -> str:
    """Give a note under a table that says which period it is about."""
    if not run.period:
        return ""
    return say("results.of_period", period=say.period(run.period))


def in_shown_period(run: Published, say: Language) -> str:
    """Give the phrase that places a paper's sentence in the shown period."""
    if not run.period:
        return ""
    return say("paper.in_period", period=say.period(run.period))


def dated(run: Published, text: str, say: Language) -> str:
    """Begin a text with the shown period, if the run has several."""
    if len(run.periods) < 2:
        return text
    return say("caution.in_period", period=run.period, text=text)


def step_name(run: Published, step: str, say: Language) -> str:
    """Name a step in time, which is a period or, in an index without periods, a run."""
    if run.periods:
        return step
    return say("when.step", step=step)


def steps_axis(run: Published, say: Language) -> str:
    """Give the title of an axis along periods, or along runs."""
    if run.periods:
        return run.period_column
    return say("movers.run_axis")


def absent_periods(run: Published, say: Language) -> str:
    """Say which periods have no ranking, and why."""
    sentences = _unranked_sentences(run, say)
    gaps = [
        say("absent.between", before=say.period(gap.before), after=say.period(gap.after))
        for gap in run.gaps
    ]
    if gaps:
        sentences.append(say("absent.no_rows", gaps=listed(gaps, _MOST_GAPS)))
    return say.joined(*sentences)


def _unranked_sentences(run: Published, say: Language) -> list[str]:
    """The periods whose rows were all left out, by reason unless the reasons are too many."""

    def unranked(labels: list[str]) -> str:
        periods = listed(map(say.period, labels), _MOST_PERIODS)
        return say("absent.unranked", n=len(labels), periods=periods)

    labels_by_reason: dict[str, list[str]] = {}
    for period in run.unranked_periods:
        labels_by_reason.setdefault(period.commonest_reason, []).append(period.label)
    if len(labels_by_reason) > _MOST_REASONS:
        return [unranked([period.label for period in run.unranked_periods])]
    sentences = []
    for reason, labels in labels_by_reason.items():
        sentences.append(unranked(labels))
        sentences.append(say("absent.because", reason=run.message(reason)))
    return sentences


def lone_periods_note(run: Published, say: Language) -> str:
    """Say that a comparison of ranks learns nothing from the periods with a single entity."""
    if not run.lone_periods:
        return ""
    return say("trust.lone_periods", count=len(run.lone_periods), total=len(run.periods))


def incomparable_scores(run: Published, say: Language) -> str:
    """Say why scores cannot be compared across periods."""
    if len(run.periods) < 2 or run.one_model:
        return ""
    if run.per_period:
        return say("caution.per_period")
    return say("caution.mixed_models")
