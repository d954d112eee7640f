"""An index's name, within what Prefect allows. Different indices keep different names."""

import re

from eigenindex.results.store.registry import slug

FLOW_NAME = "eigenindex"
# The name of the state in which a gate ends a flow run.
HELD = "Held"


def deployment_name(index: str) -> str:
    """The name itself, in any script, unless it has punctuation that would break a URL."""
    safe = re.sub(r"[^\w -]+", "-", index).strip()
    return index if safe == index else f"{safe.strip('- ')}-{slug(index)}".lstrip("-")


def artifact_key(index: str, part: str) -> str:
    """A key of lower-case ASCII letters, digits and dashes."""
    words = re.findall("[a-z0-9]+", index.lower())
    if "_".join(words) != index:
        words.append(slug(index))
    return "-".join([*words, part])
