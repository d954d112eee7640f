"""Score: the last pass gives each row its score, or the reason why it has none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenindex.analyses.analysis import Observer
from eigenindex.errors import InputError
from eigenindex.model.index import FittedIndex
from eigenindex.pca_ops.arrays import Integers
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.pipeline.planning.score_columns import score_columns
from eigenindex.pipeline.stages.scoring_job import ScoringJob, merge_into
from eigenindex.pipeline.stages.validate import Validated
from eigenindex.results.periods import ranked_rows_by_period
from eigenindex.results.spill_files import SpillFiles
from eigenindex.validation.faults import exclusion_problems


@dataclass(frozen=True, kw_only=True)
class Scored:
    """Scored rows that still lack their ranks.

    Attributes:
        fitted: The models that scored them.
        spills: The files in which they wait. The rows of shared spans are not among them.
        spilled_rows: How many of those there are in each period.
        ranked_rows: How many rows each period will have ranked, with those of shared spans.
        reasons: The different reasons for which rows were excluded.
        observed: What each analysis has gathered meanwhile, by its name.
    """

    fitted: FittedIndex
    spills: Sequence[SpillFiles]
    spilled_rows: Integers
    ranked_rows: Integers
    reasons: frozenset[str]
    observed: Mapping[str, Mapping[Any, Any]]


def score(plan: RunPlan, loaded: Loaded, validated: Validated, fitted: FittedIndex) -> Scored:
    """Score the rows of the spans that are to be computed. Raises if too many are excluded."""
    source = loaded.source
    for model in fitted.models.values():
        model.require_whole()
    grades = loaded.settings.grades
    job = ScoringJob(
        layout=source.layout,
        fitted=fitted,
        scratch=loaded.scratch,
        keeps_inputs=plan.inputs == "keep",
        grades=grades.names if grades else (),
        columns=score_columns(plan, loaded, fitted),
        observers=_observers(plan, loaded, fitted),
    )
    spills = []
    spilled_rows = np.zeros(len(source.period_rows), np.int64)
    reasons: set[str] = set()
    observed: dict[str, dict[Any, Any]] = {name: {} for name in job.observers}
    for partition in loaded.passes.within(plan.spans_to_compute).over_partitions(job):
        spills += partition.spills
        spilled_rows += partition.rows
        reasons.update(partition.reasons)
        for name, observer in job.observers.items():
            merge_into(observed[name], partition.observed[name].items(), observer)

    counts = spilled_rows + _shared_rows(plan, loaded)
    # Only now is it known which rows have a category that the model has never seen.
    problems = exclusion_problems(source, loaded.settings, counts, validated.totals)
    if problems:
        raise InputError(*problems)
    return Scored(
        fitted=fitted,
        spills=spills,
        spilled_rows=spilled_rows,
        ranked_rows=counts,
        reasons=frozenset(reasons),
        observed=observed,
    )


def _observers(plan: RunPlan, loaded: Loaded, fitted: FittedIndex) -> dict[str, Observer]:
    earlier = plan.previous.fitted if plan.previous else None
    observers = {}
    for analysis in plan.analyses:
        if analysis.observer is None:
            continue
        observer = analysis.observer(fitted, earlier, loaded.source.layout)
        if observer:
            observers[analysis.name] = observer
    return observers


def _shared_rows(plan: RunPlan, loaded: Loaded) -> Integers:
    """The ranked rows that each period takes over from the current run."""
    counts = np.zeros(len(loaded.source.period_rows), np.int64)
    standing = plan.standing
    if standing.periods:
        earlier_counts = ranked_rows_by_period(standing.earlier)
        for place, period in enumerate(loaded.source.layout.periods):
            if period in standing.periods:
                counts[place] = earlier_counts.get(period, 0)
    return counts
