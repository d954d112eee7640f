"""From a table to a proposed definition."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from eigenindex.database import sql
from eigenindex.database.columns import match_names
from eigenindex.errors import InputError, refusal
from eigenindex.importing.cells.missing_codes import blanked, numbers_among, suspects_in
from eigenindex.importing.databases import Profile
from eigenindex.importing.drafting import source
from eigenindex.importing.drafting.columns.fitness import margins_of_error, varies
from eigenindex.importing.drafting.columns.selection import propose_indicators, settle_gaps
from eigenindex.importing.drafting.denominators import (
    blank_codes_of_denominators,
    divide_by,
    leave_out_leaps,
)
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.keys import (
    codes_for,
    names_for,
    periods_among,
    propose_keys,
    repeated_keys,
)
from eigenindex.importing.drafting.mixtures import require_like_rows
from eigenindex.importing.drafting.sheet import Entry, outline_of
from eigenindex.importing.drafting.totals.entities import MOST_MEASURES
from eigenindex.importing.drafting.totals.settling import Rulings, leave_out_totals
from eigenindex.importing.layout.annotations import HEADING
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping.dimensions import is_measure
from eigenindex.importing.shaping.roles import distinct, is_code, is_period
from eigenindex.importing.table import among, check_missing, check_named
from eigenindex.importing.vocabulary import is_period_name, is_year
from eigenindex.messages import joined, listed, msg, quoted
from eigenindex.messages.language import Language
from eigenindex.pca_ops.statistics.missing_codes import written
from eigenindex.schemas.definition.sections import UNSET
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.tables.reserved import clashing_keys


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """What the user has said.

    `named` are columns with a direction, and `per` divides every indicator. Of the `options`,
    those matter that say which column is which dimension, and which numbers are still to be gaps.
    """

    named: list[tuple[str, str]]
    options: ReadingOptions
    language: Language
    per: str | None = None
    sheet: list[Entry] | None = None
    rulings: Rulings = field(default_factory=Rulings)


def propose(profile: Profile, wishes: Wishes) -> Draft:
    """Find the keys and the possible indicators, or say why the table cannot be ranked.

    Raises `DoubtError` where the table's shape is in doubt.
    """
    codes = numbers_among(wishes.options.missing_in(""))
    frame = pl.DataFrame([_with_nulls(blanked(column, codes)) for column in profile.frame])
    check_named(wishes.options, frame.columns)
    draft = Draft(profile, frame, codes, wishes.language)
    if frame.height < profile.rows:
        draft.source_notes.append(msg("draft.sampled", n=frame.height, rows=profile.rows))
    draft.describe("label", profile.labels)
    draft.describe("unit", profile.units)
    spellings = source.unify_spellings(draft)
    shape = source.widen(draft, wishes.options, spellings)
    _blank_column_codes(draft, wishes.options)
    draft.indicators = named_directions(draft.frame, wishes.named)
    if wishes.sheet is not None:
        _follow_sheet(draft, wishes.sheet)
    if wishes.per:
        divide_by(draft, wishes.per)
    blank_codes_of_denominators(draft)
    if not draft.long:
        _find_keys(draft, among(wishes.options.entity, draft.frame.columns))
        source.unify_places(draft, draft.entity, draft.keys[len(draft.entity) :], spellings)
    _check_keys(draft)
    for name in dict.fromkeys([*draft.keys, *shape.series, *shape.fixed]):
        if name in spellings:
            source.respell(draft, name, spellings[name])
    _drop_totals(draft, wishes.rulings)
    leave_out_leaps(draft)
    if draft.frame.height < 3:
        raise refusal("init.too_few_rows", n=draft.frame.height)
    # The columns that describe the entities of a long table are not among its series.
    beside = [name for name in frame.columns if draft.long and name not in draft.indicators]
    propose_indicators(draft, [*draft.keys, draft.label or "", HEADING, *beside])
    _check_enough(draft, [*draft.indicators, *draft.proposed])
    return draft


def settle(draft: Draft, chosen: dict[str, str], real: Sequence[float]) -> None:
    """Finish a draft with the `chosen` directions. `real` are numbers that only look like codes."""
    chosen = chosen | {
        name: way for name, way in draft.indicators.items() if way != UNSET or name not in chosen
    }
    order = [one.code for one in draft.outline.indicators] if draft.outline else []
    draft.indicators = {n: chosen[n] for n in (*order, *draft.frame.columns) if n in chosen}
    unchosen = [name for name in draft.proposed if name not in chosen]
    draft.left_out |= dict.fromkeys(unchosen, msg("unfit.not_chosen"))
    _check_enough(draft, list(draft.indicators))
    source.note_repeats(draft)
    settle_gaps(draft)
    for name in draft.indicators:
        _note_codes(draft, name, real)
    if sum(map(is_year, draft.indicators)) > 1:
        draft.key_notes.append(msg("draft.years_of_one_series"))
    if rates := [name for name in draft.indicators if name in draft.undivided]:
        draft.key_notes.append(msg("draft.undivided_rates", names=quoted(rates)))
    # The results hold the keys beside columns such as `score`, so their names must differ.
    keys = Settings.model_construct(entity=tuple(draft.entity), period=draft.period, indicators={})
    for old in clashing_keys(keys):
        _rename_key(draft, old, f"{old}_name")
        draft.source_notes.append(msg("draft.renamed", old=old, new=f"{old}_name"))
    # A report would show the stand-in for a blank heading as the key's name.
    if re.fullmatch(r"column_\d+", draft.entity[0]):
        _rename_key(draft, draft.entity[0], draft.free_name(msg("made.name")))
    if draft.period and re.fullmatch(r"column_\d+", draft.period):
        years = all(is_year(str(when)) for when in draft.frame[draft.period].unique())
        name = draft.free_name(msg("made.year") if years else msg("made.period"))
        _rename_key(draft, draft.period, name)


def _rename_key(draft: Draft, old: str, new: str) -> None:
    draft.query.renames.append(f"{sql.name(old)} AS {sql.name(new)}")
    draft.entity = [new if name == old else name for name in draft.entity]
    if draft.period == old:
        draft.period = new


def _blank_column_codes(draft: Draft, options: ReadingOptions) -> None:
    """Follow `--missing COLUMN=VALUE` for a database's columns and a long table's series."""
    values = [draft.long[1]] if draft.long else []
    check_missing(options, [*draft.frame.columns, *values])
    for wanted, marks in options.missing_by_column.items():
        if not wanted:
            continue
        (name,) = among([wanted], [*draft.frame.columns, *values])
        columns = [column for column in draft.frame if name in (column.name, *values)]
        codes = numbers_among(marks)
        if len(codes) < len(marks) or not any(column.dtype.is_numeric() for column in columns):
            raise refusal("init.missing_numbers", name=name)
        for column in columns:
            draft.frame = draft.frame.with_columns(blanked(column, codes))
            draft.column_codes.setdefault(column.name, []).extend(codes)


def _note_codes(draft: Draft, name: str, real: Sequence[float]) -> None:
    """Vouch for the `real` numbers of an indicator that look like codes, and warn of the others."""
    codes = [*draft.missing_codes, *draft.column_codes.get(name, [])]
    for suspect in suspects_in(draft.frame[name]):
        code = written(suspect.code)
        if code in map(written, real):
            draft.real.setdefault(name, []).append(suspect)
        else:
            codes.append(suspect.code)
            every = ", ".join(map(written, codes))
            draft.gap_notes.append(msg("draft.suspect_code", code=code, name=name, codes=every))


def _with_nulls(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.replace("", None)
    if column.dtype.is_float() or column.dtype.is_decimal():
        return column.cast(pl.Float64).fill_nan(None)
    return column


def _check_enough(draft: Draft, names: list[str]) -> None:
    if len(names) < 2:
        reasons = draft.left_out.items()
        unused = listed(msg("init.name_and_why", name=name, why=why) for name, why in reasons)
        problem = joined(
            msg("init.too_few_indicators", names=quoted(names) or msg("phrase.none")),
            unused and msg("init.left_out", columns=unused),
            msg("init.choose_more"),
        )
        raise InputError(problem)


def _follow_sheet(draft: Draft, entries: list[Entry]) -> None:
    """The sheet's indicators are the index. An option may still change a direction."""
    outline = draft.outline = outline_of(entries, draft.frame.columns)
    named = [(one.code, one.direction or UNSET) for one in outline.indicators]
    listed_there = named_directions(draft.frame, named)
    if outline.pillars and (
        more := [name for name in draft.indicators if name not in listed_there]
    ):
        raise refusal("outline.no_pillar", names=quoted(more))
    draft.indicators = listed_there | draft.indicators
    for one in outline.indicators:
        label = one.label if one.label != one.code else ""
        keys: dict[str, str | float] = {"label": label, "unit": one.unit, "per": one.per}
        keys["weight"] = one.weight if one.weight and one.weight != 1 else ""
        draft.details.setdefault(one.code, {}).update({k: v for k, v in keys.items() if v})


