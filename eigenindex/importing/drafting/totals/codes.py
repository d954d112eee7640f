"""Codes that stand above other codes, as AT1 does above AT11 and AT12.

Statistical offices list regions and their districts in one column, and only the codes tell them
apart. This module finds the hierarchy. `evidence` then holds it against the figures.
"""

import re
from collections import defaultdict

from eigenindex.importing.groups import countries_over_regions

# The codes right under each code.
CodeTree = dict[str, list[str]]

# A scheme must fit this share of the codes. The rest may be totals or special areas.
_SHARE_IN_SCHEME = 0.9
# Parents have at least this many children on average. With fewer, the likeness is chance.
_FEWEST_CHILDREN = 1.5
# Running numbers span at most this many times their count, which allows for dropped rows.
_WIDEST_SPAN = 1.5


def code_tree(codes: set[str]) -> CodeTree:
    """Find the codes that have others under them, if nearly all codes fit one scheme.

    >>> tree = code_tree({"1100", "1101", "1102", "1200", "1201", "1202"})
    >>> sorted(tree["1100"])
    ['1101', '1102']
    """
    if _are_running_numbers(codes):
        return {}
    tree = countries_over_regions(codes) | _tree_of_shorter_numbers(codes)
    for parent_of in _parents_by_scheme(codes):
        children = defaultdict(list)
        for code, parent in parent_of.items():
            if parent in codes:
                children[parent].append(code)
        placed = sum(map(len, children.values()))
        fits = placed >= _SHARE_IN_SCHEME * len(parent_of)
        if fits and 1 < len(children) <= placed / _FEWEST_CHILDREN:
            tree |= children
    return tree


def _are_running_numbers(codes: set[str]) -> bool:
    """Whether the codes only count, like ST1 to ST120, so that ST1 is not above ST10.

    Several series may count side by side, each with its own letters.
    """
    numbers_by_prefix = defaultdict(list)
    for code in codes:
        match = re.fullmatch(r"(\D*)([0-9]{1,18})", code)
        if match:
            numbers_by_prefix[match[1]].append(int(match[2]))
    counting = sum(
        len(numbers)
        for numbers in numbers_by_prefix.values()
        if max(numbers) - min(numbers) < _WIDEST_SPAN * len(numbers)
    )
    return counting >= _SHARE_IN_SCHEME * len(codes)


def _parents_by_scheme(codes: set[str]) -> list[dict[str, str]]:
    """Each code's parent, under each way of writing one: a character shorter, or with zeros."""
    if not all(map(str.isdecimal, codes)):
        return [{code: code[:-1] for code in codes if len(code) > 2 and code[:2].isalpha()}]
    return [_parents_with_zeros(codes, digits) for digits in (2, 3, 4)]


def _parents_with_zeros(codes: set[str], digits: int) -> dict[str, str]:
    """3200 as the parent of 3201, if the last two `digits` number the parts."""
    return {code: code[:-digits] + "0" * digits for code in codes if code[-digits:].strip("0")}


def _tree_of_shorter_numbers(codes: set[str]) -> CodeTree:
    """01 above 01001 and 01003. Mere numbers, unlike these, have every length up to the longest."""
    numbers = set(filter(str.isdecimal, codes))
    lengths = set(map(len, numbers))
    if not lengths or max(lengths) - min(lengths) < len(lengths):
        return {}
    children = defaultdict(list)
    for code in numbers:
        ancestors = [code[:length] for length in range(1, len(code)) if code[:length] in numbers]
        if ancestors:
            children[ancestors[-1]].append(code)
    if 2 * sum(map(len, children.values())) <= len(numbers):
        return {}
    return dict(children)
