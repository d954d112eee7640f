"""Where the facts of a notice name indicators, so that their labels can be shown instead.

A stored notice keeps the columns' names in its facts, for SQL. Its fact `labels` pairs some of
those names with what a reader is to see.
"""

from typing import Any

# For each kind of notice, the facts that name indicators. Such a fact is a name or a list of names,
# or else a list of cases that have names at the given positions.
NAMING: dict[str, dict[str, tuple[int, ...]]] = {
    "against_the_index": {"cases": (0,)},
    "beyond_scale": {"indicators": ()},
    "drift": {"cases": (0,)},
    "filled": {"indicators": (0,)},
    "free_directions": {"weights": (0,)},
    "left_out_constant": {"indicators": ()},
    "low_coverage": {"cases": (0,)},
    "near_duplicates": {"pairs": (0, 1)},
    "nearer_another_pillar": {"cases": (0,)},
    "obstacle": {"name": ()},
    "singular": {"indicators": ()},
    "skew": {"cases": (0,)},
    "suspect_cells": {"cells": (1,)},
    "target_is_worst": {"indicators": ()},
    "tiny_weights": {"indicators": ()},
    "treated": {"capped": (), "logged": ()},
    "uniqueness_at_bound": {"indicators": ()},
    "zero_scores": {"indicators": ()},
}


def indicators_in(kind: str, facts: dict[str, Any]) -> list[str]:
    """The indicators that a notice names, maybe some of them twice."""
    names = []
    for key, positions in NAMING.get(kind, {}).items():
        fact = facts[key]
        if isinstance(fact, str):
            names.append(fact)
        elif positions:
            for case in fact:
                names += [case[position] for position in positions]
        else:
            names += fact
    # A case without a name is of the whole index.
    return [name for name in names if name is not None]


def labelled_facts(kind: str, facts: dict[str, Any]) -> dict[str, Any]:
    """A notice's facts with its `labels` in place of the names, and without that fact itself."""
    shown = dict(facts)
    labels = dict(shown.pop("labels"))
    for key, positions in NAMING[kind].items():
        fact = facts[key]
        if isinstance(fact, str):
            shown[key] = labels.get(fact, fact)
        elif positions:
            shown[key] = [_labelled_case(case, positions, labels) for case in fact]
        else:
            shown[key] = [labels.get(name, name) for name in fact]
    return shown


def _labelled_case(case: Any, positions: tuple[int, ...], labels: dict[str, str]) -> list[Any]:
    parts = list(case)
    for position in positions:
        parts[position] = labels.get(parts[position], parts[position])
    return parts
