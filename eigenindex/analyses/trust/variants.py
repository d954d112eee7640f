"""The analyses that refit a table many times: rank intervals, sensitivity and uncertainty.

They are declared together because they share the prepared rows, which are held in memory.
"""

from eigenindex.analyses.analysis import Analysis, Output, RankedSegment, left_out
from eigenindex.analyses.trust import refitting
from eigenindex.analyses.trust.intervals import rank_intervals, with_replicates
from eigenindex.analyses.trust.sensitivity import sensitivity
from eigenindex.analyses.trust.uncertainty import uncertainty
from eigenindex.messages import msg
from eigenindex.model.description.findings import Findings, skipping
from eigenindex.schemas.definition import Definition
from eigenindex.sources.source import Source


def _refit(ranking: RankedSegment) -> Output:
    """Refit the index for `intervals` and `sensitivity`, or say why they are skipped."""
    definition = ranking.definition
    fitted = ranking.fitted
    too_large = refitting.why_too_large(fitted, ranking.source.rows)
    if too_large:
        return left_out(*_skipping_all(definition, too_large))
    if definition.weighs_once:
        # Pillars that only describe the score have no part in its variants either.
        definition = definition.model_copy(update={"pillars": {}})
    rows = refitting.gather_ranked_rows(ranking.all_rows, fitted, ranking.selection, definition)
    if definition.intervals and ranking.model_is_new:
        fitted = with_replicates(fitted, rows)
    if not rows.has_rivals.any():
        return Output(fitted=fitted, findings=_skipping_all(definition, msg("skip.no_rivals")))

    output = Output(fitted=fitted)
    if definition.intervals:
        output += rank_intervals(fitted, rows, ranking.tables.read("scores"))
    if definition.sensitivity:
        output += sensitivity(rows) + uncertainty(rows, definition)
    return output


def _skipping_all(definition: Definition, why: str) -> list[Findings]:
    asked = {"rank_intervals": definition.intervals, "sensitivity": definition.sensitivity}
    return [skipping(what, why) for what, is_asked in asked.items() if is_asked]


def _is_small(source: Source) -> bool:
    is_narrow = len(source.layout.indicators) <= refitting.MOST_INDICATORS
    return is_narrow and source.rows <= refitting.MOST_ROWS


VARIANTS = Analysis(
    name="variants",
    run=_refit,
    tables=(
        "methods",
        "method_ranks",
        "method_correlations",
        "leave_one_out",
        "influence",
        "uncertainty",
    ),
    applies=lambda definition, source: definition.intervals or definition.sensitivity,
    needs_all_rows=_is_small,
)
