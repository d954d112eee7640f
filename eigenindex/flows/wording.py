"""Messages as the Prefect UI shows them: in a language, and with the form's names for switches."""

import os
import re
from dataclasses import dataclass

from eigenindex.errors import EigenindexError, HeldError
from eigenindex.messages import msg
from eigenindex.messages.language import LANGUAGES, Language
from eigenindex.schemas.definition import Definition

# A flag that is part of a command to paste stays.
_FLAG = re.compile(r"(`eigenindex [^`]*`)|(^|\. |)(?<![\w'-])--(accept|force|refit)\b", re.ASCII)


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
        problems = list(map(self, error.problems))
        lines = [f"- {problem}" for problem in problems]
        if isinstance(error, HeldError):
            return "\n".join(
                [self(msg("ui.not_published")), *lines, self(msg("ui.mend_or_accept"))]
            )
        if len(problems) == 1:
            return problems[0]
        return "\n".join([self(msg("ui.problems", count=len(problems))), *lines])


def wording(definition: Definition | None = None) -> Wording:
    """In the language of EIGENINDEX_LANG, or else of the index's report or workbook."""
    files = [definition.report, definition.workbook] if definition else []
    wanted = [os.environ.get("EIGENINDEX_LANG", ""), *(file.lang for file in files if file)]
    return Wording(Language(next((code for code in wanted if code in LANGUAGES), "en")))
