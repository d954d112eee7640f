"""Writing the current run as files to hand in: a page, a paper, figures, a workbook or a table.

The commands `report` and `export` use `Destination`. A run or a rollback ends with
`write_deliverables`, which writes the files that its definition asks for.

While the views are open, no run can publish. So each kind of file first reads all that it needs,
and does its slow work after they are closed. The libraries that draw and write are imported where
they are used, so that a run whose files are up to date does not load them.
"""

import hashlib
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import duckdb

from eigenindex.database.connections import Notify, error_summary, plain_errors
from eigenindex.errors import EigenindexError, os_reason, refusal
from eigenindex.messages import joined, msg, quoted
from eigenindex.messages.language import Lang, Language
from eigenindex.report.delivery import delimited, marks
from eigenindex.report.delivery.replacing import OutputFile
from eigenindex.report.published import Published, Views, current_views, segments_named
from eigenindex.results.exported import Exported, exported_text
from eigenindex.results.store.locks import private_scratch
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import Results
from eigenindex.results.stored_settings import settings_of
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.operation import Deliverable

# A workbook with more cells takes long enough that the user is told of it beforehand.
_SLOW_CELLS = 10_000_000
# A segment's label adds no more than this to the name of its file.
_LONGEST_NAME_PART = 60


@dataclass(frozen=True)
class Delivery:
    """The files that were written, and what must be said about them or about any that were not."""

    files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Rendered:
    """A document's content, and warnings of what it lacks."""

    content: bytes
    warnings: list[str]


