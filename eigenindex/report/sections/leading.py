"""Naming the largest of some shares, without choosing among those that tie."""

from collections.abc import Iterable

from eigenindex.messages import listed, msg
from eigenindex.report.blocks import percent, shortened

_MOST_NAMED = 3
# Shares that agree to so many decimals differ only by rounding.
_DECIMALS = 9


def largest_shares(shares: Iterable[tuple[str, float | None]]) -> str:
    """Up to three names with their shares, each larger than any that is not named.

    It is empty if more than three tie for the largest, or if all do.
    """
    known = [(name, round(share, _DECIMALS)) for name, share in shares if share is not None]
    known.sort(key=lambda pair: -pair[1])
    if not known:
        return ""
    _, first_unnamed = known[min(_MOST_NAMED, len(known) - 1)]
    named = [
        msg("phrase.with_figure", name=shortened(name, 80), figure=percent(share))
        for name, share in known
        if share > first_unnamed
    ]
    if not named:
        return ""
    return listed(named)
