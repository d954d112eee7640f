"""Commands that work when they are pasted into the user's shell."""

import os
import shlex


def command(*words: object, program: str = "eigenindex") -> str:
    """A command to paste. Unlike `shlex.join`, this leaves names in other scripts bare."""
    return " ".join(_word(str(word)) for word in (program, *words))


def _word(text: str) -> str:
    if all(c.isalnum() or c in "_-./" for c in text):
        return text
    # Double quotes are the only ones that cmd and PowerShell both know.
    return '"' + text.replace('"', '""') + '"' if os.name == "nt" else shlex.quote(text)
