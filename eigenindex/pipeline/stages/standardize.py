"""Standardize: learn how each model prepares its rows, and take their means and covariances."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from eigenindex.errors import InputError
from eigenindex.learning import polychoric_matrix
from eigenindex.learning.preparer import Preparer, applied, learns_first
from eigenindex.learning.row_statistics import Preparations, for_each_model
from eigenindex.model.description.findings import Findings
from eigenindex.model.fit import fit_problems
from eigenindex.model.preparation.selection import in_period
from eigenindex.pca_ops.composite.tree import SufficientStatistics
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.stages.validate import Validated
from eigenindex.schemas.definition.idle_keys import idle_keys
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Passes


@dataclass(frozen=True, kw_only=True)
class FitInputs:
    """What each model is fitted from, by the model's key.

    Attributes:
        validated: The result of the first pass.
        preparations: The categories, caps, fills and scales.
        statistics: The moments of the prepared rows.
        findings: What there is to say of their correlations.
    """

    validated: Validated
    preparations: Preparations
    statistics: Mapping[str, SufficientStatistics]
    findings: Mapping[str, Findings] = field(default_factory=dict)


def standardize(loaded: Loaded, validated: Validated) -> FitInputs:
    """Prepare the models that are to be fitted. Raises if some cannot be, as for a constant.

    It takes a pass only if there are categories, caps, fills or scales to learn.
    """
    settings = loaded.settings
    idle = list(idle_keys(settings))
    if idle:
        raise InputError(*idle)
    preparer = Preparer(
        over_fitted_rows(loaded, validated), settings, validated.selection, loaded.scratch
    )
    preparations = {}
    if validated.to_fit:
        preparations = preparer.prepared(validated.to_fit, dict(validated.statistics))
    if preparations and learns_first(settings):
        return _from_another_pass(validated, preparer, preparations)
    statistics = {
        key: SufficientStatistics(moments) for key, moments in validated.totals.moments.items()
    }
    return FitInputs(validated=validated, preparations=preparations, statistics=statistics)


def over_fitted_rows(loaded: Loaded, validated: Validated) -> Passes:
    """Passes that read only the spans with rows of the models that are to be fitted."""
    return loaded.passes.within(validated.selection.spans(validated.to_fit))


def _from_another_pass(
    validated: Validated, preparer: Preparer, preparations: Preparations
) -> FitInputs:
    """Read the rows again for the statistics of their prepared values, which the fit needs."""
    settings = preparer.settings
    needs_entropy = any(pillar.weighting.needs_entropy for pillar in settings.structure.walk())
    accumulators = {}
    if settings.matrix == "polychoric":
        accumulators["distinct"] = polychoric_matrix.distinct_values(preparer, preparations)
    accumulators["statistics"] = for_each_model(
        preparer.split(preparations, applied),
        lambda rows: [("", SufficientStatistics.of(rows.x, rows.weights, entropy=needs_entropy))],
        SufficientStatistics.merge,
    )
    gathered = preparer.passes.gather(accumulators)
    statistics = {key: totals[""] for key, totals in gathered["statistics"].items()}
    _require_fittable(settings, preparations, statistics)

    findings = {}
    if settings.matrix == "polychoric":
        latent = polychoric_matrix.latent_correlations(
            preparer, preparations, statistics, gathered["distinct"]
        )
        for key, (correlation, model_findings) in latent.items():
            statistics[key] = replace(statistics[key], correlation=correlation)
            findings[key] = model_findings
    return FitInputs(
        validated=validated, preparations=preparations, statistics=statistics, findings=findings
    )


def _require_fittable(
    settings: Settings, preparations: Preparations, statistics: Mapping[str, SufficientStatistics]
) -> None:
    problems = []
    for key, preparation in preparations.items():
        moments = statistics[key].moments if key in statistics else None
        for problem in fit_problems(preparation.names, moments, settings.several_models):
            problems.append(in_period(key, problem))
    if problems:
        raise InputError(*problems)
