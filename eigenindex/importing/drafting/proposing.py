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
from eigenindex.importing.drafting.bookkeeping import Layout, bookkeeping
from eigenindex.importing.drafting.combinations import redundant
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.indicators import (
    Coverage,
    coverage,
    leaps,
    margins,
    named_directions,
    unfit,
    varies,
)
from eigenindex.importing.drafting.keys import periods_among, propose_keys, repeated_keys, twin
from eigenindex.importing.drafting.mixtures import require_like_rows
from eigenindex.importing.drafting.sheet import Entry, outline_of
from eigenindex.importing.drafting.totals.entities import MOST_MEASURES
from eigenindex.importing.drafting.totals.settling import Rulings, leave_out_totals
from eigenindex.importing.layout.annotations import HEADING
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping.dimensions import is_measure
from eigenindex.importing.shaping.roles import distinct, is_code, is_period
from eigenindex.importing.table import among, check_missing, check_named
from eigenindex.importing.vocabulary import is_period_name, is_rate, is_year
from eigenindex.messages import Message, joined, listed, msg, quoted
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
        _divide(draft, wishes.per)
    for name in sorted(_denominators(draft) & draft.column_codes.keys()):
        _blank_in_query(draft, name)
    if not draft.long:
        _find_keys(draft, among(wishes.options.entity, draft.frame.columns))
        source.unify_places(draft, draft.entity, draft.keys[len(draft.entity) :], spellings)
    _check_keys(draft)
    for name in dict.fromkeys([*draft.keys, *shape.series, *shape.fixed]):
        if name in spellings:
            source.respell(draft, name, spellings[name])
    _drop_totals(draft, wishes.rulings)
    _drop_leaps(draft)
    if draft.frame.height < 3:
        raise refusal("init.too_few_rows", n=draft.frame.height)
    # The columns that describe the entities of a long table are not among its series.
    beside = [name for name in frame.columns if draft.long and name not in draft.indicators]
    _propose_indicators(draft, [*draft.keys, draft.label or "", HEADING, *beside])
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
    _note_gaps(draft)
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
    # A report would show the stand-in for a blank heading as the period's name.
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


def _blank_in_query(draft: Draft, name: str) -> None:
    """A denominator has no `missing_codes` of its own, so the query makes its gaps."""
    if draft.long:
        raise refusal("init.missing_per", name=name)
    column = sql.name(name)
    codes = ", ".join(map(written, draft.column_codes[name]))
    draft.query.replaced.append(f"if({column} IN ({codes}), NULL, {column}) AS {column}")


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


def _divide(draft: Draft, wanted: str) -> None:
    columns = draft.frame.columns
    found, problems = match_names([wanted], columns, msg("noun.column"), msg("noun.the_table"))
    if problems:
        raise InputError(*problems)
    per = found[wanted]
    if not draft.frame[per].dtype.is_numeric():
        raise refusal("init.per_text", name=per)
    if per in draft.indicators:
        raise refusal("init.per_indicator", name=per)
    others = [name for name in columns if name != per and not draft.detail(name, "per")]
    draft.undivided = {name for name in others if is_rate(f"{name} {draft.described(name)}")}
    draft.describe("per", {name: per for name in others if name not in draft.undivided})


def _denominators(draft: Draft) -> set[str]:
    return {draft.detail(name, "per") for name in draft.details} - {""}


def _find_keys(draft: Draft, entity: list[str]) -> None:
    frame, used = draft.frame, {*draft.indicators, *_denominators(draft)}
    others = [one for one in frame if one.name not in used and one.name not in entity]
    if entity:
        repeats = distinct(frame, entity) < frame.height
        periods = (name for name in periods_among(others) if repeats or is_period_name(name))
        draft.entity, draft.period = entity, next(periods, None)
    elif others:
        draft.entity, draft.period = propose_keys(pl.DataFrame(others))
        # Where a sheet gives the indicators a code and a name, so do the entities.
        if draft.outline and len(draft.entity) == 1 and not is_code(frame[draft.entity[0]]):
            draft.entity = [twin(frame, draft.entity[0], code=True) or draft.entity[0]]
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
    source.note_repeats(draft, repeated_keys(draft.frame, draft.keys))
    key = draft.frame[draft.entity[0]]
    if len(draft.entity) == 1 and (is_code(key) or key.dtype.is_integer()) and not is_period(key):
        draft.label = twin(draft.frame, draft.entity[0], code=False)


