"""From a table to a proposed definition."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from eigenindex.database import sql
from eigenindex.errors import InputError, refusal
from eigenindex.importing.cells.missing_codes import blanked, suspects_in
from eigenindex.importing.drafting.directions import Said
from eigenindex.importing.drafting.indicators import Coverage, coverage, unfit
from eigenindex.importing.drafting.keys import is_code, propose_keys, repeated_keys
from eigenindex.importing.drafting.profiling import Profile
from eigenindex.importing.drafting.totals import total_names
from eigenindex.importing.vocabulary import is_year, respellings, series_columns, words
from eigenindex.messages import joined, listed, msg, quoted
from eigenindex.model.missing_codes import written
from eigenindex.pca_ops.arrays import Integers, Mask
from eigenindex.pca_ops.codes import Suspect
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.schemas.tables.reserved import clashing_keys

_MAX_EXCLUDED: float = Settings.model_fields["max_excluded"].default
_FILL = "To fill gaps instead, set `missing` to median or pca."
_VALUES = (["value"], ["values"], ["obs", "value"], ["valor"], ["值"], ["数值"], ["指标值"])


@dataclass
class Draft:
    """What a definition will say.

    `indicators` maps each one to its direction, and `left_out` each other column to the
    reason. The lists of SQL, from `conditions` to `added`, make up a query.
    """

    profile: Profile
    missing_codes: list[float]
    entity: list[str] = field(default_factory=list)
    period: str | None = None
    long: tuple[str, str] | None = None
    conditions: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    renames: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    indicators: dict[str, str] = field(default_factory=dict)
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


def draft_for(profile: Profile, said: Said, codes: list[float], real: Sequence[float]) -> Draft:
    """Propose a definition, or say why the table cannot be ranked.

    `codes` are numbers in the table that are gaps, and `real` those that only look like it.
    """
    draft = Draft(profile, codes)
    frame = pl.DataFrame([_with_nulls(blanked(column, codes)) for column in profile.frame])
    if frame.height < profile.rows:
        draft.source_notes.append(
            f"Drafted from a random {frame.height:,} of the {profile.rows:,} rows. "
            "`eigenindex check` tries it on all of them."
        )
    spellings = {column.name: found for column in frame if (found := _respelled(column))}
    frame = frame.with_columns(frame[name].replace(found) for name, found in spellings.items())
    frame = _widened(draft, frame)
    named = said.directions(frame)
    frame = _with_keys(draft, frame, list(named))
    for name in [*draft.keys, *(draft.long or ())]:
        if name in spellings:
            _respell(draft, name, spellings[name])
    frame = _without_totals(draft, frame)
    if frame.height < 3:
        raise refusal("init.too_few_rows", n=frame.height)
    proposed = _proposed(draft, frame, named)
    chosen = said.about(proposed, frame, draft.keys) | named
    draft.indicators = {name: chosen[name] for name in frame.columns if name in chosen}
    draft.left_out |= {name: msg("unfit.not_chosen") for name in proposed if name not in chosen}
    names = _enough(draft, list(draft.indicators))
    _note_gaps(draft, frame, names)
    _note_codes(draft, frame, real)
    if sum(map(is_year, names)) > 1:
        draft.key_notes.append(
            "The indicators are years of one series. To rank each year on several series, "
            "give init a file for each, and --years-to-rows."
        )
    _rename_clashing_keys(draft)
    return draft


def _rename_clashing_keys(draft: Draft) -> None:
    """The results hold the keys beside columns such as `score`, so their names must differ."""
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


def _respelled(column: pl.Series) -> dict[str, str]:
    """In a column whose names repeat, those typed a little differently in some rows."""
    if column.dtype != pl.String or is_code(column) or 3 * column.n_unique() > 2 * len(column):
        return {}
    return respellings(column)


def _respell(draft: Draft, column: str, spellings: dict[str, str]) -> None:
    name = sql.name(column)
    cases = " ".join(f"WHEN {sql.text(old)} THEN {sql.text(new)}" for old, new in spellings.items())
    draft.replaced.append(f"CASE {name} {cases} ELSE {name} END AS {name}")
    pairs = listed(f"'{old}' as '{new}'" for old, new in spellings.items())
    draft.source_notes.append(f"The query reads {pairs}, as other rows of '{column}' spell it.")


def _enough(draft: Draft, names: list[str]) -> list[str]:
    if len(names) < 2:
        reasons = draft.left_out.items()
        unused = listed(msg("init.name_and_why", name=name, why=why) for name, why in reasons)
        problem = joined(
            msg("init.too_few_indicators", names=quoted(names) or msg("phrase.none")),
            unused and msg("init.left_out", columns=unused),
            msg("init.choose_more"),
        )
        raise InputError(problem)
    return names


def _widened(draft: Draft, frame: pl.DataFrame) -> pl.DataFrame:
    """A table with a row per entity and indicator, made wide as `source.long` will."""
    series = [
        name
        for name in series_columns(frame.columns)
        if frame[name].dtype == pl.String and 1 < frame[name].n_unique() <= frame.height / 3
    ]
    numeric = [one.name for one in frame if one.dtype.is_numeric()]
    values = [name for name in numeric if words(name) in _VALUES or is_year(name)]
    if not series or not values:
        return frame
    if len(values) > 1:
        raise refusal("init.years_as_columns", name=series[0])
    which, value = frame[series[0]], frame[values[0]]
    others = [name for name in frame.columns if name not in (*series, value.name)]
    # Units and sources go with the indicator, not with the entity.
    others = [n for n in others if frame[[n, which.name]].n_unique() > which.n_unique()]
    if not others:
        return frame
    rest = frame[others].filter(which.is_not_null())
    which, value = which.drop_nulls(), value.filter(which.is_not_null())
    labels = [one.name for one in rest if not one.dtype.is_float() and not one.has_nulls()]
    if not labels:
        return frame
    entity, period = propose_keys(rest[labels].unique(maintain_order=True))
    keys = [*entity, period] if period else entity
    if not keys or any(name in keys for name in which.unique()):
        return frame
    places = [rest[name].alias(f"key{j}") for j, name in enumerate(keys)]
    wide = pl.DataFrame([*places, which.rank("dense").alias("which"), value.alias("value")])
    wide = wide.pivot("which", values="value", aggregate_function="first")
    wide.columns = [*keys, *which.unique(maintain_order=True)]
    draft.long = (which.name, value.name)
    draft.source_notes.append(f"Each row holds one indicator, which '{which.name}' names.")
    return wide


def _with_keys(draft: Draft, frame: pl.DataFrame, indicators: list[str]) -> pl.DataFrame:
    if others := [one for one in frame if one.name not in indicators]:
        draft.entity, draft.period = propose_keys(pl.DataFrame(others))
    if not draft.entity:
        row = "row"
        while row in map(fold, frame.columns):
            row += "_"
        draft.entity = [row]
        draft.added.append(f"row_number() OVER () AS {sql.name(row)}")
        draft.key_notes.append("No column names the rows, so the query numbers them.")
        return frame.with_row_index(row, 1)
    for name in draft.keys:
        if unnamed := frame[name].null_count():
            blank = f"{sql.name(name)} <> ''" if frame[name].dtype == pl.String else None
            draft.conditions.append(blank or f"{sql.name(name)} IS NOT NULL")
            draft.source_notes.append(
                f"The query leaves out {msg('count.rows', n=unnamed)} with no '{name}'."
            )
            frame = frame.filter(frame[name].is_not_null())
    if (twice := repeated_keys(frame, draft.keys).unique(maintain_order=True)).height:
        shown = (f"'{', '.join(map(str, key))}'" for key in twice.head(8).rows())
        draft.key_notes.append(
            f"A run will stop, because several rows share {listed(shown, total=twice.height)}. "
            "Keep one of each, or add the column that tells them apart to `entity`."
        )
    return frame


def _without_totals(draft: Draft, frame: pl.DataFrame) -> pl.DataFrame:
    numbers = [one.name for one in frame if one.dtype.is_numeric() and one.name not in draft.keys]
    for name in draft.entity:
        if frame[name].dtype != pl.String:
            continue
        totals = total_names(frame[name], [frame[one] for one in numbers])
        if totals and len(totals) < frame[name].n_unique():
            draft.conditions.append(_none_of(name, totals))
            draft.source_notes.append(
                f"The query leaves out {quoted(totals)}, likely the total or average of other "
                "rows. Take a name off its list to rank it."
            )
            frame = frame.filter(~frame[name].is_in(totals))
    return frame


def _none_of(column: str, values: list[object] | list[str]) -> str:
    texts = [str(value) if isinstance(value, int) else sql.text(value) for value in values]
    return f"{sql.name(column)} NOT IN ({', '.join(texts)})"


def _proposed(draft: Draft, frame: pl.DataFrame, named: dict[str, str]) -> list[str]:
    """The columns, other than those named, that are fit to be indicators and complete enough."""
    others = [one for one in frame if one.name not in draft.keys and one.name not in named]
    reasons = {one.name: unfit(one) for one in others}
    names = [*named, *(name for name, reason in reasons.items() if not reason)]
    if len(names) > 1:
        gaps, period = _gaps(draft, frame, names)
        kept, _ = _covered(gaps, period, fewest=2)
        complete = kept.periods[period] & ~gaps[:, kept.columns].any(axis=1)
        for name, column, keep in zip(names, gaps.T, kept.columns, strict=True):
            if not keep:
                reasons[name] = msg(
                    "unfit.gaps", n=int(column.sum()), rows=msg("count.rows", n=frame.height)
                )
            elif frame[name].filter(complete).n_unique() == 1:
                reasons[name] = msg("unfit.constant_when_complete")
        if not kept.columns.all():
            draft.gap_notes.append(_FILL)
    draft.left_out |= {one.name: why for one in others if (why := reasons[one.name])}
    proposed = [one.name for one in others if not reasons[one.name]]
    _enough(draft, [*named, *proposed])
    return proposed


def _gaps(draft: Draft, frame: pl.DataFrame, names: list[str]) -> tuple[Mask, Integers]:
    """The (n, p) gaps, and each row's period counted from 0."""
    gaps = np.column_stack([frame[name].is_null().to_numpy() for name in names])
    periods = frame[draft.period] if draft.period else pl.zeros(frame.height, eager=True)
    return gaps, periods.rank("dense").to_numpy().astype(np.int64) - 1


