"""The tables and the model of one run, as immutable files in a folder."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.database import sql
from eigenindex.database.connections import Connection
from eigenindex.messages.message import from_json as message_of
from eigenindex.model.batch import SEGMENT
from eigenindex.model.index import FittedIndex
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.results.model_json import from_json, to_json
from eigenindex.results.store.registry import slug
from eigenindex.schemas.tables import TABLES
from eigenindex.schemas.tables.checks import check_file, check_table

# The folder of this segment has only `excluded`: the rows whose `by` is blank. No label is empty.
NO_SEGMENT = ""

# Codes and ratings take a byte or less a cell. For measured values, trying doubles the time.
_CELLS = ["raw.list.element", "prepared.list.element"]
_REPETITIVE = {"run_id", "k_period", SEGMENT, "component"} | {
    name for table in TABLES.values() for name, c in table.columns.items() if c.dtype == pl.String
}


@dataclass(frozen=True)
class RunFolder:
    """Each table is a *part*: the file ``<part>.00000.parquet``, or some for each span of periods.

    Every way of writing one checks it against its declaration in `schemas.tables`. A file may
    be shared with other runs through a hard link, so it is replaced and never rewritten.

    Under `by`, each segment has files of its own, which begin with the column `k_by`. The folder of
    one `segment` sees only those, without that column, so a segment is ranked as any index is.
    """

    path: Path
    spans: frozenset[int] | None = None  # the only ones to read
    segment: str | None = None

    @cached_property
    def _tag(self) -> str:
        return "" if self.segment is None else f".{slug(self.segment)}"

    def of(self, segment: str | None) -> "RunFolder":
        """The folder of one segment."""
        return RunFolder(self.path, segment=segment)

    def each(self) -> dict[str | None, "RunFolder"]:
        """The folder of every segment or, without segments, this one."""
        labels = self.read("segments")["segment"] if self.has("segments") else [self.segment]
        return {label: self.of(label) for label in labels}

    def file(self, part: str, span: int | None = None, piece: int = 0) -> Path:
        """The path of one file of a part."""
        within = "" if span is None else f"{span:05}-"
        return self.path / f"{part}.{within}{piece:05}{self._tag}.parquet"

    def files(self, part: str = "") -> list[Path]:
        """The files of a part, or of all, in order."""
        table = TABLES.get(part) if self.segment is not None else None
        if table and table.grain not in ("row", "entity") and "arrays" not in table.columns:
            # It has no spans, so the files of all the other segments need not be listed.
            return [file] if (file := self.file(part)).exists() else []
        start, every = part and f"{part}.", os.listdir(self.path)  # noqa: PTH208 (ten times as fast)
        names = sorted(
            n for n in every if n.startswith(start) and n.endswith(f"{self._tag}.parquet")
        )
        if self.spans is not None:
            # Without any of the spans, one file still gives the columns.
            names = [n for n in names if span_of(n) in (None, *self.spans)] or names[:1]
        return [self.path / name for name in names]

    def by_span(self, part: str = "") -> dict[int, list[Path]]:
        """The files that belong to spans."""
        found: dict[int, list[Path]] = {}
        for file in self.files(part):
            if (span := span_of(file.name)) is not None:
                found.setdefault(span, []).append(file)
        return found

    def within(self, periods: Iterable[str]) -> "RunFolder":
        """The folder without files that hold only other periods."""
        if not self.has("spans"):
            return self
        spans = self.read("spans").filter(pl.col("period").is_in(list(periods)))["span"]
        return replace(self, spans=frozenset(spans))

    def adopt(self, other: "RunFolder", part: str, spans: Mapping[int, int]) -> None:
        """Share another run's files of a part, given what each span's number was there."""
        theirs = other.by_span(part)
        for span, was in spans.items():
            for piece, file in enumerate(theirs.get(was, ())):
                share(file, self.file(part, span, piece))

    def parts(self) -> set[str]:
        """The parts that the run has."""
        return {file.name.partition(".")[0] for file in self.files()}

    def has(self, part: str) -> bool:
        """Whether the run has this part."""
        return bool(self.files(part))

    def size(self, part: str | None = None) -> int:
        """The bytes of a part, or of the whole run."""
        return sum(f.stat().st_size for f in (self.files(part) if part else self.path.iterdir()))

    def rows(self, part: str) -> int:
        """The number of rows in a part."""
        return sum(pq.read_metadata(file).num_rows for file in self.files(part))

    def relation(self, part: str) -> str:
        """SQL that reads a part."""
        files = f"[{', '.join(map(sql.path, self.files(part)))}]"
        if self.segment is not None:
            return f"(SELECT * EXCLUDE ({SEGMENT}) FROM {read_files(files)})"
        return read_files(files, unlike=self.has("segments"))

    def schema(self, part: str) -> pa.Schema:
        """The columns of a part."""
        schema = pq.read_schema(self.files(part)[0])
        return schema if self.segment is None else schema.remove(0)

    def columns(self, part: str) -> list[str]:
        """The names of a part's columns, or none if the run lacks it."""
        each = [own.schema(part).names for own in self.each().values() if own.has(part)]
        whole = [SEGMENT] if each and self.has("segments") else []
        return list(dict.fromkeys(chain(whole, *each)))

    def scan(self, part: str) -> pl.LazyFrame:
        """A part, not yet read."""
        rows = pl.scan_parquet(self.files(part), glob=False, hive_partitioning=False)
        return rows if self.segment is None else rows.drop(SEGMENT)

    def read(self, part: str) -> pl.DataFrame:
        """A part, in memory."""
        return self.scan(part).collect()

    def write(
        self, part: str, rows: pl.DataFrame | pa.Table, span: int | None = None, piece: int = 0
    ) -> None:
        """Write one file of a part."""
        table = as_arrow(rows) if isinstance(rows, pl.DataFrame) else rows
        check_table(part, table)
        self.rewrite(part, table, span, piece)

    def rewrite(self, part: str, table: pa.Table, span: int | None, piece: int = 0) -> None:
        """Write rows that were checked when an earlier run stored them."""
        (file := self.file(part, span, piece)).unlink(missing_ok=True)
        pq.write_table(table := self._marked(table), file, **_options(table))

    def _marked(self, table: pa.Table) -> pa.Table:
        if self.segment is None:
            return table
        label = pa.scalar(self.segment or None, pa.string())
        return table.add_column(0, SEGMENT, pa.repeat(label, len(table)))

    def remove(self, part: str) -> None:
        """Delete a part."""
        for file in self.files(part):
            file.unlink()

    def write_tables(
        self, part: str, tables: Iterable[pa.Table], span: int | None, piece: int = 0
    ) -> None:
        """Write a new file of a part from one table at a time, unless there is none."""
        with ExitStack() as stack:
            writer = None
            for table in map(self._marked, tables):
                check_table(part, table)
                file, schema = self.file(part, span, piece), table.schema
                writer = writer or stack.enter_context(
                    pq.ParquetWriter(file, schema, **_options(table))
                )
                writer.write_table(table)

    def write_arrays(self, part: str, span: int, arrays: dict[str, Matrix]) -> None:
        """Write what a later run would otherwise have to read a span's rows for."""
        self.write(part, pa.table({"arrays": [to_json(arrays)]}), span)

    def arrays(self, part: str) -> dict[int, dict[str, Matrix]]:
        """What `write_arrays` was given, by span."""
        files = {span: file for span, (file,) in self.by_span(part).items()}
        texts = (
            pl.read_parquet(list(files.values()), glob=False, hive_partitioning=False)["arrays"]
            if files
            else ()
        )
        return {n: from_json(dict[str, Matrix], text) for n, text in zip(files, texts, strict=True)}

    def write_empty(self, part: str, keys: pa.Schema) -> None:
        """Write a part that has these keys, its required columns, and no rows."""
        own = as_arrow(pl.DataFrame(schema=TABLES[part].required)).schema
        self.write(part, pa.schema([*keys, *own]).empty_table())

    def write_query(self, part: str, connection: Connection, query: str) -> None:
        """Replace a part with the rows of a query, which may read that part."""
        draft = self.path / "draft"
        if self.segment is not None:
            query = f"SELECT {sql.text(self.segment)} AS {SEGMENT}, * FROM ({query})"
        connection.execute(f"COPY ({query}) TO {sql.text(draft)} (FORMAT parquet)")
        check_file(part, draft)
        self.remove(part)
        draft.rename(self.file(part))

    def message(self, text: str) -> str:
        """A stored text as a message. An early run has only the English."""
        return (text in self.wordings and message_of(self.wordings[text])) or text

    @cached_property
    def wordings(self) -> dict[str, str]:
        """For each stored English text, its message as JSON."""
        return dict(self.read("wordings")["text", "message"].rows()) if self.has("wordings") else {}

    @property
    def model_file(self) -> Path:
        """Where the fitted model is."""
        return self.path / f"model{self._tag}.json"

    def save_model(self, fitted: FittedIndex) -> None:
        """Store the fitted model."""
        self.model_file.write_text(to_json(fitted), encoding="utf-8")

    def model(self) -> FittedIndex:
        """The fitted model."""
        return from_json(FittedIndex, self.model_file.read_text(encoding="utf-8"))


