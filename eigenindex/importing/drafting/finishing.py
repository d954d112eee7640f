"""The second stage of drafting: completes a draft once the user has chosen its indicators.

What is done here depends on that choice. Only the chosen columns' gaps, missing codes and repeated
values can stop a run, so only those are looked at.
"""

import re
from collections.abc import Sequence

from eigenindex.database import sql
from eigenindex.importing.cells.missing_codes import suspects_in
from eigenindex.importing.drafting.columns.selection import require_enough_indicators, settle_gaps
from eigenindex.importing.drafting.columns.settling import options_for
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.repeats import require_distinct_cells
from eigenindex.importing.vocabulary import is_year
from eigenindex.messages import msg, quoted
from eigenindex.pca_ops.statistics.missing_codes import code_as_typed
from eigenindex.schemas.definition.sections import UNSET
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.tables.reserved import clashing_keys

# An import calls a column without a heading something like this.
_STAND_IN = re.compile(r"column_\d+")


def finish(draft: Draft, chosen: dict[str, str], real_numbers: Sequence[float]) -> None:
    """Make the `chosen` columns indicators, and note what a run would stumble over.

    Args:
        draft: What `proposing.propose` gave.
        chosen: A direction, or `unset`, for each column that is to be an indicator. The columns
            that the user has named already are indicators too, and keep any direction they have.
        real_numbers: Numbers that only look like codes for a missing value.

    Raises:
        InputError: If the indicators are too few, or have too many gaps or repeated values.
    """
    _take_indicators(draft, chosen)
    require_enough_indicators(draft, list(draft.indicators))
    require_distinct_cells(draft, [*draft.indicators, *draft.denominators])
    settle_gaps(draft)
    _note_yes_or_no(draft)
    for name in draft.indicators:
        _note_missing_codes(draft, name, real_numbers)
    if sum(map(is_year, draft.indicators)) > 1:
        draft.key_notes.append(msg("draft.years_of_one_series"))
    undivided = [name for name in draft.indicators if name in draft.undivided]
    if undivided:
        draft.key_notes.append(msg("draft.undivided_rates", names=quoted(undivided)))
    _rename_clashing_keys(draft)
    _name_unheaded_keys(draft)


def _take_indicators(draft: Draft, chosen: dict[str, str]) -> None:
    """Put the indicators in the order of the sheet if there is one, and else of the table."""
    declared = {name: way for name, way in draft.indicators.items() if way != UNSET}
    # A direction that the user has declared wins over a chosen one, and that over `unset`.
    directions = draft.indicators | chosen | declared
    order = draft.frame.columns
    if draft.outline:
        order = [*(entry.code for entry in draft.outline.indicators), *order]
    draft.indicators = {name: directions[name] for name in order if name in directions}
    unchosen = [name for name in draft.proposed if name not in directions]
    draft.left_out |= dict.fromkeys(unchosen, msg("unfit.not_chosen"))


def _note_yes_or_no(draft: Draft) -> None:
    """Name the indicators that may only mark a group, and say how to leave them out."""
    names = [name for name in draft.yes_or_no if name in draft.indicators]
    if names:
        options = options_for("drop", names)
        draft.key_notes.append(msg("draft.yes_or_no", names=quoted(names), options=options))


def _note_missing_codes(draft: Draft, name: str, real_numbers: Sequence[float]) -> None:
    """Vouch for the real numbers of an indicator that look like codes, and warn of the others."""
    # The advice lists the codes that the column has already, and each suspect so far.
    codes = draft.codes_of(name)
    for suspect in suspects_in(draft.frame[name]):
        code = code_as_typed(suspect.code)
        if code in map(code_as_typed, real_numbers):
            draft.real_codes.setdefault(name, []).append(suspect)
        else:
            codes.append(suspect.code)
            advised = ", ".join(map(code_as_typed, codes))
            draft.gap_notes.append(msg("draft.suspect_code", code=code, name=name, codes=advised))


def _rename_clashing_keys(draft: Draft) -> None:
    """The results hold the keys beside columns such as `score`, so their names must differ."""
    keys = Settings.model_construct(entity=tuple(draft.entity), period=draft.period, indicators={})
    for old in clashing_keys(keys):
        new = f"{old}_name"
        _rename_key(draft, old, new)
        draft.source_notes.append(msg("draft.renamed", old=old, new=new))


def _name_unheaded_keys(draft: Draft) -> None:
    """Give a key without a heading a name, since a report would show its stand-in."""
    if _STAND_IN.fullmatch(draft.entity[0]):
        _rename_key(draft, draft.entity[0], draft.free_name(msg("made.name")))
    if draft.period and _STAND_IN.fullmatch(draft.period):
        name = msg("made.period")
        if all(is_year(str(label)) for label in draft.frame[draft.period].unique()):
            name = msg("made.year")
        _rename_key(draft, draft.period, draft.free_name(name))


def _rename_key(draft: Draft, old: str, new: str) -> None:
    draft.query.renames.append(f"{sql.name(old)} AS {sql.name(new)}")
    if draft.period == old:
        draft.period = new
    if old in draft.entity:
        draft.entity[draft.entity.index(old)] = new
