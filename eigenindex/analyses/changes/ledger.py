"""`accumulate`: the periods that have left the source, and every score that a row has had."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

import polars as pl
import pyarrow as pa

from eigenindex.model.batch import PERIOD, Layout
from eigenindex.results.run_folder import RunFolder, as_arrow
from eigenindex.results.store.results import StoredRun
from eigenindex.schemas.definition import Definition
from eigenindex.sources.reshape.time_fill import ArchivedValues
from eigenindex.sources.scan import spans

_LABEL = pl.col(PERIOD).cast(pl.String)


def rows_in(folder: RunFolder, part: str, periods: Collection[str]) -> pl.LazyFrame:
    """A part's rows of some periods."""
    return folder.within(periods).scan(part).filter(_LABEL.is_in(list(periods)))


def take_periods(
    folder: RunFolder, earlier: RunFolder, part: str, periods: Collection[str]
) -> None:
    """Give a small part an earlier run's rows for some periods, in place of any of its own."""
    if periods and PERIOD in earlier.columns(part):
        old = earlier.read(part).filter(_LABEL.is_in(list(periods)))
        new = (
            folder.read(part).filter(~_LABEL.is_in(list(periods))) if folder.has(part) else old[:0]
        )
        if old.columns == new.columns:
            both = pl.concat([old.cast(new.schema), new]).sort(PERIOD, maintain_order=True)
            folder.write(part, both)


def _as(rows: pl.DataFrame, schema: pa.Schema) -> pa.Table:
    """Rows with another run's columns. One that they lack is NULL."""
    table = as_arrow(rows)
    own = (table[f.name] if f.name in table.column_names else pa.nulls(len(table)) for f in schema)
    return pa.table([x.cast(f.type) for x, f in zip(own, schema, strict=True)], schema.names)


def _versions(stored: StoredRun, periods: Collection[str]) -> pl.DataFrame:
    """The ledger of some periods. A run without one begins it with its scores."""
    if stored.folder.has("ledger"):
        return rows_in(stored.folder, "ledger", periods).collect()
    assert stored.run.finished_at
    return _entries(
        rows_in(stored.folder, "scores", periods), stored.run.run_id, stored.run.finished_at
    )


def _entries(scores: pl.LazyFrame, run_id: int, since: datetime) -> pl.DataFrame:
    grade = "grade" if "grade" in scores.collect_schema() else pl.lit(None, pl.String)
    start = pl.lit(since, pl.Datetime("us", "UTC"))
    stamps = {
        "run_id": pl.lit(run_id, pl.Int64),
        "valid_from": start,
        "valid_to": pl.when(False).then(start),
    }
    return scores.select("^k.*$", "score", grade=grade, **stamps).collect()


def write_ledger(
    folder: RunFolder,
    layout: Layout,
    spans_to_do: Iterable[int],
    earlier: StoredRun | None,
    run_id: int,
    tolerance: float,
) -> None:
    """Close each entry whose score or grade has changed or is gone, and open the new ones."""
    now, keys = datetime.now(UTC), [key.field for key in layout.keys]
    for span in spans_to_do:
        periods = layout.periods_of([span])
        rows = _entries(rows_in(folder, "scores", periods), run_id, now)
        if earlier and len(old := _versions(earlier, periods).cast(rows.schema)):
            standing = pl.col("valid_to").is_null()
            same = (pl.col("score") - pl.col("score_right")).abs() <= tolerance
            same &= pl.col("grade").eq_missing(pl.col("grade_right"))
            staying = old.filter(standing).join(rows, keys).filter(same).select(keys)
            ended = (
                old.filter(standing).join(staying, keys, "anti").with_columns(valid_to=pl.lit(now))
            )
            rest = old.filter(~standing), old.filter(standing).join(staying, keys, "semi")
            rows = pl.concat([*rest, ended, rows.join(staying, keys, "anti")])
        folder.write("ledger", rows, span)


def carry(
    earlier: StoredRun, folder: RunFolder, kept: Sequence[str], parts: Sequence[str], first: int
) -> dict[int, int]:
    """Take over some periods' parts, as spans from `first` on. Gives those that are shared whole.

    What cannot be shared, or is too small for files of its own, is rewritten as one more span.
    """
    old, wanted = earlier.folder, set(kept)
    groups = old.read("spans").group_by("span").agg("period").rows() if old.has("spans") else []
    sizes = dict(old.read("periods")["period", "rows_ranked"].rows())
    alike = all(
        old.has(part)
        and old.schema(part) == folder.schema(part)
        # A file outside the spans is empty, or has the rows of all of them.
        and not (old.file(part).exists() and old.rows(part))
        for part in parts
    )
    whole = [
        (span, own)
        for span, own in sorted(groups)
        if alike and wanted.issuperset(own) and sum(map(sizes.__getitem__, own)) >= spans.SHORTEST
    ]
    shared = {number: span for number, (span, _) in enumerate(whole, first)}
    places = {period: n for n, (_, own) in enumerate(whole, first) for period in own}
    loose, last = wanted.difference(places), first + len(whole)
    for part in parts:
        schema = folder.schema(part)
        if (
            not folder.rows(part)
            and folder.file(part).exists()
            and old.has(part)
            and old.rows(part)
        ):
            # An empty part has only the columns that every run has.
            schema = pa.schema(
                [*schema][: len(earlier.run.keys)] + [*old.schema(part)][len(earlier.run.keys) :]
            )
            folder.rewrite(part, schema.empty_table(), None)
        folder.adopt(old, part, shared)
        if loose and (part == "ledger" or old.has(part)):
            rows = (
                _versions(earlier, loose)
                if part == "ledger"
                else rows_in(old, part, loose).collect()
            )
            folder.rewrite(part, _as(rows, schema), last)
    places |= dict.fromkeys(loose, last)
    own = folder.read("spans")
    # Without a checksum, a period that comes back is ranked anew.
    more = own[[0] * len(kept)].with_columns(
        period=pl.Series(list(places)), span=pl.Series(list(places.values())), checksum=pl.lit("")
    )
    folder.write("spans", pl.concat([own, more]))
    return shared


def archived_values(definition: Definition, stored: StoredRun | None) -> ArchivedValues | None:
    """The values that a ledger has kept for filling gaps."""
    if not (definition.accumulate and stored and stored.folder.has("observed")):
        return None
    if (folder := stored.folder).has("segments"):
        return None
    periods = folder.read("periods")["period"].to_list()
    return ArchivedValues(
        periods, folder.columns("observed"), lambda some: folder.within(some).relation("observed")
    )
