"""Validation: every problem of the data at once, by column and entity."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from eigenindex.analyses.classify import cluster_limit
from eigenindex.analyses.gates.tally import probe_shares
from eigenindex.errors import InputError
from eigenindex.messages import counted, listed, quoted
from eigenindex.model.batch import Batch
from eigenindex.model.fitted import WHOLE
from eigenindex.model.fitting import fit_problems
from eigenindex.model.preparation import Preparation
from eigenindex.model.selection import Selection, in_period
from eigenindex.pca_ops.arrays import Integers
from eigenindex.results import sorted_scores as ladders
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.inputs import CheckName, ValueRule, failures, rules, suspects
from eigenindex.sources.source import Source
from eigenindex.tasks.missing_codes import code_problems
from eigenindex.tasks.survey import Survey, Surveyor

_DETAILED_COLUMNS = 60
_EXAMPLES = 5
# A partition stops counting a column's failures here, so that a wholly bad table fails quickly.
_MOST_COUNTED = 1000


def learns_first(settings: Settings) -> bool:
    """Whether caps, fills or categories must be learned before moments can be taken."""
    return settings.missing in ("mean", "median", "pca") or any(
        one.winsorize or one.categorical for one in settings.indicators.values()
    )


def validate(
    source: Source, settings: Settings, fitting: bool = True, gated: bool = False
) -> Survey:
    """Survey the rows, and raise an `InputError` that lists all that is wrong with them."""
    layout, problems = source.layout, list(source.problems)
    preparation = Preparation.declared(settings, layout.indicators, layout.levels)
    try:
        selection = Selection.of(settings, layout, fitting)
    except InputError as error:
        problems += error.problems
        selection = Selection.of(settings, layout, fitting=False)
    if fitting and settings.clusters:
        counts = [
            source.period_rows[code] for code in set(selection.base or ())
        ] or source.period_rows
        cluster_limit(settings.clusters, max(counts) if selection.per_period else sum(counts))
    with_moments = fitting and not learns_first(settings)
    few = source.rows <= ladders.SORT_IN_MEMORY_ROWS and not source.remote
    shares = probe_shares(source) if gated else None
    parts = source.map(Surveyor(preparation, selection, with_moments, few, shares), checksum=True)
    with np.errstate(all="ignore"):
        survey = reduce(Survey.add, [part for part in parts if part])
        problems += _key_problems(source, survey)
        problems += _value_problems(source, settings, survey)
        problems += code_problems(source, settings, survey.tails)
        too_few = exclusion_problems(source, settings, survey.rankable, survey)
        problems += too_few
        if with_moments and not too_few:
            for key in model_keys(selection, survey):
                found = fit_problems(preparation.names, survey.moments.get(key))
                problems += [in_period(key, problem) for problem in found]
        elif fitting:
            problems += _constant_problems(layout.indicators, survey, source.rows)
    if problems:
        raise InputError(*problems)
    return survey


def model_keys(selection: Selection, survey: Survey) -> list[str]:
    """The models to fit. A period without any rankable row has none."""
    if not selection.per_period or not survey.rankable.any():
        return [WHOLE]
    return [selection.layout.periods[code] for code in np.flatnonzero(survey.rankable)]


def _constant_problems(names: Sequence[str], survey: Survey, rows: int) -> list[str]:
    if rows < 3:
        return [
            f"There {'is' if rows == 1 else 'are'} only {counted(rows, 'row')}; an index needs 3."
        ]
    constant = [name for j, name in enumerate(names) if survey.low[j] == survey.high[j]]
    empty = [name for j, name in enumerate(names) if np.isnan(survey.low[j])]
    return [
        f"Cannot standardize {quoted(which)}: {fault}. Check the load, or remove it from "
        "`indicators`."
        for which, fault in [(constant, "the same value in every row"), (empty, "no value at all")]
        if which
    ]


def _key_problems(source: Source, survey: Survey) -> list[str]:
    problems = [
        f"The key column '{name}' is NULL or empty in {counted(count, 'row')} of {source.place}. "
        "Fill it in, or leave those rows out with a `query`."
        for name, count in source.blank_keys().items()
    ]
    if not problems and source.layout.periods and (survey.rows != source.period_rows).any():
        problems.append(
            f"The period column '{source.layout.keys[-1].name}' of {source.place} has equal values "
            "that are written differently, such as 0.0 and -0.0. Write each period in one way."
        )
    if survey.key_hashes:
        hashes = np.concatenate(survey.key_hashes)
        survey.key_hashes.clear()
        hashes.sort()
        if not (hashes[1:] == hashes[:-1]).any():
            return problems
    if (twice := source.duplicate_keys()).count:
        keys = quoted(key.name for key in source.layout.keys)
        problems.append(
            f"Duplicate keys in {keys} of {source.place}: "
            f"{listed(twice.first, total=twice.count)}. Remove the duplicates, or add the column "
            "that tells them apart to `entity` or as `period`."
        )
    return problems


def _value_problems(source: Source, settings: Settings, survey: Survey) -> list[str]:
    names = [*source.layout.indicators, *source.layout.side]
    by_name = rules(settings)
    column_rules = [by_name[name] for name in names]
    extremes = np.column_stack([survey.low, survey.high])
    for j, rule in enumerate(column_rules):
        if rule.required and survey.gaps[j]:
            extremes[j, 0] = np.nan
    failing = list({names[j]: j for j in reversed(suspects(column_rules, extremes))}.values())[::-1]
    if not failing:
        return []
    detailed = failing[:_DETAILED_COLUMNS]
    Found = dict[tuple[int, CheckName], tuple[int, list[str]]]

    def find(batches: Iterator[Batch], number: int) -> tuple[Found, bool]:
        found: Found = defaultdict(lambda: (0, []))
        counted_so_far = dict.fromkeys(detailed, 0)
        for batch in batches:
            columns = [*batch.raw, *batch.side.values()]
            for j in [j for j in detailed if counted_so_far[j] < _MOST_COUNTED]:
                for check, rows in failures(columns[j], column_rules[j]):
                    count, examples = found[j, check]
                    examples += [
                        f"'{batch.label(row)}'"
                        + ("" if check == "present" else f" has {columns[j][row]:.10g}")
                        for row in rows[: _EXAMPLES - len(examples)]
                    ]
                    found[j, check] = count + len(rows), examples
                    counted_so_far[j] += len(rows)
        return dict(found), max(counted_so_far.values()) >= _MOST_COUNTED

    parts = source.map(find)
    about = "at least " if any(stopped for _, stopped in parts) else ""
    problems = []
    for j, check in sorted({key for found, _ in parts for key in found}):
        cases = [found[j, check] for found, _ in parts if (j, check) in found]
        count, examples = sum(case[0] for case in cases), cases[0][1]
        fault, way_out = _wording(check, column_rules[j])
        if check == "finite" and source.columns[names[j]].is_text:
            text = source.not_numbers(names[j])
            count, examples, fault = text.count, [*text.first], "holds text that is not a number"
            way_out += " If its values are categories, mark it `categorical`."
        problems.append(
            f"'{names[j]}' {fault} in {about}{counted(count, 'row')}: "
            f"{listed(examples, total=count)}. {way_out}"
        )
    if rest := [names[j] for j in failing[_DETAILED_COLUMNS:]]:
        problems.append(f"These have bad values too: {quoted(rest, 20)}.")
    return problems


def _wording(check: CheckName, rule: ValueRule) -> tuple[str, str]:
    mend = "Correct the data, or make those cells NULL."
    if check == "finite":
        return "is infinite", mend
    if check == "domain":
        domain = {"log": "above 0", "log1p": "above -1", "sqrt": "of 0 or more"}[
            str(rule.transform)
        ]
        return (
            f"is outside the domain of `{rule.transform}`, which takes values {domain},",
            "Correct the data, or choose another `transform`.",
        )
    if rule.required and (check == "present" or (check == "min" and rule.min == 0)):
        fault = "missing" if check == "present" else "negative"
        return f"is a weight, but is {fault}", "Give every row a weight of 0 or more."
    bound = (
        f"below its `min` of {rule.min:g}" if check == "min" else f"above its `max` of {rule.max:g}"
    )
    return f"is {bound}", f"Correct the data, or change `{check}`."


def exclusion_problems(
    source: Source, settings: Settings, ranked: Integers, survey: Survey
) -> list[str]:
    """A problem if any period would lose more of its rows than `max_excluded` allows."""
    layout = source.layout
    rows = np.array(source.period_rows)
    lost = np.maximum(rows - ranked, 0)
    over = np.flatnonzero(lost > (settings.max_excluded + 1e-12) * rows)
    if not len(over):
        return []
    where = listed(
        f"{lost[code]:,} of {rows[code]:,} rows ({lost[code] / rows[code]:.0%})"
        + (f" in period {layout.periods[code]}" if layout.periods else "")
        for code in over
    )
    gaps = survey.gaps[: len(layout.indicators)]
    worst = [f"'{layout.indicators[j]}' ({gaps[j]:,})" for j in np.argsort(-gaps) if gaps[j]]
    cause = f"The gaps are in {listed(worst, 6)}." if worst else ""
    if ranked.sum() < survey.rankable.sum():
        cause += (
            f" {counted(survey.rankable.sum() - ranked.sum(), 'row')} of {quoted(layout.levels)} "
            "have a category that the model was not fitted on: restore the old codes, or refit."
        )
    return [
        f"{where} would go unranked; `max_excluded` allows {settings.max_excluded:.0%}. "
        f"{cause.strip()} Drop the indicators with most gaps, fill gaps with `missing`, or "
        "raise `max_excluded`."
    ]
