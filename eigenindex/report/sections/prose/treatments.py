"""Notes that say which values a table of the model is about, where the names alone do not.

The methods paragraph uses the same functions, so that it cannot contradict a table's note. Each
note is empty where there is nothing to say.
"""

from collections.abc import Sequence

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
    indicators = run.settings.indicators

    def shown_names(sources: set[str | None]) -> list[str]:
        return [run.names.analysed(name) for name in indicators if name in sources]

    winsorized = [name for name, indicator in indicators.items() if indicator.tail]
    capped = shown_names({*winsorized, *run.figures("auto_floor"), *run.figures("auto_cap")})
    logged = shown_names(set(run.figures("auto_log")))
    filled = shown_names(set(run.figures("filled_cells")))
    sentences = []
    if capped:
        sentences.append(say("treatments.capped", names=some_or_all(run, capped, say)))
    if logged:
        sentences.append(say("treatments.logged", names=some_or_all(run, logged, say)))
    if filled:
        sentences.append(say("treatments.filled", names=some_or_all(run, filled, say)))
    return say.joined(*sentences)


def analysed_note(run: Published, say: Language) -> str:
    """Say all that a reader of correlations or loadings must know about the values."""
    normalized = ""
    if run.settings.normalization != "zscore":
        normalized = say("treatments.normalized")
    return say.joined(normalized, signs_note(run, say), values_note(run, say))
