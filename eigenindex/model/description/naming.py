"""What summaries and documents call an indicator and its unit.

A figure is shown under the name of what it measures. That changes with each step of the
preparation, so an indicator has three names:

    in the source    GDP
    observed         GDP / population        after `per`
    analysed         ln(GDP / population)    after `target` and `transform` too

The names are formulas, and so are the same in every language.
"""

import re
from collections import Counter
from collections.abc import Iterable

from eigenindex.messages import msg, written
from eigenindex.schemas.definition.settings import Settings

# Some authors label a divided indicator by its result, as in "GDP per head" or "元/人".
# Such a label or unit must not be divided a second time.
_RATE = re.compile(r"/|\bper\b|每|[人户地]均", re.IGNORECASE)
_FORMULAS = {"log": "ln({})", "log1p": "ln(1 + {})", "sqrt": "√({})"}


class IndicatorNames:
    """The names and units of an index's indicators. Any other name is given back as it is."""

    def __init__(self, settings: Settings) -> None:
        self._indicators = settings.indicators
        self._labels = settings.shown_names(settings.indicators)
        self._observed = _distinct({name: self._divided(name) for name in self._indicators})
        self._analysed = _distinct({name: self._shaped(name) for name in self._indicators})
        self.are_the_columns = all(name == shown for name, shown in self._analysed.items())

    def in_source(self, name: str) -> str:
        """The name of a column's values as the source has them."""
        label = self._labels.get(name, name)
        indicator = self._indicators.get(name)
        if indicator and indicator.per and _RATE.search(label):
            return name
        return label

    def observed(self, name: str) -> str:
        """The name of an indicator's values after any division, or of one of its dummies."""
        return self._look_up(self._observed, name)

    def analysed(self, name: str) -> str:
        """The name of the values that the model weighs."""
        return self._look_up(self._analysed, name)

    def reshaped(self, names: Iterable[str]) -> list[str]:
        """The analysed names of those indicators that do not enter as they are observed."""
        return [self.analysed(name) for name in names if self.analysed(name) != self.observed(name)]

    def source_of(self, name: str) -> str:
        """The indicator itself or, for a dummy, the one that its name begins with."""
        source = name
        while source not in self._indicators and "=" in source:
            source = source.rpartition("=")[0]
        return source

    def source_unit(self, name: str) -> str:
        """The unit that goes with `in_source`. It is empty where none is known."""
        indicator = self._indicators.get(name)
        if not (indicator and indicator.unit):
            return ""
        if indicator.per and _RATE.search(indicator.unit):
            return ""
        return indicator.unit

    def unit(self, name: str) -> str:
        """The unit that goes with `observed`, maybe as a message. Empty where none is known."""
        indicator = self._indicators[name]
        numerator = self.source_unit(name)
        if not (indicator.per and numerator):
            return indicator.unit or ""
        denominator = self.source_unit(indicator.per)
        if denominator:
            return f"{numerator} / {denominator}"
        return msg("naming.per_unit_of", unit=numerator, by=self.in_source(indicator.per))

    def _look_up(self, shown: dict[str, str], name: str) -> str:
        source = self.source_of(name)
        if source not in shown:
            return name
        return shown[source] + name.removeprefix(source)

    def _divided(self, name: str) -> str:
        label = self._labels[name]
        per = self._indicators[name].per
        if not per:
            return label
        if _RATE.search(label):
            return f"{label} (÷ {self.in_source(per)})"
        return f"{label} / {self.in_source(per)}"

    def _shaped(self, name: str) -> str:
        indicator = self._indicators[name]
        text = self._observed[name]
        if indicator.target:
            text = _distance(text, *indicator.target)
        if indicator.transform:
            formula = _FORMULAS.get(indicator.transform, indicator.transform + "({})")
            text = formula.format(text)
        return text


def _distance(name: str, low: float, high: float) -> str:
    """The distance from a target, which is a point or an interval."""
    if low != high:
        return f"|{name} − [{written(low, '.12g')}, {written(high, '.12g')}]|"
    if low < 0:
        return f"|{name} + {written(-low, '.12g')}|"
    return f"|{name} − {written(low, '.12g')}|"


def _distinct(shown: dict[str, str]) -> dict[str, str]:
    """Tables are joined by these names, so any that two indicators share also get the column's."""
    counts = Counter(shown.values())
    shared = {name: f"{text} ({name})" for name, text in shown.items() if counts[text] > 1}
    return shown | shared