def _note_gaps(draft: Draft, frame: pl.DataFrame, names: list[str]) -> None:
    """Leave out periods, or allow more unranked rows, until these indicators can be ranked."""
    gaps, period = _gaps(draft, frame, names)
    kept, most = _covered(gaps, period, fewest=len(names))
    if most > _MAX_EXCLUDED:
        lost = np.bincount(period, gaps.any(axis=1)) / np.bincount(period)
        draft.max_excluded = (math.floor(lost[kept.periods].max() * 20) + 1) / 20
        draft.gap_notes.append(
            f"Gaps are many, so `max_excluded` is raised to {draft.max_excluded:g}."
        )
    if draft.period and not kept.periods.all():
        periods = frame[draft.period]
        dropped = periods.unique().sort().filter(~kept.periods).to_list()
        draft.conditions.append(_none_of(periods.name, dropped))
        draft.source_notes.append(
            f"The query leaves out '{periods.name}' {listed(dropped)}, where too many rows have "
            "a gap."
        )
    within = kept.periods[period]
    complete = within & ~gaps.any(axis=1)
    if unranked := int(within.sum() - complete.sum()):
        draft.gap_notes.append(
            f"Unranked for a gap: {unranked:,} of {msg('count.rows', n=int(within.sum()))}."
        )
    if not complete.all() and _FILL not in draft.gap_notes:
        draft.gap_notes.append(_FILL)


def _note_codes(draft: Draft, frame: pl.DataFrame, real: Sequence[float]) -> None:
    for name in draft.indicators:
        for suspect in suspects_in(frame[name]):
            if (code := written(suspect.code)) in map(written, real):
                draft.real.setdefault(name, []).append(suspect)
            else:
                draft.gap_notes.append(
                    f"A run will stop, because {code} in '{name}' looks like a code for "
                    f'"missing". If it is, add it to `missing_codes`.'
                )


def _covered(gaps: Mask, period: Integers, fewest: int) -> tuple[Coverage, float]:
    """What can be ranked under the smallest allowance for unranked rows, and that allowance."""
    for most in (_MAX_EXCLUDED, 0.4, 0.6, 0.8, 0.95):
        if kept := coverage(gaps, period, most, fewest):
            return kept, most
    raise refusal("init.too_many_gaps")
