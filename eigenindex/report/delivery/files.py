"""Writing the current run as files to hand in: a report, a workbook, CSV or Parquet.

The libraries that draw and write are imported where they are used, so that a run whose files
are up to date does not load them.
"""

import filecmp
import hashlib
import json
import os
import re
import secrets
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import duckdb

from eigenindex.database.connections import Notify, plain_errors, reason
from eigenindex.database.disk import swap, sync
from eigenindex.errors import EigenindexError, os_reason, refusal
from eigenindex.messages import joined, msg, quoted
from eigenindex.messages.language import Lang, Language
from eigenindex.report.delivery import delimited, marks
from eigenindex.report.published import Published, Views, current_views, segments_named, settings_of
from eigenindex.results.exported import Exported, exported_text
from eigenindex.results.store.access import copy_access, narrow
from eigenindex.results.store.locks import private_scratch
from eigenindex.results.store.registry import Run
from eigenindex.results.store.results import Results
from eigenindex.results.store.side_files import side_root
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors import connector
from eigenindex.sources.connectors.protocol import same_file

_SLOW_CELLS = 10_000_000
_Places = Mapping[str | None, Path]  # the file of each segment
# Gives a file's content and any warnings, without holding the results open.
_Render = Callable[[], tuple[bytes, list[str]]]


@dataclass
class Delivery:
    """The files that were written, and what must be said about them or about the others."""

    files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Destination:
    """A file to write for an index. Only with `overwrite` may it be one that is not ours."""

    definition: Definition
    path: Path
    notify: Notify
    overwrite: bool = False
    segment: str | None = None  # the only one to write, under `by`

    def report(self, lang: Lang, period: str | None = None) -> Delivery:
        """Write the report on a period, by default the latest. The file's ending says what kind.

        The first segment goes into the file, and each other one into a file beside it.
        """
        done, stem = Delivery(), self.path.stem
        self._claim()
        with self._results() as results:
            with current_views(results, translated=True) as views:
                each = segments_named(views.each(), self.segment)
                paths = [self.path.with_stem(f"{stem}_{end}") for end in file_names(each)]
                places = dict(zip(each, [self.path, *paths[1:]], strict=True))
                unsure = {path: replace(self, path=path)._claim() for path in places.values()}
                stamp = _stamp(views.run, lang, period, self.segment)
                make = _paper if self.path.suffix.lower() == ".docx" else _page
                made = {
                    places[label]: make(own, own.published(period), Language(lang), stamp, places)
                    for label, own in each.items()
                }
            # The named file comes last, since its stamp stands for all of them.
            for path, render in reversed(made.items()):
                content, warnings = render()
                with self._replacing(path) as draft:
                    draft.write_bytes(content)
                    warnings += replace(self, path=path)._keep_old(draft) if unsure[path] else []
                done = Delivery([path, *done.files], [*dict.fromkeys(warnings + done.warnings)])
        return done

    def figures(self, lang: Lang, period: str | None = None) -> Delivery:
        """Write each chart as PNG and SVG into this folder, or each segment's into one below."""
        if self.path.is_file():
            raise refusal("export.not_a_folder", path=self.path)
        from eigenindex.report.paper import figures, outline

        files, warnings = dict[Path, bytes](), list[str]()
        with self._results() as results:
            with current_views(results, translated=True) as views:
                each = segments_named(views.each(), self.segment)
                papers = [
                    outline.paper(v, v.published(period), Language(lang)) for v in each.values()
                ]
            for paper, below in zip(papers, file_names(each) if papers[1:] else [""], strict=True):
                drawn, said = figures.files(paper.charts, period)
                files |= {self.path / below / name: content for name, content in drawn.items()}
                warnings += said
            for path in files:
                replace(self, path=path)._claim()
            for path, content in files.items():
                with self._replacing(path) as draft:
                    draft.write_bytes(content)
        return Delivery([*files], [*dict.fromkeys(warnings)])

    def workbook(self, lang: Lang) -> Delivery:
        """Write the workbook, with every period and segment."""
        self._claim()
        from eigenindex.report.workbook import contents

        with self._results() as results:
            with current_views(results, translated=True) as views:
                files = {v: views.copy(v) for v in contents.LONG_VIEWS if v in views.present}
                parts = [contents.Part.of(own) for own in views.each().values()]
            if (size := contents.cells(files)) > _SLOW_CELLS:
                self.notify(msg("export.slow", size=size))
            with self._replacing(self.path) as draft:
                stamp = _stamp(views.run, lang)
                more = contents.write(draft, results.scratch, parts, files, Language(lang), stamp)
        continued = msg("export.continued", path=self.path, sheets=quoted(more))
        return Delivery([self.path], [continued] if more else [])

    def model(self) -> Delivery:
        """Write the current model as JSON."""
        self._claim()
        with self._results() as results:
            stored = results.open(run := results.find(results.runs()))
            if not run.rows_ranked:
                raise refusal("exported.matrix", run_id=run.run_id)
            fitted = {label: own.folder.model() for label, own in stored.segments.items()}
            model = Exported(settings_of(run), json.loads(run.definition).get("by"), fitted)
            with self._replacing(self.path) as draft:
                draft.write_bytes(exported_text(model).encode())
        return Delivery([self.path])

    def table(self, view: str) -> Delivery:
        """Write one view as CSV or Parquet, by the file's ending."""
        self._check()
        exact = self.path.suffix.lower() == ".parquet"
        with self._results() as results:
            with current_views(results) as views:
                copy = views.copy(view, typed=exact)
            unsure = self._claim(delimited.header(copy))
            with self._replacing(self.path) as draft:
                if not exact:
                    return Delivery([self.path], self._csv(draft, copy, unsure))
                shutil.copyfile(copy, draft)
        return Delivery([self.path])

    def _csv(self, draft: Path, copy: Path, unsure: bool) -> list[str]:
        marked = delimited.write_csv(draft, copy)
        warnings = self._keep_old(draft) if unsure else []
        # The old file stays ours too, in case it cannot be replaced.
        files = [draft, self.path] if self.path.exists() and not self.overwrite else [draft]
        with self._replacing(marks.checksums_file(self.path)) as record:
            record.write_bytes("\n".join(map(marks.checksum, files)).encode())
        return [*warnings, msg("export.apostrophes", marked=marked)] if marked else warnings

    @contextmanager
    def _replacing(self, path: Path) -> Iterator[Path]:
        """A file to write, which takes the place of `path` once it is whole.

        It has the old file's permissions, or else no more than the results and their source.
        """
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.part")
        try:
            draft.touch(exist_ok=False)
            if path.exists():
                copy_access(path, draft)
            else:
                narrow(draft, [self.definition.results, *connector(self.definition).files()])
            yield draft
            sync(draft)
            swap(draft, path, self.definition.lock_timeout, self.notify)
        finally:
            draft.unlink(missing_ok=True)

    def _keep_old(self, draft: Path) -> list[str]:
        """Copy the file that is about to be replaced, and say where to."""
        if filecmp.cmp(self.path, draft, shallow=False):
            return []
        old = self.path.with_stem(f"{self.path.stem}_before_{datetime.now():%Y%m%d_%H%M%S}")
        old.touch(exist_ok=False)
        copy_access(self.path, old)
        shutil.copyfile(self.path, old)
        return [msg("export.kept_old", path=self.path, name=old.name)]

    def _check(self) -> None:
        """Refuse a place that the index reads from or keeps its results in."""
        path, results = self.path, self.definition.results
        to_source = connector(self.definition).role_of(path)
        roles = {
            msg("noun.the_definition"): same_file(path, self.definition.path),
            msg("noun.results_database"): same_file(path, results),
            msg("noun.part_of_results"): path.is_relative_to(results.parent / side_root(results)),
            to_source: bool(to_source),
            msg("noun.folder"): path.is_dir(),
        }
        for role, applies in roles.items():
            if applies:
                raise refusal("export.protected", path=path, role=role)

    def _claim(self, header: bytes = b"") -> bool:
        """Refuse to overwrite somebody's work. Gives whether the file might be that."""
        self._check()
        if self.overwrite or not self.path.exists():
            return False
        if (origin := marks.origin(self.path, header)) == "theirs":
            exported = self.path.suffix.lower() in (".xlsx", ".csv", ".parquet", ".json")
            command = "export" if exported else "report"
            raise refusal("export.edited", path=self.path, command=command)
        return origin == "unsure"

    @contextmanager
    def _results(self) -> Iterator[Results]:
        try:
            with private_scratch() as scratch:
                yield Results(self.definition, scratch, self.notify)
        except duckdb.Error as error:
            said = msg("export.cannot_read", results=self.definition.results, why=reason(error))
            raise EigenindexError(said) from None
        except OSError as error:
            said = msg("export.cannot_write", path=self.path, why=os_reason(error))
            raise EigenindexError(said) from None


