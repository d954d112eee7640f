"""Commands that work when they are pasted into the user's shell."""

from eigenindex.errors import argument


def command(*words: object, program: str = "eigenindex") -> str:
    """A command to paste. Unlike `shlex.join`, this leaves names in other scripts bare."""
    texts = map(str, (program, *words))
    return " ".join(t if all(c.isalnum() or c in "_-./" for c in t) else argument(t) for t in texts)
