"""``${NAME}`` in a path or an address, which is read from the environment."""

import os
import re

from eigenindex.messages import msg

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
# One letter is a drive.
URL = re.compile(r"[A-Za-z][\w+]+://")


def variables(text: str) -> dict[str, str]:
    """The value of each ``${NAME}`` in a text. Raises `ValueError` for one that has none."""
    for name in VARIABLE.findall(text):
        # An empty one would turn ${DATA}/x into /x.
        if not os.environ.get(name):
            raise ValueError(msg("address.unset", name=name))
    return {found[0]: os.environ[found[1]] for found in VARIABLE.finditer(text)}


def expanded(text: str) -> str:
    """A text with the value of each ``${NAME}`` in its place."""
    values = variables(text)
    return VARIABLE.sub(lambda found: values[found[0]], text)
