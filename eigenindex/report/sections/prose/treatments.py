"""Notes that say which values a table of the model is about, where the names alone do not.

The methods paragraph uses the same functions, so that it cannot contradict a table's note. Each
note is empty where there is nothing to say.
"""

from collections.abc import Container, Sequence

from eigenindex.messages import quoted
from eigenindex.messages.language import Language
from eigenindex.report.published import Published

_MOST_NAMES = 15


def some_or_all(run: Published, names: Sequence[str], say: Language) -> str:
    """List some indicators by name, or give the words for all of them."""
    if len(names) == len(run.settings.indicators):
        return say("methods.all_indicators")
    return quoted(names, _MOST_NAMES)


def any_lower_the_score(run: Published) -> bool:
    """Tell whether a high value, or a long distance from a target, lowers the score somewhere."""
    indicators = run.settings.indicators.values()
    return any(indicator.role in ("lower", "target") for indicator in indicators)


def are_reversed(run: Published) -> bool:
    """Tell whether the analysed values of some indicators run the other way than the source's.

    Every normalization but z-scores reverses the indicators that lower the score.
    """
    return run.settings.normalization != "zscore" and any_lower_the_score(run)


def reversed_note(run: Published, say: Language) -> str:
    """Say that the indicators that lower the score were reversed, if they were."""
    if are_reversed(run):
        return say("treatments.turned")
    return ""


def signs_note(run: Published, say: Language) -> str:
    """Say whether the indicators that lower the score were reversed or keep their sign."""
    if any_lower_the_score(run) and not are_reversed(run):
        return say("treatments.not_turned")
    return reversed_note(run, say)


def values_note(run: Published, say: Language) -> str:
    """Say what else was done to the values before they were analysed: caps, logarithms, fills."""
    winsorized = [name for name, indicator in run.settings.indicators.items() if indicator.tail]
    sentences = skew_sentences(run, say, also_capped=winsorized)
    filled = _analysed_names(run, run.figures("filled_cells"), say)
    if filled:
        sentences.append(say("treatments.filled", names=filled))
    return say.joined(*sentences)


def skew_sentences(run: Published, say: Language, also_capped: Sequence[str] = ()) -> list[str]:
    """Name the indicators that `winsorize: auto` capped or logged in the shown period's model.

    Its notice tells that even where the caps themselves are withheld from the diagnostics.
    """
    capped_sources: list[str | None] = list(also_capped)
    logged_sources: list[str | None] = []
    for facts in run.notice_facts("treated"):
        capped_sources += facts["capped"]
        logged_sources += facts["logged"]
    capped = _analysed_names(run, capped_sources, say)
    logged = _analysed_names(run, logged_sources, say)
    sentences = []
    if capped:
        sentences.append(say("treatments.capped", names=capped))
    if logged:
        sentences.append(say("treatments.logged", names=logged))
    return sentences


def _analysed_names(run: Published, sources: Container[str | None], say: Language) -> str:
    """Some indicators as a phrase, in the definition's order. It is empty for none."""
    names = [run.names.analysed(name) for name in run.settings.indicators if name in sources]
    if not names:
        return ""
    return some_or_all(run, names, say)


def weighted_note(run: Published, say: Language) -> str:
    """Say that a table's figures are of weighted rows, if the model was fitted with weights."""
    if not run.settings.fit_weight:
        return ""
    return say("methods.weighted", weight=run.names.in_source(run.settings.fit_weight))


def unweighted_note(run: Published, say: Language) -> str:
    """Say that a table's figures count each row once, if the model's do not."""
    if not run.settings.fit_weight:
        return ""
    return say("treatments.unweighted", weight=run.names.in_source(run.settings.fit_weight))


def analysed_note(run: Published, say: Language) -> str:
    """Say all that a reader of correlations or loadings must know about the values."""
    normalized = ""
    if run.settings.normalization != "zscore":
        normalized = say("treatments.normalized")
    return say.joined(
        normalized, signs_note(run, say), values_note(run, say), weighted_note(run, say)
    )
