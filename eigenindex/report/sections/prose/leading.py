"""Naming the largest of some shares in a sentence, without choosing among those that tie."""

from collections.abc import Iterable

from eigenindex.messages import listed, msg
from eigenindex.report.blocks import percent, shortened

_MOST_NAMED = 3
_WIDEST_NAME = 80
# Shares that agree to so many decimals differ only by rounding.
_DECIMALS = 9


def largest_shares(shares: Iterable[tuple[str, float | None]]) -> str:
    """List up to three names with their shares, each larger than any that is not named.

    The text is empty if more than three tie for the largest share, or if all do.

    >>> print(largest_shares([("a", 0.2), ("b", 0.6), ("c", 0.2)]))
    b (60.0%)
    """
    rounded = [(name, round(share, _DECIMALS)) for name, share in shares if share is not None]
    if not rounded:
        return ""
    rounded.sort(key=lambda pair: -pair[1])
    _, largest_unnamed = rounded[min(_MOST_NAMED, len(rounded) - 1)]
    leaders = [(name, percent(share)) for name, share in rounded if share > largest_unnamed]
    return names_with_figures(leaders)


def names_with_figures(pairs: Iterable[tuple[str, str]]) -> str:
    """List some names, each with a figure in brackets. The text is empty if there are none."""
    return listed(
        msg("phrase.with_figure", name=shortened(name, _WIDEST_NAME), figure=figure)
        for name, figure in pairs
    )
