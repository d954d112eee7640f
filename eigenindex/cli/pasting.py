"""Commands that work when they are pasted into the user's shell."""

import shlex


def command(*words: object) -> str:
    """A command to paste. Unlike `shlex.join`, this leaves names in other scripts bare."""
    texts = map(str, ("eigenindex", *words))
    return " ".join(
        t if all(c.isalnum() or c in "_-./" for c in t) else shlex.quote(t) for t in texts
    )
