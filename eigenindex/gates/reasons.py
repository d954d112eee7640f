"""Why a run is held, and which reasons `--accept` covers."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from eigenindex.errors import HeldError
from eigenindex.messages import msg
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.results.store.attempts import Attempt
from eigenindex.schemas.definition.settings import Settings

_MOST_SHOWN = 12
# A fault that has grown by more than this since it was shown is another fault.
_SLACK = 1.1


@dataclass(frozen=True)
class Reason:
    """A fault that a gate found. `size` grows with it."""

    gate: str
    subject: str  # a column, a group, or nothing
    period: str
    size: float
    text: str
    rising: bool = False  # a change the other way is another fault

    @property
    def identity(self) -> str:
        """What stays the same when the same fault is found again."""
        return json.dumps([self.gate, self.subject, self.period, self.rising], ensure_ascii=False)


def with_labels(reasons: Iterable[Reason], settings: Settings) -> list[Reason]:
    """The reasons, with their texts calling indicators what the tables of results call them."""
    names = IndicatorNames(settings)
    return [replace(reason, text=names.in_message(reason.text)) for reason in reasons]


def texts(reasons: Sequence[Reason]) -> list[str]:
    """The reasons to show. The first of each gate is always among them."""
    firsts = {reason.gate: reason for reason in reversed(reasons)}.values()
    shown = set(list(dict.fromkeys([*firsts, *reasons]))[: max(_MOST_SHOWN, len(firsts))])
    lines = [reason.text for reason in reasons if reason in shown]
    more = len(reasons) - len(shown)
    return [*lines, msg("gate.more", count=more)] if more else lines


class Hold(HeldError):
    """A hold, with what a later `--accept` needs to know of it."""

    def __init__(self, *problems: str, seen: str = "{}") -> None:
        super().__init__(*problems)
        self.seen = seen


def hold_unless_accepted(reasons: Sequence[Reason], accept: bool, last: Attempt | None) -> None:
    """Raise for any reason, but with `accept` only for one that the last attempt did not show."""
    if not reasons:
        return
    problems = texts(reasons)
    if accept and last and last.status in ("held", "checked"):
        shown = json.loads(last.seen)
        unseen = [reason for reason in reasons if not _was_shown(reason, shown)]
        if not unseen:
            return
        problems = texts(list(dict.fromkeys([*unseen, *reasons])))
        problems[0] = msg("gate.not_accepted", reason=problems[0])
    elif accept:
        problems[0] = msg("gate.no_hold_to_accept", reason=problems[0])
    sizes = {reason.identity: reason.size for reason in reasons}
    raise Hold(*problems, seen=json.dumps(sizes, ensure_ascii=False))


def _was_shown(reason: Reason, sizes_shown: dict[str, float]) -> bool:
    if reason.identity not in sizes_shown:
        return False
    return not reason.size > _SLACK * sizes_shown[reason.identity]