def _drop_totals(draft: Draft, rulings: Rulings) -> None:
    # The query's own row numbers would shift if rows were left out by them.
    if not draft.long and draft.entity[0] not in draft.profile.frame.columns:
        if rulings.drop or rulings.keep:
            raise refusal("totals.no_names")
        return
    unfit_names = {*draft.keys, *margins(draft.frame.columns)}
    candidates = [column for column in draft.frame if column.name not in unfit_names]
    # With fewer columns there is no index, and so nothing worth a question.
    if len(list(islice(filter(varies, candidates), 2))) == 2:
        measures = [column.name for column in islice(filter(is_measure, candidates), MOST_MEASURES)]
        leave_out_totals(draft, measures, rulings)


def _drop_leaps(draft: Draft) -> None:
    """A sample's head count leaps in a census year, and would shrink all that is divided by it."""
    for per in sorted(_denominators(draft)):
        if draft.period and (odd := leaps(draft.frame[per], draft.frame[draft.period])):
            draft.query.leave_out(draft.period, odd)
            draft.source_notes.append(
                msg("draft.leaps", name=draft.period, periods=listed(odd), per=per)
            )
            draft.frame = draft.frame.filter(~draft.frame[draft.period].is_in(odd))


def _coverage(draft: Draft, names: list[str], fewest: int) -> Coverage:
    """A gap in a denominator is a gap in the indicator."""
    frame = draft.frame
    divided = {name: per for name in names if (per := draft.detail(name, "per"))}
    frame = frame.with_columns(
        frame[name].cast(pl.Float64) + 0 * frame[per] for name, per in divided.items()
    )
    return coverage(frame, names, draft.period, fewest)


def _propose_indicators(draft: Draft, taken: list[str]) -> None:
    """Find the columns, other than those named, that are fit to be used and complete enough."""
    frame, named = draft.frame, list(draft.indicators)
    used = {*taken, *named}
    others = [name for name in frame.columns if name not in used]
    periods = frame[draft.period] if draft.period else pl.zeros(frame.height, eager=True)
    reasons: dict[str, Message | None] = {}
    for name in others:
        reasons[name] = unfit(frame[name], draft.described(name), periods)
        if draft.outline:
            reasons[name] = reasons[name] or msg("unfit.not_in_sheet")
    reasons |= dict.fromkeys(margins(frame.columns), msg("unfit.uncertainty"))
    reasons |= dict.fromkeys(_denominators(draft), msg("unfit.denominator"))
    labels = {name: draft.detail(name, "label") for name in others}
    layout = Layout(frame=frame, entity=draft.entity, period=draft.period, labels=labels)
    reasons |= bookkeeping(layout, [name for name in others if not reasons[name]])
    names = [*named, *(name for name in others if not reasons[name])]
    if len(names) > max(1, len(named)):
        kept = _coverage(draft, names, fewest=2)
        for name in names:
            if name not in kept.columns:
                rows = msg("count.rows", n=frame.height)
                reasons[name] = msg("unfit.gaps", n=frame[name].null_count(), rows=rows)
            elif frame[name].filter(kept.complete).n_unique() == 1:
                reasons[name] = msg("unfit.constant_when_complete")
        if len(kept.columns) < len(names):
            draft.gap_notes.append(msg("draft.fill"))
        fit = [name for name in others if not reasons[name]]
        reasons |= redundant(frame, draft.period, fit, [name for name in names if name not in fit])
    draft.left_out = {name: why for name in others if (why := reasons[name])}
    draft.proposed = [name for name in others if not reasons[name]]
    _check_enough(draft, [*named, *draft.proposed])


def _note_gaps(draft: Draft) -> None:
    """Leave out periods, or allow more unranked rows, until the indicators can be ranked."""
    notes, names = draft.gap_notes, list(draft.indicators)
    kept = _coverage(draft, names, fewest=len(names))
    draft.max_excluded = kept.max_excluded
    if draft.max_excluded:
        notes.append(msg("draft.max_excluded", share=draft.max_excluded))
    if draft.period and not kept.within.all():
        dropped = draft.frame[draft.period].filter(~kept.within).unique().sort().to_list()
        draft.query.leave_out(draft.period, dropped)
        draft.source_notes.append(msg("draft.periods", name=draft.period, periods=listed(dropped)))
    rows = int(kept.within.sum())
    if unranked := rows - int(kept.complete.sum()):
        notes.append(msg("draft.unranked", n=unranked, rows=msg("count.rows", n=rows)))
    if not kept.complete.all() and (fill := msg("draft.fill")) not in notes:
        notes.append(fill)
