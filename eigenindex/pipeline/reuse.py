"""Reuse: which periods have the rows that they had in the current run, so that its work stands."""

import hashlib
from dataclasses import dataclass, field

import polars as pl

from eigenindex.model.index import WHOLE, FittedIndex, Model
from eigenindex.model.preparation.selection import Selection
from eigenindex.pipeline.fingerprint import opening, opens_alike
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.results.model_json import to_json
from eigenindex.results.run_folder import RunFolder
from eigenindex.version import VERSION


@dataclass(frozen=True)
class Reusable:
    """What is unchanged since the run in `folder`, which was made in just the same way."""

    folder: RunFolder
    fitted: FittedIndex
    periods: frozenset[str]
    spans: dict[int, int] = field(default_factory=dict)  # each one's number in that run

    def models(self, selection: Selection) -> dict[str, Model]:
        """The models that would be fitted on the same rows again."""
        if selection.per_period:
            return {key: model for key, model in self.fitted.models.items() if key in self.periods}
        base = {selection.layout.periods[place] for place in selection.base or ()}
        return {WHOLE: self.fitted.models[WHOLE]} if base and base <= self.periods else {}


def reuse(recalled: History, loaded: Loaded) -> Reusable | None:
    """Compare each period's checksum with the stored one."""
    layout, current = loaded.source.layout, recalled.current
    # A run that is stored inside the database is small, and has no files to share.
    if not (current and current.run.folder and current.folder.has("spans")):
        return None
    if not recalled.options.reusing or len(layout.spans) < 2 or loaded.source.problems:
        return None
    old = current.folder.read("spans")
    if old["basis"][0] != _basis(recalled, loaded):
        return None
    # A pooled model moves every score, so a scan that is likely to save nothing is not made.
    if loaded.settings.fit == "pooled" and not (loaded.frozen or opens_alike(recalled, loaded)):
        return None
    old = old.filter(pl.col("checksum") != "")  # a ledger has kept those from other runs
    new, sizes = _spans(loaded), _sizes(current.folder)
    periods = frozenset(new.join(old, ["period", "checksum"])["period"])
    intact = {
        tuple(own): span
        for span, own, size in old.group_by("span").agg("period", pl.first("bytes")).rows()
        if sizes.get(span) == size
    }
    each = (tuple(layout.periods_of([span])) for span in range(len(layout.spans)))
    spans = {n: intact[own] for n, own in enumerate(each) if own in intact and periods >= set(own)}
    assert recalled.previous
    # A model that was stored without its scale of ranks cannot score anything.
    if not loaded.frozen and any(
        model.is_withheld for model in recalled.previous[1].models.values()
    ):
        return None
    return Reusable(current.folder, recalled.previous[1], periods, spans)


def write_spans(recalled: History, loaded: Loaded) -> None:
    """Write what the next run compares, unless the table is too small to gain by it."""
    if (
        len(loaded.source.layout.spans) > 1
        or loaded.source.scan.hashes_in_sql
        or recalled.definition.accumulate
    ):
        facts = {
            "basis": pl.lit(_basis(recalled, loaded)),
            "opening": pl.lit(opening(loaded.passes)),
        }
        loaded.folder.write("spans", _spans(loaded).with_columns(**facts))


def seal_spans(folder: RunFolder) -> None:
    """Note the size of each span's files, so that one which is lost or cut is never shared."""
    if folder.has("spans"):
        size = pl.col("span").replace_strict(_sizes(folder), default=0, return_dtype=pl.Int64)
        folder.write("spans", folder.read("spans").with_columns(bytes=size))


def _spans(loaded: Loaded) -> pl.DataFrame:
    layout = loaded.source.layout
    return pl.DataFrame(
        {
            "period": layout.periods or [WHOLE],
            "span": [number for number, span in enumerate(layout.spans) for _ in span],
            "checksum": [f"{checksum:x}" for checksum in loaded.passes.checksums()],
        }
    )


def _sizes(folder: RunFolder) -> dict[int, int]:
    return {span: sum(f.stat().st_size for f in files) for span, files in folder.by_span().items()}


def _basis(recalled: History, loaded: Loaded) -> str:
    """A hash of all that decides a period's results, but for the rows."""
    layout, definition = loaded.source.layout, recalled.definition
    how = [VERSION, definition.digest(), bool(definition.frozen), loaded.keep_inputs]
    what = [layout.keys, layout.indicators, layout.levels, layout.ordered]
    return hashlib.sha256(to_json([how, what]).encode()).hexdigest()[:32]
