"""Reading the tables and the model of a run, which are immutable files.

`RunTables` is a list of handles to such files. The same class serves a stored run, whose files
are in one folder, and a run that is being made, whose files are partly in scratch and partly in
the folder of the run before it. `table_writer.py` makes new files.

In a stored run's folder, a file's name says what it holds:

- ``weights.00000.parquet`` is a table that is stored in one file.
- ``scores.00003-00001.parquet`` is piece 1 of span 3 of a table that is stored by span.
- ``model.json`` is the fitted model.
- Under `by`, the name ends in the segment's tag, as in ``weights.00000.1f2e3d4c.parquet``.
- An empty file without an extension is a mark, which says what has been done to the run.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from eigenindex.database import sql
from eigenindex.messages.message import message_from_json as message_from_json
from eigenindex.model.batch import SEGMENT
from eigenindex.model.index import FittedIndex
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.results.model_json import from_json
from eigenindex.results.store.registry import slug
from eigenindex.results.upgrade.models import read_model

# The name under which the fitted model stands among the tables.
MODEL = "model"
# The segment of the rows whose `by` is blank, which has only `excluded`. No real label is empty.
NO_SEGMENT = ""


@dataclass(frozen=True, kw_only=True)
class TableFile:
    """One file of a run: where it is now, and which place it has in the run."""

    table: str
    path: Path
    span: int | None = None  # None if the table is not stored by span
    piece: int = 0  # its place among the files of the span
    tag: str = ""  # stands for the segment, as `tag_of` gives it

    @classmethod
    def stored_at(cls, path: Path) -> Self:
        """The file of a stored run that has this path. The module's docstring lists the names."""
        table, *rest = path.stem.split(".")
        if path.suffix != ".parquet":
            return cls(table=table, path=path, tag="".join(rest))
        span_and_piece, *tag = rest
        span, _, piece = span_and_piece.rpartition("-")
        return cls(
            table=table,
            path=path,
            span=int(span) if span else None,
            piece=int(piece),
            tag="".join(tag),
        )

    @property
    def stored_name(self) -> str:
        """The name that the file has, or will have, in the folder of its run."""
        words = [self.table]
        if self.path.suffix == ".parquet" and self.span is None:
            words.append(f"{self.piece:05}")
        elif self.path.suffix == ".parquet":
            words.append(f"{self.span:05}-{self.piece:05}")
        if self.tag:
            words.append(self.tag)
        return ".".join(words) + self.path.suffix


def tag_of(segment: str | None) -> str:
    """What stands for a segment in the names of its files. Its label may be any text."""
    if segment is None:
        return ""
    return slug(segment)


