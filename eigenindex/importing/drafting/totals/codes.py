"""Codes that stand above other codes, as AT1 does above AT11 and AT12."""

import re
from collections import defaultdict

from eigenindex.importing.groups import countries_over_regions

Tree = dict[str, list[str]]  # the codes right under each code


def code_tree(codes: set[str]) -> Tree:
    """The codes that have others under them, if nearly all codes fit one scheme."""
    if _are_running_numbers(codes):
        return {}
    tree = countries_over_regions(codes) | _shorter_numbers(codes)
    for parents in _schemes(codes):
        below = defaultdict(list)
        for code, parent in parents.items():
            if parent in codes:
                below[parent].append(code)
        placed = sum(map(len, below.values()))
        if placed >= 0.9 * len(parents) and 1 < len(below) <= placed / 1.5:
            tree |= below
    return tree


def _are_running_numbers(codes: set[str]) -> bool:
    """Whether the codes only count, like ST1 to ST120, so that ST1 is not above ST10."""
    matches = [re.fullmatch(r"(\D*)([0-9]{1,18})", code) for code in codes]
    counted = [match for match in matches if match]
    if len(counted) < 0.9 * len(codes) or len({match[1] for match in counted}) != 1:
        return False
    numbers = [int(match[2]) for match in counted]
    return max(numbers) - min(numbers) < 1.5 * len(numbers)


def _schemes(codes: set[str]) -> list[dict[str, str]]:
    """Each code's parent, under each way of writing one: with zeros, or a character shorter."""
    if not all(map(str.isdecimal, codes)):
        return [{code: code[:-1] for code in codes if len(code) > 2 and code[:2].isalpha()}]
    return [
        {code: code[:-digits] + "0" * digits for code in codes if code[-digits:].strip("0")}
        for digits in (2, 3, 4)
    ]


def _shorter_numbers(codes: set[str]) -> Tree:
    """01 above 01001 and 01003. Mere numbers, unlike these, have every length up to the longest."""
    numbers = set(filter(str.isdecimal, codes))
    lengths = set(map(len, numbers))
    if not lengths or max(lengths) - min(lengths) < len(lengths):
        return {}
    below = defaultdict(list)
    for code in numbers:
        starts = [code[:length] for length in range(1, len(code)) if code[:length] in numbers]
        if starts:
            below[starts[-1]].append(code)
    if 2 * sum(map(len, below.values())) <= len(numbers):
        return {}
    return dict(below)
