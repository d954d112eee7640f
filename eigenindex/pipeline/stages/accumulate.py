"""Accumulate: add to a run the periods that earlier runs published and the source no longer has."""

from dataclasses import replace

import polars as pl
import pyarrow as pa

from eigenindex.analyses.changes import ledger
from eigenindex.analyses.changes.comparing import comparable
from eigenindex.errors import refusal
from eigenindex.messages import listed
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import FittedIndex
from eigenindex.model.periods import ordered_together
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded, scoring_of
from eigenindex.pipeline.stages.assess import Assessed
from eigenindex.pipeline.stages.score import reasons_in
from eigenindex.results.model_json import to_json
from eigenindex.results.store.results import StoredRun
from eigenindex.sources.reshape.time_fill import observed
from eigenindex.sources.resolving import unordered


def accumulate(recalled: History, loaded: Loaded, assessed: Assessed) -> Assessed:
    """Write the ledger, and take over the other periods' results."""
    layout, folder, previous = loaded.source.layout, loaded.folder, recalled.previous
    # A preview tries another model, and a table without periods has none to keep.
    if recalled.options.preview or not (
        previous and previous[0].run.keys[-1].field == layout.keys[-1].field
    ):
        previous = None
    earlier = previous[0] if previous else None
    if earlier and not (
        comparable(
            earlier, StoredRun(replace(earlier.run, key_columns=to_json(layout.keys)), folder)
        )
    ):
        raise refusal("ledger.other_keys", run=earlier.run.run_id)
    shared = assessed.shared if earlier and earlier.folder.has("ledger") else {}
    if earlier:
        folder.adopt(earlier.folder, "ledger", shared)
    fresh = range(len(layout.spans)) - shared.keys()
    tolerance = 1e-9 * min(model.solution.score_sd for model in assessed.fitted.models.values())
    ledger.write_ledger(folder, layout, fresh, earlier, loaded.run_id, tolerance)
    if loaded.settings.fills_in_time and not recalled.options.preview:
        _write_observed(loaded, earlier, shared)
    if not previous:
        return assessed
    old = previous[0].folder.read("periods").filter(~pl.col("period").is_in(layout.periods))
    return _with_periods(loaded, assessed, *previous, old) if len(old) else assessed


def _write_observed(loaded: Loaded, earlier: StoredRun | None, shared: dict[int, int]) -> None:
    source, folder = loaded.source, loaded.folder
    if earlier:
        folder.adopt(earlier.folder, "observed", shared)
    for span in range(len(source.layout.spans)) - shared.keys():
        periods = source.layout.periods_of([span])
        query = observed(source.relation, source.scan, loaded.settings, periods)
        batches = source.connection.sql(query).to_arrow_reader(100_000)
        folder.write_tables("observed", (pa.Table.from_batches([one]) for one in batches), span)


def _with_periods(
    loaded: Loaded, assessed: Assessed, earlier: StoredRun, model: FittedIndex, old: pl.DataFrame
) -> Assessed:
    layout, folder, fitted = loaded.source.layout, loaded.folder, assessed.fitted
    kept, found = old["period"].to_list(), Findings()
    if fitted.per_period or model.per_period:
        if fitted.recipe != model.recipe or fitted.sources != model.sources:
            raise refusal("ledger.other_recipe", periods=listed(kept))
        models = {key: model.models[key] for key in kept if key in model.models}
        fitted, same = replace(fitted, models=models | fitted.models), True
    elif not (same := scoring_of(fitted) == scoring_of(model)):
        found.warn("ledger_refitted", periods=kept[-8:], total=len(kept))
    parts = ["scores", "excluded", "unusual", "ledger"]
    if folder.has("observed"):
        parts += ["observed"] if earlier.folder.has("observed") else []
        if not {*folder.columns("observed")} <= {*earlier.folder.columns("observed")}:
            found.warn("ledger_cannot_lend", period=kept[-1])
    # The other parts are read through the run's model, or its list of pillars.
    for part, by in (("inputs", "weights"), ("pillar_lists", "pillar_names")):
        if not (folder.has(part) and earlier.folder.has(part)):
            continue
        if same if by == "weights" else folder.read(by).equals(earlier.folder.read(by)):
            parts.append(part)
    shared = ledger.carry(earlier, folder, kept, parts, len(layout.spans))
    for part in filter(folder.has, ("grades", "rollup", "clusters")):
        ledger.take_periods(folder, earlier.folder, part, kept)
    own = folder.read("periods")
    every = pl.concat([old[own.columns], own])
    order = ordered_together(every["period"].to_list(), layout.keys[-1].type)
    every = every.with_columns(ordered=bool(order) and layout.ordered)
    if layout.ordered and not order:
        found.warn("unordered_periods")
        found.skip("comparison_of_periods", unordered(every["period"].to_list()[::-1]))
    place = {period: n for n, period in enumerate(order or every["period"])}
    folder.write("periods", every.sort(pl.col("period").replace_strict(place)))
    found.inform("ledger", n=len(kept), total=len(every))
    found.texts.extend(reasons_in(folder, earlier.folder))
    models = dict(sorted(fitted.models.items(), key=lambda one: place.get(one[0], 0)))
    return replace(
        assessed,
        fitted=replace(fitted, models=models),
        findings=[*assessed.findings, found],
        rows_ranked=int(every["rows_ranked"].sum()),
        shared=assessed.shared | (shared if "inputs" in parts else {}),
        same=[*assessed.same, *kept],
    )