@dataclass(frozen=True)
class RunTables:
    """The tables of a run, of one segment of it, or of what one stage has made.

    ``a | b`` has the tables of both, and takes from `b` any that both have. ``a + b`` has the
    files of both, and is how a table gets the rows of further spans.

    Under `by`, every file begins with the column `k_by`. The tables of one `segment` hide that
    column, so that code which reads them need not know about segments.
    """

    all_files: tuple[TableFile, ...] = ()
    segment: str | None = None
    spans: frozenset[int] | None = None  # the only ones to read, as `within` sets them

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        """The tables in the folder of a stored run, just as they were written."""
        return cls(tuple(map(TableFile.stored_at, folder.iterdir())))

    @classmethod
    def of_segments(cls, segments: Iterable["RunTables"]) -> Self:
        """The tables of a whole run, given those of its segments."""
        return cls(tuple(file for tables in segments for file in tables.all_files))

    def __add__(self, other: "RunTables") -> "RunTables":
        if not self.all_files:
            return other
        return replace(self, all_files=self.all_files + other.all_files)

    def __or__(self, other: "RunTables") -> "RunTables":
        replaced = {(file.table, file.tag) for file in other.all_files}
        kept = (file for file in self.all_files if (file.table, file.tag) not in replaced)
        return replace(self, all_files=tuple(kept)) + other

    def without(self, *tables: str) -> "RunTables":
        """All tables but these."""
        kept = (file for file in self.all_files if file.table not in tables)
        return replace(self, all_files=tuple(kept))

    def of(self, segment: str | None) -> "RunTables":
        """The tables of one segment. None gives all that there are here."""
        if segment is None:
            return replace(self, spans=None)
        return RunTables(tuple(self._by_tag.get(tag_of(segment), ())), segment)

    def each(self) -> dict[str | None, "RunTables"]:
        """The tables of every segment, by its label. Without segments the label is None."""
        if not self.has("segments"):
            return {self.segment: self}
        return {label: self.of(label) for label in self.read("segments")["segment"]}

    def within(self, periods: Iterable[str]) -> "RunTables":
        """The same tables, without the files that hold only other periods.

        This saves reading. The files that remain may still hold other periods too. A table of which
        none remains has its columns, and no rows.
        """
        if not self.has("spans"):
            return self
        wanted = set(periods)
        spans = {span for period, span in self._period_spans if period in wanted}
        return replace(self, spans=frozenset(spans))

    def span_of_period(self) -> dict[str, int]:
        """The span of each period. It is empty for a run too small to list its spans."""
        return dict(self._period_spans)

    def renumbered(self, table: str, spans: Mapping[int, int]) -> "RunTables":
        """A table's files of some spans, as a later run has them.

        `spans` maps the number of each in the later run to its number in this one.
        """
        files = self.by_span(table)
        renumbered = [
            replace(file, span=later_span, piece=piece)
            for later_span, span in spans.items()
            for piece, file in enumerate(files.get(span, ()))
        ]
        return RunTables(tuple(renumbered), self.segment)

    def names(self) -> set[str]:
        """The names of the tables that are here."""
        return set(self._by_table)

    def has(self, table: str) -> bool:
        """Whether this table is here."""
        return table in self._by_table

    def table_files(self, table: str) -> list[TableFile]:
        """The files of a table, in the order of its rows."""
        files = self._by_table.get(table, [])
        if self.spans is None:
            return files
        return [file for file in files if file.span is None or file.span in self.spans]

    def files(self, table: str) -> list[Path]:
        """The paths of the files of a table, in the order of its rows."""
        return [file.path for file in self.table_files(table)]

    def by_span(self, table: str) -> dict[int, list[TableFile]]:
        """The files of a table that is stored by span, under the number of their span."""
        files = defaultdict(list)
        for file in self.table_files(table):
            if file.span is not None:
                files[file.span].append(file)
        return dict(files)

    def size(self, table: str | None = None) -> int:
        """The bytes of a table, or of everything here."""
        files = self.table_files(table) if table else self.all_files
        return sum(file.path.stat().st_size for file in files)

    def rows(self, table: str) -> int:
        """The number of rows in a table, which is 0 if it is not here."""
        return sum(pq.read_metadata(path).num_rows for path in self.files(table))

    def schema(self, table: str) -> pa.Schema:
        """The columns of a table, with their types."""
        schema = pq.read_schema(self._by_table[table][0].path)
        if self.segment is None:
            return schema
        return schema.remove(0)  # the segment's column, which comes first

    def columns(self, table: str) -> list[str]:
        """The names of a table's columns, in any segment. There are none if it is not here."""
        if not self.has(table):
            return []
        if not self.has("segments"):
            return list(self.schema(table).names)
        names = [SEGMENT]
        for tables in self.each().values():
            names += tables.columns(table)
        return list(dict.fromkeys(names))

    def relation(self, table: str) -> str:
        """SQL that reads a table."""
        if self._has_only_other_spans(table):
            return f"(FROM {replace(self, spans=None).relation(table)} LIMIT 0)"
        paths = f"[{', '.join(map(sql.path, self.files(table)))}]"
        if self.segment is not None:
            return f"(SELECT * EXCLUDE ({SEGMENT}) FROM {read_parquet_sql(paths)})"
        return read_parquet_sql(paths, columns_differ=self.has("segments"))

    def scan(self, table: str) -> pl.LazyFrame:
        """A table, not yet read."""
        if self._has_only_other_spans(table):
            return replace(self, spans=None).scan(table).clear()
        rows = pl.scan_parquet(self.files(table), glob=False, hive_partitioning=False)
        if self.segment is None:
            return rows
        return rows.drop(SEGMENT)

    def read(self, table: str) -> pl.DataFrame:
        """A table, in memory."""
        return self.scan(table).collect()

    def arrays(self, table: str) -> dict[int, dict[str, Matrix]]:
        """What `TableWriter.write_arrays` was given for each span."""
        spans = self.by_span(table)
        if not spans:
            return {}
        texts = self.read(table)["arrays"]
        return {
            span: from_json(dict[str, Matrix], text)
            for span, text in zip(spans, texts, strict=True)
        }

    def model(self) -> FittedIndex:
        """The fitted model."""
        return read_model(self.files(MODEL)[0].read_text(encoding="utf-8"))

    @cached_property
    def wordings(self) -> dict[str, str]:
        """For each English text that the tables hold, the message that it came from, as JSON."""
        if not self.has("wordings"):
            return {}
        return dict(self.read("wordings")["text", "message"].rows())

    def message(self, text: str) -> str:
        """A stored text as a message that any language can word, or else as it is."""
        if text not in self.wordings:
            return text
        return message_from_json(self.wordings[text]) or text

    def _has_only_other_spans(self, table: str) -> bool:
        return self.has(table) and not self.table_files(table)

    @cached_property
    def _by_table(self) -> dict[str, list[TableFile]]:
        files = defaultdict(list)
        for file in sorted(self.all_files, key=_row_order):
            files[file.table].append(file)
        return dict(files)

    @cached_property
    def _by_tag(self) -> dict[str, list[TableFile]]:
        files = defaultdict(list)
        for file in self.all_files:
            files[file.tag].append(file)
        return dict(files)

    @cached_property
    def _period_spans(self) -> list[tuple[str, int]]:
        if not self.has("spans"):
            return []
        return self.read("spans")["period", "span"].rows()


def _row_order(file: TableFile) -> tuple[int, bool, int, str]:
    """Sort by span, then by piece, then by segment. A file without a span comes after span 0."""
    return file.span or 0, file.span is None, file.piece, file.tag


def read_parquet_sql(
    patterns: str, *, with_filename: bool = False, columns_differ: bool = False
) -> str:
    """SQL that reads Parquet files, given SQL for a pattern or for a list of them."""
    options = f"filename = {with_filename}, union_by_name = {columns_differ}"
    return f"read_parquet({patterns}, hive_partitioning = false, {options})"
