"""Finding the periods whose rows are just as they were in the current run.

Each run stores the table `spans`, with a row for each period:

- `span` is the number of the span whose files hold it.
- `checksum` is of its rows.
- `basis` is a hash of all else that decides its results, such as the definition.
- `opening` is a checksum of the source's first partition, which is quick to compare.
- `bytes` is the size of the span's files, so that one which is lost or cut is never shared.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from eigenindex.model.index import WHOLE
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded
from eigenindex.results.model_json import to_json
from eigenindex.results.store.results import StoredRun
from eigenindex.results.table_writer import TableWriter
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition import Definition
from eigenindex.version import VERSION

# Raise this when the files of a span change in form, so that no run shares the old ones.
_FORM_OF_SPANS = 3


@dataclass(frozen=True, kw_only=True)
class Unchanged:
    """The periods whose rows are as they were, and the spans that are so as a whole.

    `spans` maps the number of each in the source to its number in the current run.
    """

    periods: frozenset[str] = frozenset()
    spans: Mapping[int, int] = field(default_factory=dict)


def unchanged_rows(history: History, loaded: Loaded, *, keeps_inputs: bool) -> Unchanged:
    """Compare each period's checksum with the stored one, if the work could be shared at all."""
    if history.current is None or not _is_worth_comparing(history, history.current, loaded):
        return Unchanged()
    earlier = history.current.tables
    stored = earlier.read("spans")
    if stored["basis"][0] != _basis(history.definition, loaded, keeps_inputs=keeps_inputs):
        return Unchanged()
    # A pooled model moves every score, so a scan that is likely to save nothing is not made.
    is_pooled = loaded.settings.fit == "pooled" and loaded.kept_model is None
    if is_pooled and not opens_alike(earlier, loaded):
        return Unchanged()

    # The periods that a ledger has carried from other runs have no checksum.
    stored = stored.filter(pl.col("checksum") != "")
    periods = frozenset(_checksums(loaded).join(stored, ["period", "checksum"])["period"])
    intact = _intact_spans(stored, earlier)
    layout = loaded.source.layout
    spans = {}
    for number in range(len(layout.spans)):
        labels = tuple(layout.periods_of([number]))
        if labels in intact and periods.issuperset(labels):
            spans[number] = intact[labels]
    return Unchanged(periods=periods, spans=spans)


def opens_alike(earlier: RunTables, loaded: Loaded) -> bool:
    """False if a large source is known to begin with other rows than in an earlier run."""
    if not earlier.has("spans") or earlier.has("segments"):
        return True
    return _opening(loaded) in earlier.read("spans")["opening"]


def spans_table(definition: Definition, loaded: Loaded, *, keeps_inputs: bool) -> RunTables:
    """Write `spans`, unless the table is too small for the next run to gain by it."""
    source = loaded.source
    is_large = len(source.layout.spans) > 1 or source.scan.hashes_in_sql
    if not (is_large or definition.accumulate):
        return RunTables()
    table = _checksums(loaded).with_columns(
        basis=pl.lit(_basis(definition, loaded, keeps_inputs=keeps_inputs)),
        opening=pl.lit(_opening(loaded)),
    )
    return loaded.writer.write("spans", table)


def with_span_sizes(tables: RunTables, writer: TableWriter) -> RunTables:
    """A finished run's tables, in which `spans` has the column `bytes`."""
    for label, segment in tables.each().items():
        if segment.has("spans"):
            size = pl.col("span").replace_strict(_sizes(segment), default=0, return_dtype=pl.Int64)
            tables |= writer.of(label).write(
                "spans", segment.read("spans").with_columns(bytes=size)
            )
    return tables


def _is_worth_comparing(history: History, current: StoredRun, loaded: Loaded) -> bool:
    # A run that is stored inside the database is small, and has no files to share.
    if not (current.run.folder and current.tables.has("spans")):
        return False
    if len(loaded.source.layout.spans) < 2 or loaded.source.problems:
        return False
    if loaded.kept_model:
        return True
    # A model that was stored without its scale of ranks cannot score anything.
    assert history.previous
    return not any(model.is_withheld for model in history.previous.fitted.models.values())


def _intact_spans(stored: pl.DataFrame, earlier: RunTables) -> dict[tuple[str, ...], int]:
    """By their periods, the numbers of the stored spans whose files still have their size."""
    sizes = _sizes(earlier)
    spans = stored.group_by("span").agg("period", pl.first("bytes")).rows()
    return {tuple(periods): span for span, periods, size in spans if sizes.get(span) == size}


def _sizes(tables: RunTables) -> dict[int, int]:
    sizes: Counter[int] = Counter()
    for file in tables.all_files:
        if file.span is not None:
            sizes[file.span] += file.path.stat().st_size
    return dict(sizes)


def _checksums(loaded: Loaded) -> pl.DataFrame:
    layout = loaded.source.layout
    return pl.DataFrame(
        {
            "period": layout.periods or [WHOLE],
            "span": [number for number, span in enumerate(layout.spans) for _ in span],
            "checksum": [f"{checksum:x}" for checksum in loaded.passes.checksums()],
        }
    )


def _opening(loaded: Loaded) -> str:
    return f"{sum(loaded.passes.checksums(partitions=1)):x}"


def _basis(definition: Definition, loaded: Loaded, *, keeps_inputs: bool) -> str:
    layout = loaded.source.layout
    how = [VERSION, _FORM_OF_SPANS, definition.digest(), bool(definition.frozen), keeps_inputs]
    what = [layout.keys, layout.indicators, layout.levels, layout.ordered]
    return hashlib.sha256(to_json([how, what]).encode()).hexdigest()[:32]
