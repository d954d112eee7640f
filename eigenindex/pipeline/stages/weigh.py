"""Weigh: which oddities of the data move the ranking enough to hold the run."""

from collections.abc import Sequence
from dataclasses import dataclass

from eigenindex.gates.faults import Finding
from eigenindex.gates.reasons import Reason, labelled_reasons
from eigenindex.gates.weighing import Evidence
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.partial_run import PartialRun
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.pipeline.stages.screen import Screened


@dataclass(frozen=True)
class Weighed:
    """What is wrong with the data.

    Attributes:
        findings: Its faults, also those that do too little harm to hold the run.
    """

    findings: Sequence[Finding]


def weigh(plan: RunPlan, loaded: Loaded, screened: Screened, partial_run: PartialRun) -> Weighed:
    """Judge the data. Where something is odd, its period is read once more."""
    assert screened.inspection  # only a matrix has none
    return Weighed(screened.inspection.findings(evidence_of(plan, loaded, partial_run)))


def reasons_without_ranking(plan: RunPlan, loaded: Loaded, screened: Screened) -> list[Reason]:
    """All that is wrong with data that could not be fitted, so that no fault can be weighed."""
    assert screened.inspection
    findings = screened.inspection.findings(evidence_of(plan, loaded, None))
    found = [reason for reason, holds in findings if holds]
    return [*screened.reasons, *labelled_reasons(found, loaded.definition)]


def evidence_of(plan: RunPlan, loaded: Loaded, partial_run: PartialRun | None) -> Evidence:
    """The source and the partial run, if there is one, as the gates need them."""
    layout = loaded.source.layout
    return Evidence(
        passes=loaded.passes,
        declared=Preparation.declared(loaded.settings, layout.indicators, layout.levels),
        run=partial_run.as_fitted_run if partial_run else None,
        is_refitted=loaded.kept_model is None,
        published=plan.previous.stored if plan.previous else None,
        scratch=loaded.scratch,
    )
