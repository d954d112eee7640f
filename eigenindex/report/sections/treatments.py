"""Notes that say which values a table of the model is about, where the names alone do not."""

from collections.abc import Iterable

from eigenindex.messages import quoted
from eigenindex.messages.language import Language
from eigenindex.report.published import Published

_MOST_NAMES = 15
_TURNED = ("lower", "target")


def some_or_all(run: Published, names: Iterable[str], say: Language) -> str:
    """Some indicators by name, or the words for all of them."""
    names = list(names)
    if len(names) == len(run.settings.indicators):
        return say("methods.all_indicators")
    return quoted(names, _MOST_NAMES)


def are_turned(run: Published) -> bool:
    """Whether the analysed values of some indicators run the other way than the source's.

    Every normalization but z-scores turns those that lower the score.
    """
    if run.settings.normalization == "zscore":
        return False
    return any(indicator.role in _TURNED for indicator in run.settings.indicators.values())


def signs_note(run: Published, say: Language) -> str:
    """Whether the indicators that lower the score keep their sign. Empty if there are none."""
    if are_turned(run):
        return say("treatments.turned")
    if any(indicator.role in _TURNED for indicator in run.settings.indicators.values()):
        return say("treatments.not_turned")
    return ""


def values_note(run: Published, say: Language) -> str:
    """What else was done to the values before they were analysed: caps, logarithms and fills."""
    capped = {*run.figures("auto_floor"), *run.figures("auto_cap")}
    logged = run.figures("auto_log")
    filled = run.figures("filled_cells")
    groups: dict[str, list[str]] = {"capped": [], "logged": [], "filled": []}
    for name, indicator in run.settings.indicators.items():
        shown = run.names.analysed(name)
        if indicator.tail or name in capped:
            groups["capped"].append(shown)
        if name in logged:
            groups["logged"].append(shown)
        if name in filled:
            groups["filled"].append(shown)
    sentences = []
    if groups["capped"]:
        sentences.append(say("treatments.capped", names=some_or_all(run, groups["capped"], say)))
    if groups["logged"]:
        sentences.append(say("treatments.logged", names=some_or_all(run, groups["logged"], say)))
    if groups["filled"]:
        sentences.append(say("treatments.filled", names=some_or_all(run, groups["filled"], say)))
    return say.joined(*sentences)


def analysed_note(run: Published, say: Language) -> str:
    """All that a reader of correlations or loadings must know about the values."""
    normalized = ""
    if run.settings.normalization != "zscore":
        normalized = say("treatments.normalized")
    return say.joined(normalized, signs_note(run, say), values_note(run, say))
