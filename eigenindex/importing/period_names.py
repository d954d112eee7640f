"""What to call the column that an import makes for its periods."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from eigenindex.messages import msg
from eigenindex.messages.language import LANGUAGES, Language
from eigenindex.schemas.definition.settings import fold


@dataclass(frozen=True)
class PeriodNames:
    """The name of a column of years, and of one of shorter periods."""

    year: str = "year"
    shorter: str = "period"

    @classmethod
    def of(cls, language: Language, in_use: Iterable[str] = ()) -> Self:
        """The names in a language, unless another language's are `in_use`.

        A definition names the period, so a refreshed table has to keep the name that it has.
        """
        used = set(map(fold, in_use))
        for candidate in [*map(Language, LANGUAGES), language]:
            names = cls(candidate.word(msg("made.year")), candidate.word(msg("made.period")))
            if used & {fold(names.year), fold(names.shorter)}:
                break
        return names
