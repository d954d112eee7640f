"""What to call the column of periods that an import makes when it turns years into rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from eigenindex.messages import msg
from eigenindex.messages.language import LANGUAGES, Language
from eigenindex.schemas.definition.settings import fold


@dataclass(frozen=True)
class PeriodNames:
    """The names for a new column of periods.

    Attributes:
        year: Its name if the periods are years.
        shorter: Its name if they are halves, quarters or months.
    """

    year: str = "year"
    shorter: str = "period"

    @classmethod
    def of(cls, language: Language, in_use: Iterable[str] = ()) -> Self:
        """Return the names in the user's language, unless the table has those of another.

        A definition names its period column. So a table that was imported in Chinese has to keep
        年份 when it is refreshed in English.

        Args:
            language: The language that the user reads.
            in_use: The columns of the table that is being replaced, and those that `--key` names.
        """
        folded = {fold(name) for name in in_use}
        for code in LANGUAGES:
            names = cls._in_language(Language(code))
            if fold(names.year) in folded or fold(names.shorter) in folded:
                return names
        return cls._in_language(language)

    @classmethod
    def _in_language(cls, language: Language) -> Self:
        return cls(year=language.word(msg("made.year")), shorter=language.word(msg("made.period")))