def _find_keys(draft: Draft, entity: list[str]) -> None:
    frame, used = draft.frame, {*draft.indicators, *draft.denominators}
    others = [one for one in frame if one.name not in used and one.name not in entity]
    if entity:
        repeats = distinct(frame, entity) < frame.height
        periods = (name for name in periods_among(others) if repeats or is_period_name(name))
        draft.entity, draft.period = entity, next(periods, None)
    elif others:
        keys = propose_keys(pl.DataFrame(others))
        draft.entity = keys.entity
        draft.period = keys.period
        # Where a sheet gives the indicators a code and a name, so do the entities.
        if draft.outline and len(draft.entity) == 1 and not is_code(frame[draft.entity[0]]):
            draft.entity = [codes_for(frame, draft.entity[0]) or draft.entity[0]]
    if not entity:
        require_like_rows(frame, draft.entity, draft.period)
    if not draft.entity:
        row = draft.free_name(msg("made.row"))
        draft.entity, draft.frame = [row], frame.with_row_index(row, 1)
        draft.query.added.append(f"row_number() OVER () AS {sql.name(row)}")
        draft.key_notes.append(msg("draft.numbered"))


def _check_keys(draft: Draft) -> None:
    for name in draft.keys:
        if (key := draft.frame[name]).has_nulls():
            given = "<> ''" if key.dtype == pl.String else "IS NOT NULL"
            draft.query.conditions.append(f"{sql.name(name)} {given}")
            unnamed = msg("count.rows", n=key.null_count())
            draft.source_notes.append(msg("draft.unnamed", rows=unnamed, name=name))
            draft.frame = draft.frame.filter(key.is_not_null())
    draft.repeated_rows = repeated_keys(draft.frame, draft.keys)
    key = draft.frame[draft.entity[0]]
    if len(draft.entity) == 1 and (is_code(key) or key.dtype.is_integer()) and not is_period(key):
        draft.label = names_for(draft.frame, draft.entity[0])


