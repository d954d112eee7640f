"""Reading ``${NAME}`` in a path or an address from the environment.

A definition can so be kept in git without its passwords, and be used on several machines.
"""

import os
import re

from eigenindex.messages import msg

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
# The start of an address such as s3://. A scheme has two letters or more, since one is a drive.
URL = re.compile(r"[A-Za-z][\w+]+://")


def variables(text: str) -> dict[str, str]:
    """Give the value of each variable in a text, under ``${NAME}`` as it is written there.

    Raises:
        ValueError: If one is unset or empty. An empty one would turn ``${DATA}/x`` into ``/x``.
    """
    values = {}
    for match in VARIABLE.finditer(text):
        name = match[1]
        if not os.environ.get(name):
            raise ValueError(msg("address.unset", name=name))
        values[match[0]] = os.environ[name]
    return values


def expanded(text: str) -> str:
    """Put the value of each variable in its place. See `variables`."""
    values = variables(text)
    return VARIABLE.sub(lambda match: values[match[0]], text)
