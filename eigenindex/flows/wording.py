"""Messages as the Prefect UI shows them: in a language, and with the form's names for switches."""

import os
import re
from dataclasses import dataclass

from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.schemas.definition import Definition

# A flag that is part of a command to paste stays.
_FLAG = re.compile(
    r"(`eigenindex [^`]*`)|(^|\. |)(?<![\w'-])--(accept|force|refit|start)\b", re.ASCII
)


@dataclass(frozen=True)
class Wording:
    """Gives the text of a message for the UI."""

    language: Language

    def __call__(self, message: str) -> str:
        """Any other text stays in its own language."""

        def switch(found: re.Match[str]) -> str:
            if found[1]:
                return found[1]
            name = self.language.word(msg("ui.switch", name=found[3].title()))
            starts = found[2] or not found.start()
            return found[2] + (name[0].upper() + name[1:] if starts else name)

        return _FLAG.sub(switch, self.language.word(message))

    def fault(self, error: EigenindexError) -> str:
        """The message of the state in which an error ends a run."""
        own: dict[str, str] = {msg("error.accept"): msg("ui.mend_or_accept")}
        return error.worded(lambda message: self(own.get(message, message)))


def wording(definition: Definition | None = None) -> Wording:
    """In the language of EIGENINDEX_LANG, or else of the index's report, or of the locale."""
    report = definition.report if definition else None
    if report and "lang" in report.model_fields_set and not os.environ.get("EIGENINDEX_LANG"):
        return Wording(Language(report.lang))
    return Wording(Language.usual())