@dataclass(frozen=True)
class Destination:
    """A place to write something of an index's current run to.

    Each method raises an `InputError` if the place is not ours to write to, and an
    `EigenindexError` if the results cannot be read or the file cannot be written.

    Attributes:
        definition: The index.
        path: A file or, for `figures`, a folder.
        notify: Is told of any wait.
        overwrite: Whether a file that is not ours, or that was edited, may be replaced.
        segment: Under `by`, the only segment to write a report or figures of.
    """

    definition: Definition
    path: Path
    notify: Notify
    overwrite: bool = False
    segment: str | None = None

    def report(self, lang: Lang, period: str | None = None) -> Delivery:
        """Write the report on a period, by default the latest: a paper for .docx, and else a page.

        The first segment goes into the file, and each other one into a file beside it.
        """
        self._output(self.path).claim()
        say = Language(lang)
        renderers = {}
        with self._results() as results:
            with current_views(results, translated=True) as views:
                segments = segments_named(views.each(), self.segment)
                paths = self._paths_of(segments)
                to_keep = [path for path in paths.values() if self._output(path).claim()]
                stamp = _stamp(views.run, lang, period, self.segment)
                for label, segment_views in segments.items():
                    run = segment_views.published(period)
                    if self.path.suffix.lower() == ".docx":
                        renderers[paths[label]] = _paper(segment_views, run, say, stamp)
                    else:
                        renderers[paths[label]] = _page(segment_views, run, say, stamp, paths)
            warnings: list[str] = []
            # The named file comes last, since its stamp stands for all of them.
            for path, render in reversed(renderers.items()):
                warnings = self._write(path, render(), keep_old=path in to_keep) + warnings
        return Delivery(list(renderers), list(dict.fromkeys(warnings)))

    def _paths_of(self, segments: Mapping[str | None, Views]) -> dict[str | None, Path]:
        """The file of each segment's report."""
        paths = [self.path.with_stem(f"{self.path.stem}_{name}") for name in _file_names(segments)]
        paths[0] = self.path
        return dict(zip(segments, paths, strict=True))

    def _write(self, path: Path, document: _Rendered, *, keep_old: bool) -> list[str]:
        """Write a document, and give all the warnings about it."""
        output = self._output(path)
        warnings = list(document.warnings)
        with output.draft() as draft:
            draft.write_bytes(document.content)
            if keep_old:
                warnings += output.keep_old(draft)
        return warnings

    def figures(self, lang: Lang, period: str | None = None) -> Delivery:
        """Write each chart as PNG and SVG into this folder, or each segment's into one below."""
        if self.path.is_file():
            raise refusal("export.not_a_folder", path=self.path)
        from eigenindex.report.paper import figures, outline

        contents: dict[Path, bytes] = {}
        warnings: list[str] = []
        with self._results() as results:
            with current_views(results, translated=True) as views:
                segments = segments_named(views.each(), self.segment)
                papers = [
                    outline.paper(segment_views, segment_views.published(period), Language(lang))
                    for segment_views in segments.values()
                ]
            folders = [self.path]
            if len(segments) > 1:
                folders = [self.path / name for name in _file_names(segments)]
            for paper, folder in zip(papers, folders, strict=True):
                drawn, font_warnings = figures.files(paper.charts, period)
                contents |= {folder / name: content for name, content in drawn.items()}
                warnings += font_warnings
            # If one file is refused, none is written.
            for path in contents:
                self._output(path).claim()
            for path, content in contents.items():
                self._output(path).write(content)
        return Delivery(list(contents), list(dict.fromkeys(warnings)))

    def workbook(self, lang: Lang) -> Delivery:
        """Write the workbook, with every period and segment."""
        output = self._output(self.path)
        output.claim()
        from eigenindex.report.workbook import contents

        with self._results() as results:
            with current_views(results, translated=True) as views:
                long_views = [view for view in contents.LONG_VIEWS if view in views.present]
                copies = {view: views.copy(view) for view in long_views}
                parts = [contents.Part.of(segment_views) for segment_views in views.each().values()]
            cells = contents.cells(copies)
            if cells > _SLOW_CELLS:
                self.notify(msg("export.slow", size=cells))
            stamp = _stamp(views.run, lang)
            say = Language(lang)
            with output.draft() as draft:
                continued = contents.write(draft, results.scratch, parts, copies, say, stamp)
        warnings: list[str] = []
        if continued:
            warnings.append(msg("export.continued", path=self.path, sheets=quoted(continued)))
        return Delivery([self.path], warnings)

    def model(self) -> Delivery:
        """Write the current model, of every segment, as JSON."""
        output = self._output(self.path)
        output.claim()
        with self._results() as results:
            run = results.find(results.runs())
            stored = results.open(run)
            if not run.rows_ranked:
                raise refusal("exported.matrix", run_id=run.run_id)
            fitted = {label: segment.tables.model() for label, segment in stored.segments.items()}
            model = Exported(settings_of(run), json.loads(run.definition).get("by"), fitted)
            output.write(exported_text(model).encode())
        return Delivery([self.path])

    def table(self, view: str) -> Delivery:
        """Write one view as CSV or Parquet, by the file's ending."""
        output = self._output(self.path)
        # It cannot be claimed yet, since a CSV file is told by the header of the new one.
        output.refuse_if_protected()
        is_parquet = self.path.suffix.lower() == ".parquet"
        warnings = []
        with self._results() as results:
            with current_views(results) as views:
                copy = views.copy(view, typed=is_parquet)
            keep_old = output.claim(delimited.header(copy))
            with output.draft() as draft:
                if is_parquet:
                    shutil.copyfile(copy, draft)
                else:
                    warnings = self._write_csv(draft, copy, keep_old=keep_old)
        return Delivery([self.path], warnings)

    def _write_csv(self, draft: Path, parquet: Path, *, keep_old: bool) -> list[str]:
        """Write a CSV file's draft and record its checksum. Gives any warnings."""
        apostrophes = delimited.write_csv(draft, parquet)
        warnings = []
        if keep_old:
            warnings += self._output(self.path).keep_old(draft)
        if apostrophes:
            warnings.append(msg("export.apostrophes", marked=apostrophes))
        checksums = [marks.checksum(draft)]
        if self.path.exists() and not self.overwrite:
            # The old file stays ours too, in case it cannot be replaced.
            checksums.append(marks.checksum(self.path))
        self._output(marks.checksums_file(self.path)).write("\n".join(checksums).encode())
        return warnings

    def _output(self, path: Path) -> OutputFile:
        return OutputFile(
            path=path, definition=self.definition, notify=self.notify, overwrite=self.overwrite
        )

    @contextmanager
    def _results(self) -> Iterator[Results]:
        """The index's results. Any fault of reading or writing in the block becomes one of ours."""
        try:
            with private_scratch() as scratch:
                yield Results(self.definition, scratch, self.notify)
        except duckdb.Error as error:
            problem = msg(
                "export.cannot_read", results=self.definition.results, why=error_summary(error)
            )
            raise EigenindexError(problem) from None
        except OSError as error:
            problem = msg("export.cannot_write", path=self.path, why=os_reason(error))
            raise EigenindexError(problem) from None


