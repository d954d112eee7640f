"""Messages as the Prefect UI shows them: in a language, and with the form's names for switches.

A message tells a user of the command line to "run with --refit". In the UI there are no flags, so
it has to say "run with the Refit switch".
"""

import os
import re
from dataclasses import dataclass

from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.schemas.definition import Definition

# Matches a flag that has a switch. It also matches a command to paste, so that its flags can stay.
_COMMAND_OR_FLAG = re.compile(
    r"(?P<command>`eigenindex [^`]*`)"
    r"|(?P<sentence_end>^|\. |)(?<![\w'-])--(?P<flag>accept|force|refit|start)\b",
    re.ASCII,
)


@dataclass(frozen=True)
class Wording:
    """A function from a message to its text for the UI.

    >>> Wording(Language("en"))("Run with --refit.")
    'Run with the Refit switch.'
    """

    language: Language

    def __call__(self, message: str) -> str:
        """The text of a message. Text that is no message stays in its own language."""
        return _COMMAND_OR_FLAG.sub(self._as_switch, self.language.word(message))

    def of_fault(self, message: str) -> str:
        """The text of one part of an error. The advice after a hold says how to go on in the UI."""
        if message == msg("error.accept"):
            return self(msg("ui.mend_or_accept"))
        return self(message)

    def _as_switch(self, match: re.Match[str]) -> str:
        if match["command"]:
            return match["command"]
        switch = self.language.word(msg("ui.switch", name=match["flag"].title()))
        begins_sentence = match["sentence_end"] or match.start() == 0
        if begins_sentence:
            switch = switch[0].upper() + switch[1:]
        return match["sentence_end"] + switch


def wording(definition: Definition | None = None) -> Wording:
    """Word in the language of EIGENINDEX_LANG, or else of the index's report, or of the locale."""
    if definition and definition.report and not os.environ.get("EIGENINDEX_LANG"):
        report = definition.report
        if "lang" in report.model_fields_set:
            return Wording(Language(report.lang))
    return Wording(Language.usual())
