"""The first stage of drafting: from a table to its keys and the columns that could be indicators.

`propose` lists the steps in their order. Each has a module of its own.
"""

from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from eigenindex.database.columns import match_names
from eigenindex.errors import InputError, refusal
from eigenindex.importing.cells.missing_codes import blanked, numbers_among
from eigenindex.importing.databases import Profile
from eigenindex.importing.drafting import (
    denominators,
    identifying,
    periods,
    repeats,
    source,
    spellings,
)
from eigenindex.importing.drafting.columns import selection
from eigenindex.importing.drafting.columns.coverage import FEWEST_ROWS
from eigenindex.importing.drafting.columns.fitness import margins_of_error, varies
from eigenindex.importing.drafting.columns.settling import ColumnRulings
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.sheet.outline import outline_of
from eigenindex.importing.drafting.sheet.reading import SheetEntry
from eigenindex.importing.drafting.totals.entities import MOST_MEASURES
from eigenindex.importing.drafting.totals.settling import Rulings, leave_out_totals
from eigenindex.importing.layout.annotations import HEADING
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping.dimensions import is_measure
from eigenindex.importing.table import check_missing, check_named, existing_columns
from eigenindex.messages import msg, quoted
from eigenindex.messages.language import Language
from eigenindex.schemas.definition.sections import UNSET


@dataclass(frozen=True)
class DirectedColumn:
    """A column's `name` as the user typed it, and the `direction` given to it."""

    name: str
    direction: str


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """What the user has said.

    Attributes:
        named: The columns given to `--higher`, `--lower` and `--free`.
        options: The reading options that are still to be followed: those that say which column
            is which dimension, and which numbers are gaps.
        language: The language in which new columns are named.
        per: The column that is to divide every indicator.
        sheet: The rows of an indicator sheet.
        rulings: Which rows are totals, and who decides about the others.
        column_rulings: The same for the columns that may be no indicators.
        number_repeats: Whether rows that share a key are to be told apart by a number.
        may_turn_years: Whether `--years-to-rows` could still be added, as it can for a file.
    """

    named: list[DirectedColumn]
    options: ReadingOptions
    language: Language
    per: str | None = None
    sheet: list[SheetEntry] | None = None
    rulings: Rulings = field(default_factory=Rulings)
    column_rulings: ColumnRulings = field(default_factory=ColumnRulings)
    number_repeats: bool = False
    may_turn_years: bool = False


def propose(profile: Profile, wishes: Wishes) -> Draft:
    """Find a table's keys and its possible indicators. `finishing.finish` completes the draft.

    Raises:
        DoubtError: If the table's shape is in doubt. It has the options that would settle that.
        InputError: If the table cannot be ranked, or a wish cannot be followed.
    """
    draft = _empty_draft(profile, wishes)
    stored_columns = draft.frame.columns
    respellings = spellings.unify_spellings(draft)
    options = periods.join_period_columns(draft, wishes.options)
    shape = source.widen_for_draft(draft, options, respellings)
    _blank_column_codes(draft, options)
    _take_named_indicators(draft, wishes)
    if not draft.long:
        identifying.find_keys(draft, options)
        is_settled = draft.period or options.period or draft.indicators
        if wishes.may_turn_years and not is_settled:
            periods.require_no_periods_across(draft.frame)
        period_keys = draft.keys[len(draft.entity) :]
        spellings.unify_places(draft, draft.entity, period_keys, respellings)
    identifying.check_keys(draft)
    spellings.respell_in_query(draft, [*draft.keys, *shape.series, *shape.fixed], respellings)
    _leave_out_totals(draft, wishes.rulings)
    if wishes.number_repeats:
        repeats.number_repeats(draft)
    repeats.require_distinct_rows(draft, options)
    denominators.leave_out_leaps(draft)
    if draft.frame.height < FEWEST_ROWS:
        raise refusal("init.too_few_rows", n=draft.frame.height)
    reserved = [*draft.keys, draft.label or "", HEADING]
    if draft.long:
        # The columns that describe the entities of a long table are not among its series.
        reserved += stored_columns
    selection.propose_indicators(draft, reserved, wishes.column_rulings)
    selection.require_enough_indicators(draft, [*draft.indicators, *draft.proposed])
    return draft