def _page(
    views: Views, run: Published, say: Language, stamp: str, paths: Mapping[str | None, Path]
) -> Callable[[], _Rendered]:
    """Read what a page needs. The function that this gives finishes it without the views."""
    from eigenindex.report.page.document import render

    # A page links to those of the other segments. Its own entry has no address.
    links = []
    if len(paths) > 1:
        addresses = {label: quote(path.name) for label, path in paths.items()}
        addresses[run.segment] = ""
        links = [(str(label), address) for label, address in addresses.items()]
    page = render(views, run, say, stamp, links)
    return lambda: _Rendered(marks.with_checksum(page.encode()), [])


def _paper(views: Views, run: Published, say: Language, stamp: str) -> Callable[[], _Rendered]:
    """Read what a paper needs. The function that this gives finishes it without the views."""
    from eigenindex.report.paper import outline, word

    paper = outline.paper(views, run, say)

    def render() -> _Rendered:
        content, warnings = word.render(paper, say)
        if warnings:
            # With another stamp, one that lacks a figure is written again, when the font may be in.
            return _Rendered(marks.sealed_archive(content, f"{stamp}_"), warnings)
        return _Rendered(marks.sealed_archive(content, stamp), [])

    return render


def _file_names(labels: Iterable[str | None]) -> list[str]:
    """Segments' labels as parts of file names, which differ in more than letter case.

    >>> _file_names(["North/East", "west", "West"])
    ['North_East', 'west.2', 'West.3']
    """
    names = [re.sub(r"[^\w-]+", "_", str(label))[:_LONGEST_NAME_PART] for label in labels]
    counts = Counter(map(str.casefold, names))
    distinct = []
    for number, name in enumerate(names, 1):
        if counts[name.casefold()] > 1:
            distinct.append(f"{name}.{number}")
        else:
            distinct.append(name)
    return distinct


def _stamp(run: Run, lang: Lang, period: str | None = None, segment: str | None = None) -> str:
    """A mark by which a file is known to show this very run, in this way."""
    shown = (run.index_name, run.run_id, run.fingerprint, run.finished_at, lang, period, segment)
    return f"eigenindex {hashlib.sha256(repr(shown).encode()).hexdigest()[:16]}"


def write_deliverables(definition: Definition, notify: Notify) -> Delivery:
    """Bring the report and the workbook that a definition asks for up to the current run.

    This never raises, and a failure is a warning. The run is already published, and nothing here
    may make it look as if it were not.
    """
    deliveries = []
    if definition.report:
        failure = msg("export.no_report")
        deliveries.append(
            _update(definition, definition.report, Destination.report, failure, notify)
        )
    if definition.workbook:
        failure = msg("export.no_workbook")
        deliveries.append(
            _update(definition, definition.workbook, Destination.workbook, failure, notify)
        )
    files = []
    warnings = []
    for delivery in deliveries:
        files += delivery.files
        warnings += delivery.warnings
    return Delivery(files, warnings)


def _update(
    definition: Definition,
    file: Deliverable,
    write: Callable[[Destination, Lang], Delivery],
    failure: str,
    notify: Notify,
) -> Delivery:
    """Write one file unless it shows the current run. If that fails, warn with `failure` first."""
    try:
        with plain_errors(), private_scratch() as scratch:
            results = Results(definition, scratch, notify)
            current = results.find(results.runs())
        if marks.stamp_of(file.out) == _stamp(current, file.lang):
            return Delivery()
        return write(Destination(definition, file.out, notify), file.lang)
    except EigenindexError as error:
        causes = list(error.problems)
    except (Exception, KeyboardInterrupt) as error:
        causes = [f"{error!r}."]
    # Unlike `Path.is_file`, this does not raise for a folder that may not be read.
    if os.access(file.out, os.F_OK) and not file.out.is_dir():
        causes.append(msg("export.stale"))
    return Delivery([], [joined(failure, *causes, msg("export.tries_again"))])
