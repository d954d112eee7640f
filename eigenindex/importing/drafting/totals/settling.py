"""Leaving totals out of a draft: on evidence, or because the user says so."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenindex.errors import InputError, argument, refusal, suggest
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.totals.entities import Entities
from eigenindex.importing.drafting.totals.evidence import find_totals
from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.pca_ops.arrays import Mask

_MOST_NAMED = 20


@dataclass(frozen=True)
class SuspectedRow:
    """An entity that may be a total, under a name that `--drop` and `--keep` take."""

    name: str
    reason: Message


# Gives the names of the suspects to leave out.
Judge = Callable[[list[SuspectedRow]], list[str]]


def refuse_to_guess(suspects: list[SuspectedRow]) -> list[str]:
    """The judge where nobody can be asked. It stops, and names both options."""
    names_by_reason = defaultdict(list)
    for suspect in suspects:
        names_by_reason[suspect.reason].append(suspect.name)
    doubts = [
        msg("totals.suspected", names=quoted(names, _MOST_NAMED), reason=reason)
        for reason, names in names_by_reason.items()
    ]
    drop = " ".join(f"--drop {argument(suspect.name)}" for suspect in suspects)
    keep = " ".join(f"--keep {argument(suspect.name)}" for suspect in suspects)
    raise InputError(joined(*doubts, msg("totals.settle", n=len(suspects), drop=drop, keep=keep)))


@dataclass(frozen=True, kw_only=True)
class Rulings:
    """The names given to `--drop` and `--keep`, and who decides about any other suspect."""

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    judge: Judge = refuse_to_guess


def leave_out_totals(draft: Draft, measures: list[str], rulings: Rulings) -> None:
    """Take the totals out of the draft's rows and its query, and say why.

    The search does not depend on the rulings, so that answering it raises no new question.
    """
    entities = Entities.of(draft.frame, draft.entity, draft.period, measures)
    dropped = _named(entities, rulings.drop, "--drop")
    kept = _named(entities, rulings.keep, "--keep")
    if (dropped & kept).any():
        raise refusal("totals.both", name=entities.name_of(int((dropped & kept).argmax())))
    findings = find_totals(entities)
    suspects = [
        SuspectedRow(entities.name_of(row), reason)
        for row, reason in sorted(findings.suspected.items())
        if not (dropped[row] or kept[row])
    ]
    if suspects:
        dropped |= _named(entities, tuple(rulings.judge(suspects)), "--drop")
    reasons = {row: reason for row, reason in findings.certain.items() if not kept[row]}
    reasons |= dict.fromkeys(np.flatnonzero(dropped).tolist(), msg("totals.as_told"))
    if not reasons:
        return
    names_by_reason = defaultdict(list)
    for row, reason in sorted(reasons.items()):
        names_by_reason[reason].append(entities.names[row])
    clauses = (
        msg("totals.names_and_why", names=quoted(dict.fromkeys(names), _MOST_NAMED), why=reason)
        for reason, names in names_by_reason.items()
    )
    draft.source_notes.append(msg("draft.totals", rows=listed(clauses)))
    left_out = pl.Series(np.isin(np.arange(len(entities)), list(reasons)))
    _write_condition(draft, entities, left_out)
    draft.frame = draft.frame.filter(~left_out.gather(entities.of_row))


def _named(entities: Entities, names: tuple[str, ...], option: str) -> Mask:
    marked = np.zeros(len(entities), bool)
    for name in names:
        called = entities.called(name)
        if not called.any():
            known = entities.names.head(10_000).unique(maintain_order=True).to_list()
            hint = suggest(name, known) or msg("totals.rows_are", names=quoted(known))
            raise refusal("totals.no_row", option=option, name=name, hint=hint)
        marked |= called
    return marked


def _write_condition(draft: Draft, entities: Entities, left_out: pl.Series) -> None:
    """Name the totals by single keys where that spares every other entity, and else by all keys."""
    unnamed = left_out
    for key in entities.keys:
        spared = key.filter(~left_out).implode()
        named = unnamed & ~key.is_in(spared)
        if named.any():
            draft.query.leave_out(key.name, key.filter(named).unique(maintain_order=True).to_list())
            unnamed &= ~named
    if unnamed.any():
        rows = zip(*(key.filter(unnamed) for key in entities.keys), strict=True)
        draft.query.leave_out_rows([key.name for key in entities.keys], list(rows))