def span_of(name: str) -> int | None:
    """The span that a file of this name belongs to."""
    span, dash, _ = name.split(".")[1].partition("-")
    return int(span) if dash else None


def share(file: Path, target: Path) -> None:
    """Give a file a second name or, where the file system cannot, a copy."""
    try:
        target.hardlink_to(file)
    except OSError:
        shutil.copyfile(file, target)


def as_arrow(frame: pl.DataFrame) -> pa.Table:
    """A frame with the types that every reader of Parquet knows."""
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def _options(table: pa.Table) -> dict[str, Any]:
    schema, cells = table.schema, []
    if "raw" in schema.names:
        some = table["raw"][:256].combine_chunks().flatten()
        cells = _CELLS if len(some.unique()) < 0.9 * len(some) else []
    return {
        "write_batch_size": 65_536,
        "use_dictionary": [name for name in schema.names if name in _REPETITIVE] + cells,
        # Ranks and computed floats hardly compress, and trying costs more than the writing.
        "compression": {
            f.name: "none" if f.type == pa.float64() or f.name == "rank" else "snappy"
            for f in schema
        },
        "write_statistics": [name for name in schema.names if name in ("rank", "run_id", "k0")],
    }


def read_files(patterns: str, named: bool = False, unlike: bool = False) -> str:
    """SQL that reads Parquet files, given SQL for a pattern or a list. `named` adds `filename`.

    Files that are `unlike` may differ in their columns.
    """
    options = f"hive_partitioning = false, filename = {named}, union_by_name = {unlike}"
    return f"read_parquet({patterns}, {options})"
