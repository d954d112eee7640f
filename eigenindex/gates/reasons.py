"""The reasons for which a run is held, and which of them `--accept` covers.

Every gate reports a fault as a `Reason`. Once all have looked, `hold_unless_accepted` decides.
`--accept` covers only what a hold or a check has already shown, so that nobody accepts a fault
that they have not seen.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from eigenindex.errors import HeldError
from eigenindex.messages import joined, msg
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.results.store.attempts import Attempt
from eigenindex.schemas.definition.settings import Settings

# About this many reasons fit on a screen. The rest are counted.
_MOST_SHOWN = 12
# A fault that has grown by more than this factor since it was shown needs to be accepted anew.
_TOLERATED_GROWTH = 1.1


@dataclass(frozen=True, kw_only=True)
class Reason:
    """A fault that a gate found.

    Attributes:
        gate: The gate's key under `gates` in a definition.
        subject: The column or the group at fault, if it is a single one.
        period: The period at fault, if it is a single one.
        size: How bad the fault is, in a unit of the gate's own. It is 1 for one without degrees.
        text: The message for the user. It is stored, and names no row.
        details: The rows to look at, and their values. A hold shows them, and does not store them.
        rising: Whether a mean or a spread went up. A change the other way is another fault.
    """

    gate: str
    subject: str = ""
    period: str = ""
    size: float = 1.0
    text: str
    details: str = ""
    rising: bool = False

    @property
    def identity(self) -> str:
        """What stays the same when a later attempt finds the same fault. It is stored."""
        return json.dumps([self.gate, self.subject, self.period, self.rising], ensure_ascii=False)


class Hold(HeldError):
    """A hold, with what a later `--accept` needs to know of it.

    Attributes:
        seen: A JSON object with the size of each reason, by its identity.
        stored: The reasons as `_attempts` has them, without their details.
    """

    def __init__(self, *problems: str, seen: str = "{}", stored: str = "") -> None:
        super().__init__(*problems)
        self.seen = seen
        self.stored = stored


def labelled_reasons(reasons: Iterable[Reason], settings: Settings) -> list[Reason]:
    """Give the reasons with texts that call the indicators what the tables of results call them."""
    names = IndicatorNames(settings)
    return [replace(reason, text=names.in_message(reason.text)) for reason in reasons]


def with_details(reasons: Iterable[Reason]) -> list[Reason]:
    """Give the reasons with texts that go on to name rows and values."""
    return [
        replace(reason, text=joined(reason.text, reason.details)) if reason.details else reason
        for reason in reasons
    ]


def reason_texts(reasons: Sequence[Reason]) -> list[str]:
    """List the texts to show, in the reasons' order, with a last line that counts any left out.

    The first reason of each gate is always shown, so that no kind of fault is accepted unseen.
    """
    first_by_gate: dict[str, Reason] = {}
    for reason in reasons:
        first_by_gate.setdefault(reason.gate, reason)
    shown = set(first_by_gate.values())
    for reason in reasons:
        if len(shown) < _MOST_SHOWN:
            shown.add(reason)
    lines = [reason.text for reason in reasons if reason in shown]
    left_out = len(reasons) - len(shown)
    if left_out:
        lines.append(msg("gate.more", count=left_out))
    return lines


def hold_unless_accepted(reasons: Sequence[Reason], accept: bool, last: Attempt | None) -> None:
    """Hold the run if there is any reason that has not been accepted.

    Args:
        reasons: All that the gates found.
        accept: Whether the run was started with `--accept`.
        last: The attempt before this one, if there was any.

    Raises:
        Hold: If there is any reason, or with `accept` one that the last attempt did not show.
    """
    if not reasons:
        return
    preface = None
    if accept and last and last.status in ("held", "checked"):
        sizes_shown = json.loads(last.seen)
        unseen = [reason for reason in reasons if not _was_shown(reason, sizes_shown)]
        if not unseen:
            return
        reasons = list(dict.fromkeys([*unseen, *reasons]))
        preface = msg("gate.not_accepted", reason=reasons[0].text)
    elif accept:
        preface = msg("gate.no_hold_to_accept", reason=reasons[0].text)
    if preface:
        reasons = [replace(reasons[0], text=preface), *reasons[1:]]
    sizes = {reason.identity: reason.size for reason in reasons}
    raise Hold(
        *reason_texts(with_details(reasons)),
        seen=json.dumps(sizes, ensure_ascii=False),
        stored="\n".join(reason_texts(reasons)),
    )


def _was_shown(reason: Reason, sizes_shown: dict[str, float]) -> bool:
    """Whether the same fault was shown, and has not grown much since."""
    if reason.identity not in sizes_shown:
        return False
    has_grown = reason.size > _TOLERATED_GROWTH * sizes_shown[reason.identity]
    return not has_grown
