"""Takes the totals out of a draft: on evidence, or because the user says so.

This is the one entry to the search for totals. It runs once the draft's keys are known, and before
its indicators are proposed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.errors import InputError, argument, refusal, suggest
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.totals.entities import Entities
from eigenindex.importing.drafting.totals.evidence import find_totals
from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.pca_ops.arrays import Mask

# A message lists this many rows, and counts the rest.
MOST_NAMED = 20
# A mistyped name is compared with this many names, to keep the error quick.
_MOST_COMPARED = 10_000


@dataclass(frozen=True)
class SuspectedRow:
    """An entity that may be a total, under a name that `--drop` and `--keep` take."""

    name: str
    reason: Message


# Takes the suspects, and gives the names of those to leave out.
Judge = Callable[[list[SuspectedRow]], list[str]]


def doubt_about_rows(names: list[str], reason: Message) -> Message:
    """The sentence that states one doubt about some rows."""
    shown = quoted(names, MOST_NAMED)
    if reason == msg("totals.remainder"):
        return msg("totals.suspected_remainder", names=shown, reason=reason)
    if reason == msg("totals.constant"):
        return msg("totals.suspected_constant", names=shown, reason=reason)
    return msg("totals.suspected", names=shown, reason=reason)


def refuse_to_guess(suspects: list[SuspectedRow]) -> list[str]:
    """The judge for when nobody can be asked.

    Raises:
        InputError: Always. It gives the options that would drop the suspects, and those that
            would keep them.
    """
    doubts = [doubt_about_rows(names, why) for why, names in _names_by_reason(suspects).items()]
    drop = " ".join(f"--drop {argument(suspect.name)}" for suspect in suspects)
    keep = " ".join(f"--keep {argument(suspect.name)}" for suspect in suspects)
    raise InputError(joined(*doubts, msg("totals.settle", n=len(suspects), drop=drop, keep=keep)))


@dataclass(frozen=True, kw_only=True)
class Rulings:
    """The names given to `--drop` and `--keep`, and the `judge` of any other suspect."""

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    judge: Judge = refuse_to_guess


def leave_out_totals(draft: Draft, measures: list[str], rulings: Rulings) -> None:
    """Take the totals out of the draft's rows and its query, and add a note that says why.

    `measures` are the columns whose figures are compared. The rulings overrule the evidence.

    Raises:
        InputError: If a ruling names no row, or a row is to be both dropped and kept.
    """
    entities = Entities.from_table(draft.frame, draft.entity, draft.period, measures)
    reasons = _reasons_to_leave_out(entities, rulings)
    if not reasons:
        return
    totals = [SuspectedRow(entities.names[row], reasons[row]) for row in sorted(reasons)]
    clauses = (
        msg("totals.names_and_why", names=quoted(dict.fromkeys(names), MOST_NAMED), why=reason)
        for reason, names in _names_by_reason(totals).items()
    )
    note = msg("draft.totals", rows=listed(clauses))
    draft.source_notes.append(joined(note, msg("draft.edit_is_held")))
    left_out = pl.Series(entities.mask(list(reasons)))
    _write_conditions(draft, entities, left_out)
    draft.frame = draft.frame.filter(~left_out.gather(entities.entity_of_row))


def _reasons_to_leave_out(entities: Entities, rulings: Rulings) -> dict[int, Message]:
    """The reason for each entity, by position, that is not to be ranked."""
    dropped = _rows_named(entities, rulings.drop, "--drop")
    kept = _rows_named(entities, rulings.keep, "--keep")
    if (dropped & kept).any():
        raise refusal("totals.both", name=entities.unique_name(int((dropped & kept).argmax())))
    findings = find_totals(entities)
    suspects = [
        SuspectedRow(entities.unique_name(row), reason)
        for row, reason in sorted(findings.suspected.items())
        if not (dropped[row] or kept[row])
    ]
    if suspects:
        dropped |= _rows_named(entities, rulings.judge(suspects), "--drop")
    reasons = {row: reason for row, reason in findings.certain.items() if not kept[row]}
    return reasons | dict.fromkeys(np.flatnonzero(dropped).tolist(), msg("totals.as_told"))


def _names_by_reason(rows: list[SuspectedRow]) -> dict[Message, list[str]]:
    names = defaultdict(list)
    for row in rows:
        names[row.reason].append(row.name)
    return names


def _rows_named(entities: Entities, names: Iterable[str], option: str) -> Mask:
    """Mark the entities that an option names, and refuse a name that is no entity's."""
    marked = np.zeros(len(entities), bool)
    for name in names:
        called = entities.called(name)
        if not called.any():
            in_table = entities.names.head(_MOST_COMPARED).unique(maintain_order=True).to_list()
            hint = suggest(name, in_table) or msg("totals.rows_are", names=quoted(in_table))
            raise refusal("totals.no_row", option=option, name=name, hint=hint)
        marked |= called
    return marked


def _write_conditions(draft: Draft, entities: Entities, left_out: pl.Series) -> None:
    """Name the totals by single keys where that spares every other entity, and else by all keys."""
    remaining = left_out
    for key in entities.keys:
        spared = key.filter(~left_out).implode()
        by_this_key = remaining & ~key.is_in(spared)
        if by_this_key.any():
            names = key.filter(by_this_key).unique(maintain_order=True)
            draft.query.leave_out(key.name, names.to_list())
            remaining &= ~by_this_key
    if remaining.any():
        rows = zip(*(key.filter(remaining) for key in entities.keys), strict=True)
        draft.query.leave_out_rows([key.name for key in entities.keys], list(rows))