def _page(views: Views, run: Published, say: Language, stamp: str, places: _Places) -> _Render:
    from eigenindex.report.page.document import render

    links = [(str(n), "" if n == run.segment else quote(path.name)) for n, path in places.items()]
    page = render(views, run, say, stamp, links if links[1:] else ())
    return lambda: (marks.sealed(page.encode()), [])


def _paper(views: Views, run: Published, say: Language, stamp: str, places: _Places) -> _Render:
    from eigenindex.report.paper import outline, word

    paper = outline.paper(views, run, say)

    def render() -> tuple[bytes, list[str]]:
        content, warnings = word.render(paper, say)
        # One that lacks a figure is written again, in case the font has come.
        return marks.sealed_archive(content, stamp + ("_" if warnings else "")), warnings

    return render


def file_names(labels: Iterable[str | None]) -> list[str]:
    """Periods or segments as parts of file names, which differ in more than letter case."""
    names = [re.sub(r"[^\w-]+", "_", str(label))[:60] for label in labels]
    counts = Counter(map(str.casefold, names))
    return [f"{one}.{n}" if counts[one.casefold()] > 1 else one for n, one in enumerate(names, 1)]


def _stamp(run: Run, lang: Lang, period: str | None = None, segment: str | None = None) -> str:
    """A mark by which a file is known to show this very run."""
    shown = run.index_name, run.run_id, run.fingerprint, run.finished_at, lang, period, segment
    return f"eigenindex {hashlib.sha256(repr(shown).encode()).hexdigest()[:16]}"


def deliver(definition: Definition, notify: Notify) -> Delivery:
    """Bring the files that a definition asks for up to the current run. This never raises.

    The run is already published, and no failure here may make it look as if it were not.
    """
    done = Delivery()
    for file, write, failure in [
        (definition.report, Destination.report, msg("export.no_report")),
        (definition.workbook, Destination.workbook, msg("export.no_workbook")),
    ]:
        if file is None:
            continue
        try:
            with plain_errors(), private_scratch() as scratch:
                results = Results(definition, scratch, notify)
                current = results.find(results.runs())
            if marks.stamp_of(file.out) != _stamp(current, file.lang):
                written = write(Destination(definition, file.out, notify), file.lang)
                done.files += written.files
                done.warnings += written.warnings
        except (Exception, KeyboardInterrupt) as error:
            causes = error.problems if isinstance(error, EigenindexError) else [f"{error!r}."]
            stale = msg("export.stale") if os.path.isfile(file.out) else None  # noqa: PTH113
            done.warnings.append(joined(failure, *causes, stale, msg("export.tries_again")))
    return done
