"""What summaries and documents call an indicator and its unit.

A figure is shown under the name of what it measures. That changes with each step of the
preparation, so an indicator has three names:

    in the source    GDP
    observed         GDP / population        after `per`
    analysed         ln(GDP / population)    after `target` and `transform` too

An indicator's `label` and `unit` always describe the source's column, and the other names are built
from them. They are formulas, and so are the same in every language.
"""

import re
from collections import Counter
from collections.abc import Iterable

from eigenindex.messages import msg, written
from eigenindex.messages.renaming import with_names
from eigenindex.schemas.definition.settings import Settings

# A label or a unit that has a division of its own, such as "tourists per year". A second slash
# would be hard to read there, so `per` is written as "(÷ population)". Only the notation depends
# on this pattern, and either notation is true.
_HAS_A_DIVISION = re.compile(r"/|\bper\b|每|[人户地]均", re.IGNORECASE)

# How each `transform` is written around a name. Any other is written as a function call.
_FORMULAS = {"log": "ln({})", "log1p": "ln(1 + {})", "sqrt": "√({})"}


class IndicatorNames:
    """The names and units of an index's indicators, as its readers see them.

    The methods take a column's name. One that is no indicator's is given back as it is.

    >>> gdp = {"label": "GDP", "unit": "euros", "per": "people", "transform": "log"}
    >>> names = IndicatorNames(Settings(entity="town", indicators={"gdp": gdp, "life": {}}))
    >>> names.in_source("gdp"), names.observed("gdp"), names.analysed("gdp")
    ('GDP', 'GDP / people', 'ln(GDP / people)')
    >>> names.unit("gdp")
    'euros per unit of people'

    Attributes:
        are_the_columns: Whether every name is just the column's, so that nothing needs renaming.
    """

    def __init__(self, settings: Settings) -> None:
        self._indicators = settings.indicators
        self._labels = settings.shown_names(settings.indicators)
        self._observed = _distinct({name: self._after_division(name) for name in self._indicators})
        self._analysed = _distinct({name: self._after_transform(name) for name in self._indicators})
        self.are_the_columns = all(name == shown for name, shown in self._analysed.items())

    def in_source(self, name: str) -> str:
        """The name of a column's values as the source has them: its label, if it has one."""
        return self._labels.get(name, name)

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
        """The indicator that a name belongs to: itself or, for a dummy ``water=tap``, ``water``."""
        source = name
        while source not in self._indicators and "=" in source:
            source = source.rpartition("=")[0]
        return source

    def source_unit(self, name: str) -> str:
        """The unit that goes with `in_source`. It is empty where none is declared."""
        if name not in self._indicators:
            return ""
        return self._indicators[name].unit or ""

    def unit(self, name: str) -> str:
        """The unit that goes with `observed`. It may be a message, and is empty if undeclared."""
        numerator = self.source_unit(name)
        per = self._indicators[name].per
        if not (per and numerator):
            return numerator
        denominator = self.source_unit(per)
        if denominator:
            return _quotient(numerator, denominator)
        if _HAS_A_DIVISION.search(numerator):
            return _quotient(numerator, self.in_source(per))
        return msg("naming.per_unit_of", unit=numerator, by=self.in_source(per))

    def in_message(self, text: str) -> str:
        """A reason for leaving a row out, or for holding a run, with the names that readers know.

        Such reasons are made with the columns' names, since those that are stored outlive any
        label. Text that is no message is given back as it is.
        """
        if self.are_the_columns:
            return text
        return with_names(text, in_source=self._column_or_ratio, observed=self.observed)

    def _column_or_ratio(self, name: str) -> str:
        """The name of a column, or of a ratio as a row's reason spells it: ``gdp / people``."""
        if name in self._indicators:
            return self.in_source(name)
        for source, indicator in self._indicators.items():
            if name == f"{source} / {indicator.per}":
                return self.observed(source)
        return name

    def _look_up(self, shown: dict[str, str], name: str) -> str:
        """An indicator's entry in `shown`. A dummy keeps the ``=category`` at its end."""
        source = self.source_of(name)
        if source not in shown:
            return name
        return shown[source] + name.removeprefix(source)

    def _after_division(self, name: str) -> str:
        per = self._indicators[name].per
        if not per:
            return self.in_source(name)
        return _quotient(self.in_source(name), self.in_source(per))

    def _after_transform(self, name: str) -> str:
        indicator = self._indicators[name]
        text = self._observed[name]
        if indicator.target:
            text = _distance(text, *indicator.target)
        if indicator.transform:
            formula = _FORMULAS.get(indicator.transform, indicator.transform + "({})")
            text = formula.format(text)
        return text


def _quotient(numerator: str, denominator: str) -> str:
    """One name or unit divided by another."""
    if _HAS_A_DIVISION.search(numerator) or _HAS_A_DIVISION.search(denominator):
        return f"{numerator} (÷ {denominator})"
    return f"{numerator} / {denominator}"


def _distance(name: str, low: float, high: float) -> str:
    """The distance from a target, which is a point or an interval."""
    if low != high:
        return f"|{name} − [{written(low, '.12g')}, {written(high, '.12g')}]|"
    if low < 0:
        return f"|{name} + {written(-low, '.12g')}|"
    return f"|{name} − {written(low, '.12g')}|"


def _distinct(shown: dict[str, str]) -> dict[str, str]:
    """Add the column's name to any name that two indicators share, since tables join on these."""
    counts = Counter(shown.values())
    shared = {name: f"{text} ({name})" for name, text in shown.items() if counts[text] > 1}
    return shown | shared
