"""The names under which Prefect knows our flow, an index's deployment and its artifacts.

An index may have any name, and Prefect allows only some characters. Where a name has to change, it
gains a short hash of the original, so that different indices keep different names.
"""

import re

from eigenindex.results.store.registry import slug

FLOW_NAME = "eigenindex"
# The name of the state in which a gate ends a flow run.
HELD = "Held"


def deployment_name(index_name: str) -> str:
    """The index's own name, in any script, unless it has punctuation that would break a URL.

    >>> deployment_name("地区 2024")
    '地区 2024'
    >>> deployment_name("R&D")
    'R-D-...'
    """
    safe_name = re.sub(r"[^\w -]+", "-", index_name).strip()
    if safe_name == index_name:
        return index_name
    return f"{safe_name.strip('- ')}-{slug(index_name)}".lstrip("-")


def artifact_key(index_name: str, part: str) -> str:
    """The key of one of an index's artifacts, in lower-case ASCII letters, digits and dashes.

    >>> artifact_key("us_states", "ranking")
    'us-states-ranking'
    """
    words = re.findall("[a-z0-9]+", index_name.lower())
    if "_".join(words) != index_name:
        words.append(slug(index_name))
    return "-".join([*words, part])
