"""The order of the steps that turn a source's rows into a ranking."""

from eigenindex.analyses.gates.keeper import Keeper
from eigenindex.analyses.gates.snapshot import take_snapshot
from eigenindex.analyses.groups import write_groups
from eigenindex.analyses.intervals import rank_intervals, with_replicates
from eigenindex.analyses.review import note_fills, review
from eigenindex.analyses.sample import TOO_LARGE, Sample, take_sample
from eigenindex.analyses.sensitivity import write_sensitivity
from eigenindex.errors import EigenindexError, InputError
from eigenindex.model.fitted import FittedIndex
from eigenindex.model.selection import Selection
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition import Definition
from eigenindex.sources.source import Source
from eigenindex.tasks.describe import RunFindings, write_periods, write_scorer
from eigenindex.tasks.fit import fit
from eigenindex.tasks.limits import check_limits
from eigenindex.tasks.previous import fingerprints
from eigenindex.tasks.rank import rank
from eigenindex.tasks.runner import Runner
from eigenindex.tasks.score import KEEP_INPUTS_CELLS, Scored, score
from eigenindex.tasks.standardize import standardize
from eigenindex.tasks.survey import Survey
from eigenindex.tasks.validate import exclusion_problems, validate


def rank_rows(
    source: Source,
    definition: Definition,
    frozen: FittedIndex | None,
    folder: RunFolder,
    run_id: int,
    found: RunFindings,
    keeper: Keeper,
    runner: Runner,
) -> tuple[FittedIndex, int]:
    """Fill a run's folder. Gives the model and the number of ranked rows."""
    scratch, keep_inputs = folder.path.parent, definition.keep_inputs
    if keep_inputs is None:
        keep_inputs = source.rows * len(definition.indicators) <= KEEP_INPUTS_CELLS
    check_limits(source, keep_inputs, scratch)

    def check() -> Survey:
        survey = validate(source, definition, fitting=not frozen, gated=True)
        snapshot = take_snapshot(source, definition, survey)
        keeper.inspect_data(snapshot, fingerprints(source, definition))
        return survey

    survey = runner.step("validate", check)
    if frozen:
        fitted = frozen
        message = f"Scored with the model frozen in run {frozen.run_id}."
        found.whole.inform("frozen", message, run_id=frozen.run_id)
    else:
        standardized = runner.step("standardize", lambda: standardize(source, definition, survey))
        fitted = runner.step("fit", lambda: fit(source, definition, standardized, run_id))
        if definition.frozen:
            found.whole.inform("freezing", "This run fitted a new model, which is now frozen.")

    def score_rows() -> Scored:
        scored = score(source, definition, fitted, folder, scratch, keep_inputs)
        # Only now is it known which rows have a category that the model has never seen.
        if problems := exclusion_problems(source, definition, scored.counts, survey):
            raise InputError(*problems)
        if not scored.files:
            raise InputError("No row can be ranked: each has gaps. Fill them with `missing`.")
        return scored

    scored = runner.step("score", score_rows)

    def rank_scores() -> tuple[FittedIndex, Sample | None]:
        model, sample, intervals = fitted, None, None
        if definition.intervals or definition.sensitivity:
            sample = take_sample(source, model, Selection.of(definition, source.layout, not frozen))
        if definition.intervals:
            if sample and not frozen:
                model = with_replicates(model, sample, definition)
            intervals = rank_intervals(model, sample, found.whole)
        rank(scored, folder, scratch, run_id, runner.progress, intervals)
        write_groups(source, definition, model, scored, folder, found.whole)
        return model, sample

    fitted, sample = runner.step("rank", rank_scores)

    def describe() -> None:
        _require_every_row(source, folder)
        if definition.sensitivity and sample:
            write_sensitivity(sample, definition, folder, found.whole)
        elif definition.sensitivity:
            found.whole.skip("sensitivity", TOO_LARGE)
        review(source, fitted, scored, folder, found)
        note_fills(survey, source.layout.indicators, found.whole)
        write_periods(folder, source.layout, scored.counts)
        write_scorer(folder, fitted, source, definition, found.whole)

    runner.step("review", describe)
    return fitted, int(scored.counts.sum())


def _require_every_row(source: Source, folder: RunFolder) -> None:
    """Count what was written, so that no fault of ours can drop or repeat a row unseen."""
    ranked, excluded = folder.rows("scores"), folder.rows("excluded")
    if ranked + excluded != source.rows:
        raise EigenindexError(
            f"Nothing was published: {source.place} has {source.rows:,} rows, but {ranked:,} were "
            f"ranked and {excluded:,} listed as excluded. Copy it into a plain DuckDB table and "
            "run on that, and please report this fault."
        )