def _drop_totals(draft: Draft, rulings: Rulings) -> None:
    # The query's own row numbers would shift if rows were left out by them.
    if not draft.long and draft.entity[0] not in draft.profile.frame.columns:
        if rulings.drop or rulings.keep:
            raise refusal("totals.no_names")
        return
    unfit_names = {*draft.keys, *margins_of_error(draft.frame.columns)}
    candidates = [column for column in draft.frame if column.name not in unfit_names]
    # With fewer columns there is no index, and so nothing worth a question.
    if len(list(islice(filter(varies, candidates), 2))) == 2:
        measures = [column.name for column in islice(filter(is_measure, candidates), MOST_MEASURES)]
        leave_out_totals(draft, measures, rulings)


def named_directions(frame: pl.DataFrame, named: list[tuple[str, str]]) -> dict[str, str]:
    """The columns that options name, each with its direction."""
    wanted = [name for name, _ in named]
    found, problems = match_names(wanted, frame.columns, msg("noun.column"), msg("noun.the_table"))
    directions: dict[str, str] = {}
    for name, direction in named:
        if name in found and directions.setdefault(found[name], direction) != direction:
            first = directions[found[name]]
            problems.append(msg("init.two_directions", name=name, first=first, direction=direction))
    if unusable := [name for name in directions if not varies(frame[name])]:
        problems.append(msg("init.unusable", names=quoted(unusable)))
    if problems:
        raise InputError(*problems)
    return directions
