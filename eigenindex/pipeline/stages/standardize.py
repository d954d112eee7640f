"""Standardize: prepare each model's fitted rows, and take their means and covariances."""

from dataclasses import dataclass, field, replace

from eigenindex.errors import InputError
from eigenindex.learning import polychoric_matrix
from eigenindex.learning.caps_and_fills import Preparations, Preparer, applied, learns_first
from eigenindex.learning.row_statistics import for_each_model
from eigenindex.model.description.findings import Findings
from eigenindex.model.fit import fit_problems
from eigenindex.model.preparation.selection import in_period
from eigenindex.pca_ops.composite.tree import SufficientStatistics
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.stages.validate import Validated
from eigenindex.schemas.definition.idle_keys import idle_keys
from eigenindex.sources.scan.passes import Passes


@dataclass(frozen=True)
class Standardized:
    """What each model is fitted from."""

    validated: Validated
    passes: Passes  # over the fitted rows
    preparations: Preparations
    seen: dict[str, SufficientStatistics]
    findings: dict[str, Findings] = field(default_factory=dict)


def standardize(loaded: Loaded, validated: Validated) -> Standardized:
    """With no categories, caps, fills or scales to learn, the first pass has it all."""
    settings, selection = loaded.settings, validated.selection
    idle = list(idle_keys(settings))
    if idle:
        raise InputError(*idle)
    passes = loaded.passes.within(selection.spans(validated.to_fit))
    preparer = Preparer(passes, settings, selection, loaded.folder.path.parent)
    preparations = (
        preparer.prepared(validated.to_fit, validated.statistics) if validated.to_fit else {}
    )
    if not (preparations and learns_first(settings)):
        seen = {
            key: SufficientStatistics(moments) for key, moments in validated.totals.moments.items()
        }
        return Standardized(validated, passes, preparations, seen)
    entropy = any(one.weighting.needs_entropy for one in settings.structure.walk())
    wanted = {}
    if settings.matrix == "polychoric":
        wanted["distinct"] = polychoric_matrix.distinct_values(preparer, preparations)
    wanted["seen"] = for_each_model(
        preparer.split(preparations, applied),
        lambda rows: [("", SufficientStatistics.of(rows.x, rows.weights, entropy))],
        SufficientStatistics.merge,
    )
    found = passes.gather(wanted)
    seen = {key: totals[""] for key, totals in found["seen"].items()}
    problems = [
        in_period(key, problem)
        for key, one in preparations.items()
        for problem in fit_problems(
            one.names, seen[key].moments if key in seen else None, settings.several_models
        )
    ]
    if problems:
        raise InputError(*problems)
    findings = {}
    if "distinct" in found:
        each = polychoric_matrix.latent_correlations(
            preparer, preparations, seen, found["distinct"]
        )
        for key, (matrix, said) in each.items():
            seen[key], findings[key] = replace(seen[key], correlation=matrix), said
    return Standardized(validated, passes, preparations, seen, findings)
