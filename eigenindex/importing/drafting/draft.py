"""From a table to a proposed definition."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from eigenindex.database import sql
from eigenindex.errors import InputError, refusal
from eigenindex.importing.cells.missing_codes import blanked, suspects_in
from eigenindex.importing.databases import Profile
from eigenindex.importing.drafting.indicators import coverage, named_directions, unfit
from eigenindex.importing.drafting.keys import is_code, propose_keys, repeated_keys, total_names
from eigenindex.importing.layout.reshaping import spread
from eigenindex.importing.vocabulary import is_year, respellings, series_columns, words
from eigenindex.messages import joined, listed, msg, quoted
from eigenindex.pca_ops.codes import Suspect, written
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.schemas.tables.reserved import clashing_keys

_FILL = "To fill gaps instead, set `missing` to median or pca."
_VALUES = (["value"], ["values"], ["obs", "value"], ["valor"], ["值"], ["数值"], ["指标值"])


@dataclass
class Draft:
    """What a definition will say.

    `frame` is the table as that reads it. `indicators` maps each one to its direction, `proposed`
    could join them, and `left_out` maps each other column to the reason. The lists of SQL, from
    `conditions` to `added`, make up a query.
    """

    profile: Profile
    frame: pl.DataFrame
    missing_codes: list[float]
    entity: list[str] = field(default_factory=list)
    period: str | None = None
    long: tuple[str, str] | None = None
    conditions: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    renames: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    indicators: dict[str, str] = field(default_factory=dict)
    proposed: list[str] = field(default_factory=list)
    real: dict[str, list[Suspect]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    max_excluded: float | None = None
    source_notes: list[str] = field(default_factory=list)
    key_notes: list[str] = field(default_factory=list)
    gap_notes: list[str] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """The columns that identify a row."""
        return [*self.entity, self.period] if self.period else self.entity

    def remarks(self) -> list[str]:
        """All that the user should look at."""
        remarks = [*self.source_notes, *self.key_notes]
        if self.left_out:
            reasons = (f"'{name}' ({reason})" for name, reason in self.left_out.items())
            remarks.append(f"Left out: {listed(reasons, 20)}.")
        return remarks + self.gap_notes


def propose(profile: Profile, named: list[tuple[str, str]], codes: list[float]) -> Draft:
    """Find the keys and the possible indicators, or say why the table cannot be ranked.

    `named` are columns with a direction from the user, and `codes` are numbers that are gaps.
    """
    frame = pl.DataFrame([_with_nulls(blanked(column, codes)) for column in profile.frame])
    # Where a column's names repeat, some may be typed a little differently.
    texts = (one for one in frame if one.dtype == pl.String and not is_code(one))
    repeating = (one for one in texts if 3 * one.n_unique() <= 2 * len(one))
    spellings = {one.name: found for one in repeating if (found := respellings(one))}
    frame = frame.with_columns(frame[name].replace(found) for name, found in spellings.items())
    draft = Draft(profile, frame, codes)
    if frame.height < profile.rows:
        draft.source_notes.append(
            f"Drafted from a random {frame.height:,} of the {profile.rows:,} rows. "
            "`eigenindex check` tries it on all of them."
        )
    _widen(draft)
    draft.indicators = named_directions(draft.frame, named)
    _find_keys(draft)
    for name in [*draft.keys, *(draft.long or ())]:
        if name in spellings:
            _respell(draft, name, spellings[name])
    _drop_totals(draft)
    if draft.frame.height < 3:
        raise refusal("init.too_few_rows", n=draft.frame.height)
    _propose_indicators(draft)
    return draft


def settle(draft: Draft, chosen: dict[str, str], real: Sequence[float]) -> None:
    """Finish a draft with the `chosen` directions. `real` are numbers that only look like codes."""
    chosen = chosen | draft.indicators
    draft.indicators = {name: chosen[name] for name in draft.frame.columns if name in chosen}
    draft.left_out |= {
        name: msg("unfit.not_chosen") for name in draft.proposed if name not in chosen
    }
    _check_enough(draft, list(draft.indicators))
    _note_gaps(draft)
    for name in draft.indicators:
        for suspect in suspects_in(draft.frame[name]):
            if (code := written(suspect.code)) in map(written, real):
                draft.real.setdefault(name, []).append(suspect)
            else:
                draft.gap_notes.append(
                    f"A run will stop, because {code} in '{name}' looks like a code for "
                    f'"missing". If it is, add it to `missing_codes`.'
                )
    if sum(map(is_year, draft.indicators)) > 1:
        draft.key_notes.append(
            "The indicators are years of one series. To rank each year on several series, "
            "give init a file for each, and --years-to-rows."
        )
    # The results hold the keys beside columns such as `score`, so their names must differ.
    keys = Settings.model_construct(entity=tuple(draft.entity), period=draft.period, indicators={})
    for old in clashing_keys(keys):
        new = f"{old}_name"
        draft.renames.append(f"{sql.name(old)} AS {sql.name(new)}")
        draft.source_notes.append(f"The query renames '{old}', which the results use, to '{new}'.")
        draft.entity = [new if name == old else name for name in draft.entity]
        draft.period = new if draft.period == old else draft.period


def _with_nulls(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.replace("", None)
    if column.dtype.is_float() or column.dtype.is_decimal():
        return column.cast(pl.Float64).fill_nan(None)
    return column


def _respell(draft: Draft, column: str, spellings: dict[str, str]) -> None:
    name = sql.name(column)
    cases = " ".join(f"WHEN {sql.text(old)} THEN {sql.text(new)}" for old, new in spellings.items())
    draft.replaced.append(f"CASE {name} {cases} ELSE {name} END AS {name}")
    pairs = listed(f"'{old}' as '{new}'" for old, new in spellings.items())
    draft.source_notes.append(f"The query reads {pairs}, as other rows of '{column}' spell it.")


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


def _widen(draft: Draft) -> None:
    """Make a table with a row per entity and indicator wide, as `source.long` will."""
    frame = draft.frame
    texts = (
        frame[name] for name in series_columns(frame.columns) if frame[name].dtype == pl.String
    )
    series = [one.name for one in texts if 1 < one.n_unique() <= frame.height / 3]
    numeric = [one.name for one in frame if one.dtype.is_numeric()]
    values = [name for name in numeric if words(name) in _VALUES or is_year(name)]
    if not series or not values:
        return
    if len(values) > 1:
        raise refusal("init.years_as_columns", name=series[0])
    which, value = series[0], values[0]
    others = [name for name in frame.columns if name not in (*series, value)]
    # Units and sources go with the indicator, not with the entity.
    others = [n for n in others if frame[[n, which]].n_unique() > frame[which].n_unique()]
    frame = frame.filter(frame[which].is_not_null())
    labels = [n for n in others if not frame[n].dtype.is_float() and not frame[n].has_nulls()]
    if not labels:
        return
    entity, period = propose_keys(frame[labels].unique(maintain_order=True))
    keys = [*entity, period] if period else entity
    names = frame[which].unique(maintain_order=True)
    if keys and set(keys).isdisjoint(names):
        draft.frame = spread([frame[key] for key in keys], frame[which], frame[value], names)
        draft.long = (which, value)
        draft.source_notes.append(f"Each row holds one indicator, which '{which}' names.")


def _find_keys(draft: Draft) -> None:
    if others := [one for one in draft.frame if one.name not in draft.indicators]:
        draft.entity, draft.period = propose_keys(pl.DataFrame(others))
    if not draft.entity:
        row = "row"
        while row in map(fold, draft.frame.columns):
            row += "_"
        draft.entity, draft.frame = [row], draft.frame.with_row_index(row, 1)
        draft.added.append(f"row_number() OVER () AS {sql.name(row)}")
        draft.key_notes.append("No column names the rows, so the query numbers them.")
        return
    for name in draft.keys:
        if (key := draft.frame[name]).has_nulls():
            given = "<> ''" if key.dtype == pl.String else "IS NOT NULL"
            draft.conditions.append(f"{sql.name(name)} {given}")
            unnamed = msg("count.rows", n=key.null_count())
            draft.source_notes.append(f"The query leaves out {unnamed} with no '{name}'.")
            draft.frame = draft.frame.filter(key.is_not_null())
    if (twice := repeated_keys(draft.frame, draft.keys).unique(maintain_order=True)).height:
        shown = (f"'{', '.join(map(str, key))}'" for key in twice.head(8).rows())
        draft.key_notes.append(
            f"A run will stop, because several rows share {listed(shown, total=twice.height)}. "
            "Keep one of each, or add the column that tells them apart to `entity`."
        )


def _drop_totals(draft: Draft) -> None:
    for name in draft.entity:
        names = draft.frame[name]
        numbers = [
            one for one in draft.frame if one.dtype.is_numeric() and one.name not in draft.keys
        ]
        totals = total_names(names, numbers) if names.dtype == pl.String else []
        if 0 < len(totals) < names.n_unique():
            draft.conditions.append(_none_of(name, totals))
            draft.source_notes.append(
                f"The query leaves out {quoted(totals)}, likely the total or average of other "
                "rows. Take a name off its list to rank it."
            )
            draft.frame = draft.frame.filter(~names.is_in(totals))


def _none_of(column: str, values: Sequence[object]) -> str:
    texts = [str(value) if isinstance(value, int) else sql.text(value) for value in values]
    return f"{sql.name(column)} NOT IN ({', '.join(texts)})"


def _propose_indicators(draft: Draft) -> None:
    """Find the columns, other than those named, that are fit to be used and complete enough."""
    frame, named = draft.frame, list(draft.indicators)
    others = [name for name in frame.columns if name not in (*draft.keys, *named)]
    reasons = {name: unfit(frame[name]) for name in others}
    names = [*named, *(name for name in others if not reasons[name])]
    if len(names) > 1:
        kept = coverage(frame, names, draft.period, fewest=2)
        for name in names:
            if name not in kept.columns:
                reasons[name] = msg(
                    "unfit.gaps", n=frame[name].null_count(), rows=msg("count.rows", n=frame.height)
                )
            elif frame[name].filter(kept.complete).n_unique() == 1:
                reasons[name] = msg("unfit.constant_when_complete")
        if len(kept.columns) < len(names):
            draft.gap_notes.append(_FILL)
    draft.left_out = {name: why for name in others if (why := reasons[name])}
    draft.proposed = [name for name in others if not reasons[name]]
    _check_enough(draft, [*named, *draft.proposed])


def _note_gaps(draft: Draft) -> None:
    """Leave out periods, or allow more unranked rows, until the indicators can be ranked."""
    notes, names = draft.gap_notes, list(draft.indicators)
    kept = coverage(draft.frame, names, draft.period, fewest=len(names))
    draft.max_excluded = kept.max_excluded
    if draft.max_excluded:
        notes.append(f"Gaps are many, so `max_excluded` is raised to {draft.max_excluded:g}.")
    if draft.period and not kept.within.all():
        dropped = draft.frame[draft.period].filter(~kept.within).unique().sort().to_list()
        draft.conditions.append(_none_of(draft.period, dropped))
        draft.source_notes.append(
            f"The query leaves out '{draft.period}' {listed(dropped)}, where too many rows have "
            "a gap."
        )
    rows = int(kept.within.sum())
    if unranked := rows - int(kept.complete.sum()):
        notes.append(f"Unranked for a gap: {unranked:,} of {msg('count.rows', n=rows)}.")
    if not kept.complete.all() and _FILL not in notes:
        notes.append(_FILL)
