"""Describe: add the model, its tables and every finding, which completes a segment's part."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from eigenindex.analyses import review
from eigenindex.gates.reasons import Reason
from eigenindex.model.batch import PERIOD
from eigenindex.model.description.findings import Findings
from eigenindex.model.description.labelling import labelled
from eigenindex.model.description.naming import IndicatorNames
from eigenindex.model.description.tables import (
    figures_table,
    model_tables,
    notices_table,
    wordings_table,
)
from eigenindex.model.index import FittedIndex, Model
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.partial_run import Candidate, PartialRun
from eigenindex.pipeline.planning.plan import RunPlan
from eigenindex.pipeline.stages.compare import Compared, last_copy_warning
from eigenindex.pipeline.stages.scorer_table import scorer_table
from eigenindex.pipeline.stages.screen import Screened
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition.settings import Settings


def describe(
    plan: RunPlan,
    loaded: Loaded,
    screened: Screened,
    compared: Compared,
    reasons: Sequence[Reason],
    accepted: Sequence[str],
    plan_in_words: str,
) -> Candidate:
    """Complete a partial run.

    `reasons` are all those to hold it. If it is published nonetheless, the user has accepted them,
    and its notices say so in the words of `accepted`.
    """
    settings = loaded.settings
    partial_run = compared.partial_run
    fitted = partial_run.fitted
    acceptance = Findings()
    for reason in accepted:
        acceptance.warn("accepted", reason=str(reason), worded=reason)
    findings = [*partial_run.findings, acceptance, last_copy_warning(plan, compared)]

    frames: dict[str, pl.DataFrame] = {}
    if partial_run.run.rows_ranked:
        scorer = scorer_table(loaded, fitted)
        frames |= scorer.frames
        findings += scorer.findings
    for key, model in fitted.models.items():
        findings.append(review.earlier_defaults(key, model, settings))
    frames |= _tables_by_model(partial_run, findings, settings)
    frames |= _notice_tables(fitted, findings, settings)
    tables = (
        partial_run.tables | loaded.writer.write_all(frames) | loaded.writer.write_model(fitted)
    )

    run = replace(partial_run.run, accepted="\n".join(reason.text for reason in reasons) or None)
    return Candidate(
        stored=StoredRun(run, tables),
        reasons=reasons,
        returning_runs=frozenset(int(reason.subject) for reason in compared.returning),
        drops_periods=bool(compared.dropped_periods),
        plans=[plan_in_words],
        periods=loaded.source.layout.periods,
        invalid_rows=screened.invalid_rows,
    )


def _tables_by_model(
    partial_run: PartialRun, findings: Sequence[Findings], settings: Settings
) -> dict[str, pl.DataFrame]:
    """The tables that describe the models. If each period has one, the rows name their period."""
    pieces: dict[str, list[tuple[str, pl.DataFrame]]] = defaultdict(list)
    for key, model in partial_run.fitted.models.items():
        tables = model_tables(model)
        if partial_run.tables.has("inputs"):
            tables |= _for_reading_inputs(model, settings)
        for table, rows in tables.items():
            pieces[table].append((key, rows))
    for group in findings:
        if group.figures:
            pieces["diagnostics"].append((group.period, figures_table(group.figures)))

    frames = {}
    for table, keyed_rows in pieces.items():
        frames[table] = pl.concat(rows for _, rows in keyed_rows)
        if partial_run.fitted.per_period:
            periods = pl.Series(PERIOD, [key or None for key, _ in keyed_rows], pl.String)
            places = np.arange(len(keyed_rows)).repeat([len(rows) for _, rows in keyed_rows])
            frames[table] = periods.gather(places).to_frame().hstack(frames[table])
    return frames


def _for_reading_inputs(model: Model, settings: Settings) -> dict[str, pl.DataFrame]:
    """The tables with which the views turn a row's `inputs` into contributions and obstacles."""
    tables = {}
    preparation = model.preparation
    if preparation.stores_codes:
        codes, fills = preparation.dummies
        dummies = {
            "position": np.arange(1, len(codes) + 1),
            "source": preparation.origin + 1,
            "code": codes,
            "fill": fills,
        }
        tables["dummies"] = pl.DataFrame(dummies, nan_to_null=True)
    ends = model.best_and_worst_values(settings.high_is_bad)
    if ends is not None:
        best, worst = ends
        tables["ranges"] = pl.DataFrame({"best": best, "worst": worst}).with_row_index(
            "position", 1
        )
    return tables


def _notice_tables(
    fitted: FittedIndex, findings: Sequence[Findings], settings: Settings
) -> dict[str, pl.DataFrame]:
    """The notices of the run and of its models, and the messages behind every stored text."""
    of_models = [replace(model.findings, period=key) for key, model in fitted.models.items()]
    every_group = [*findings, *of_models]
    names = IndicatorNames(settings)
    frames = {"notices": notices_table(labelled(group, settings, names) for group in every_group)}
    wordings = wordings_table(_stored_texts(every_group))
    if len(wordings):
        frames["wordings"] = wordings
    return frames


def _stored_texts(findings: Sequence[Findings]) -> Iterator[str | None]:
    for group in findings:
        yield from group.texts
        yield from (figure.note for figure in group.figures)