def _empty_draft(profile: Profile, wishes: Wishes) -> Draft:
    """A draft of the table as it is stored, in which every kind of gap is a null."""
    codes = numbers_among(wishes.options.missing_in(""))
    frame = pl.DataFrame([_with_nulls(blanked(column, codes)) for column in profile.frame])
    check_named(wishes.options, frame.columns)
    draft = Draft(profile=profile, frame=frame, language=wishes.language, missing_codes=codes)
    if frame.height < profile.rows:
        draft.source_notes.append(msg("draft.sampled", n=frame.height, rows=profile.rows))
    draft.set_details("label", profile.labels)
    draft.set_details("unit", profile.units)
    return draft


def _with_nulls(column: pl.Series) -> pl.Series:
    """A column with nulls for empty text and for NaN, and with decimals as floats."""
    if column.dtype == pl.String:
        return column.replace("", None)
    if column.dtype.is_float() or column.dtype.is_decimal():
        return column.cast(pl.Float64).fill_nan(None)
    return column


def _blank_column_codes(draft: Draft, options: ReadingOptions) -> None:
    """Follow `--missing COLUMN=VALUE` for a database's columns and a long table's series.

    The name of a long table's column of values stands for all of its series.
    """
    every_series = []
    if draft.long:
        every_series = [draft.long.value]
    names = [*draft.frame.columns, *every_series]
    check_missing(options, names)
    for typed_name, marks in options.missing_by_column.items():
        if not typed_name:
            continue
        (name,) = existing_columns([typed_name], names)
        columns = [column for column in draft.frame if name in (column.name, *every_series)]
        codes = numbers_among(marks)
        if len(codes) < len(marks) or not any(column.dtype.is_numeric() for column in columns):
            raise refusal("init.missing_numbers", name=name)
        for column in columns:
            draft.frame = draft.frame.with_columns(blanked(column, codes))
            draft.column_codes.setdefault(column.name, []).extend(codes)


def _take_named_indicators(draft: Draft, wishes: Wishes) -> None:
    """Take the indicators and denominators that the options and the sheet name."""
    draft.indicators = _directions(draft.frame, wishes.named)
    if wishes.sheet is not None:
        _follow_sheet(draft, wishes.sheet)
    if wishes.per:
        denominators.divide_by(draft, wishes.per)
    denominators.blank_codes_of_denominators(draft)


def _directions(frame: pl.DataFrame, named: list[DirectedColumn]) -> dict[str, str]:
    """The direction of each named column, under its name in the table. All faults are raised."""
    typed_names = [column.name for column in named]
    matches, problems = match_names(
        typed_names, frame.columns, msg("noun.column"), msg("noun.the_table")
    )
    directions: dict[str, str] = {}
    for column in named:
        if column.name not in matches:
            continue
        first = directions.setdefault(matches[column.name], column.direction)
        if first != column.direction:
            problems.append(
                msg(
                    "init.two_directions", name=column.name, first=first, direction=column.direction
                )
            )
    unusable = [name for name in directions if not varies(frame[name])]
    if unusable:
        problems.append(msg("init.unusable", names=quoted(unusable)))
    if problems:
        raise InputError(*problems)
    return directions


def _follow_sheet(draft: Draft, entries: list[SheetEntry]) -> None:
    """The sheet's indicators are the index. An option may still change a direction."""
    outline = outline_of(entries, draft.frame.columns)
    named = [DirectedColumn(entry.code, entry.direction or UNSET) for entry in outline.indicators]
    in_sheet = _directions(draft.frame, named)
    not_in_sheet = [name for name in draft.indicators if name not in in_sheet]
    if outline.pillars and not_in_sheet:
        raise refusal("outline.no_pillar", names=quoted(not_in_sheet))
    draft.outline = outline
    draft.indicators = in_sheet | draft.indicators
    for entry in outline.indicators:
        draft.details.setdefault(entry.code, {}).update(entry.details)


def _leave_out_totals(draft: Draft, rulings: Rulings) -> None:
    """Look for totals, if the rows have names and there are figures to compare."""
    # The query's own row numbers would shift if rows were left out by them.
    if not draft.long and draft.entity[0] not in draft.profile.frame.columns:
        if rulings.drop or rulings.keep:
            raise refusal("totals.no_names")
        return
    ignored = {*draft.keys, *margins_of_error(draft.frame.columns)}
    columns = [column for column in draft.frame if column.name not in ignored]
    # With fewer columns there is no index, and so nothing worth a question.
    varying = list(islice(filter(varies, columns), selection.FEWEST_INDICATORS))
    if len(varying) == selection.FEWEST_INDICATORS:
        measures = [column.name for column in islice(filter(is_measure, columns), MOST_MEASURES)]
        leave_out_totals(draft, measures, rulings)
