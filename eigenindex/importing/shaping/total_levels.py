"""Find the level of a dimension that stands for all its others, such as `Total` beside the sexes.

A long table is read at that level, unless the user chooses another (see `breakdowns`).
"""

import re

from eigenindex.importing.vocabulary import code_and_label, is_total

# The codes and labels that statistical offices give a total, beyond the plain words for one.
_TOTAL = re.compile(
    r"tot|_t|_z|\w+_t|btsx|not applicable|both( ?sex(es)?)?|all(area|age)|ambos sexos|総数|总数",
    re.I,
)
# `All ages` is a total, unless there is an `All others` too.
_LIKELY_TOTAL = re.compile(r"(?:total|all|tod[ao]s|tous|toutes)\b.*|.*[合总総][计計]", re.I)
# An age group without an upper end: Y_GE15, 15+, 15 years and over.
_OPEN_ENDED = re.compile(
    r"Y_GE\d+|(?:aged? )?\d+(?: years?)? ?(?:\+|(?:and|or) (?:over|older|above))|\d+岁及?以上", re.I
)
# T is a total beside M and F. In a longer list it is one more letter.
_MOST_LEVELS_WITH_T = 4
# This bounds the cost on a column of names.
_LEVELS_JUDGED = 1000


def total_levels(levels: list[str]) -> list[str]:
    """Pick the levels that stand for all others. There may be none.

    >>> total_levels(["M", "F", "T"]), total_levels(["15-24", "25+", "15+"])
    (['T'], ['15+'])
    """
    labels = {level: code_and_label(level).label for level in levels[:_LEVELS_JUDGED]}
    sure = [level for level, label in labels.items() if is_total(label) or _TOTAL.fullmatch(label)]
    if sure:
        return sure
    likely = [level for level, label in labels.items() if _LIKELY_TOTAL.fullmatch(label)]
    if "T" in labels and len(labels) <= _MOST_LEVELS_WITH_T:
        likely.append("T")
    if len(likely) == 1:
        return likely
    return _covering_age_groups(labels)


def _covering_age_groups(labels: dict[str, str]) -> list[str]:
    """Find a level like `15 years and over`, if every other level starts at 15 or later."""
    starts = {}
    for level, label in labels.items():
        first_number = re.search(r"\d+", label)
        if not first_number:
            return []
        starts[level] = int(first_number[0])
    if len(starts) < 2:
        return []
    youngest = min(starts.values())
    return [
        level
        for level, label in labels.items()
        if starts[level] == youngest and _OPEN_ENDED.fullmatch(label)
    ]
