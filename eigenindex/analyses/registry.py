"""Every analysis, in the order in which they run and in which their notices are shown."""

from eigenindex.analyses import descriptives, review, scale_ends, suspects
from eigenindex.analyses.changes import tracing
from eigenindex.analyses.groups import cluster_profiles, grades, rollup
from eigenindex.analyses.monitoring import drift, migration, outcomes
from eigenindex.analyses.trust import variants

ANALYSES = (
    drift.BASELINE,
    variants.VARIANTS,
    rollup.ROLLUP,
    grades.GRADES,
    descriptives.INDICATORS,
    cluster_profiles.CLUSTER_PROFILES,
    review.MODELS,
    suspects.SUSPECT_CELLS,
    review.FILLS,
    scale_ends.SCALE_ENDS,
    drift.DRIFT,
    outcomes.VALIDATION,
    migration.MIGRATION,
    tracing.CHANGES,
)
