"""Writing the current run as files to hand in: a report, a workbook, CSV or Parquet.

The libraries that draw and write are imported where they are used, so that a run whose files
are up to date does not load them.
"""

import filecmp
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import duckdb

from eigenindex.database.connections import Notify, plain_errors, reason
from eigenindex.database.disk import swap, sync
from eigenindex.errors import EigenindexError, os_reason, refusal
from eigenindex.messages import joined, msg, quoted
from eigenindex.messages.language import Lang, Language
from eigenindex.report.delivery import delimited, marks
from eigenindex.report.published import current_views
from eigenindex.results.access import copy_access, narrow
from eigenindex.results.locks import private_scratch
from eigenindex.results.registry import Run
from eigenindex.results.side_files import side_root
from eigenindex.results.store import Results
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors import connector
from eigenindex.sources.connectors.protocol import same_file

_SLOW_CELLS = 10_000_000


@dataclass
class Delivery:
    """The files that were written, and what must be said about them or about the others."""

    files: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Destination:
    """A file to write for an index. Only with `replace` may it be one that we did not write."""

    definition: Definition
    path: Path
    notify: Notify
    replace: bool = False

    def report(self, lang: Lang, period: str | None = None) -> Delivery:
        """Write the report on a period, by default the latest. The file's ending says what kind."""
        unsure = self._claim()
        if self.path.suffix.lower() == ".docx":
            return self._paper(lang, period)
        from eigenindex.report.page.document import render

        with self._results() as results:
            with current_views(results, lang != "en") as views:
                stamp = _stamp(views.run, lang, period)
                page = render(views, views.published(period), Language(lang), stamp)
            with self._replacing(self.path) as draft:
                draft.write_bytes(marks.sealed(page.encode()))
                return Delivery([self.path], self._keep_old(draft) if unsure else [])

    def _paper(self, lang: Lang, period: str | None) -> Delivery:
        from eigenindex.report.paper import outline, word

        with self._results() as results:
            with current_views(results, lang != "en") as views:
                paper = outline.paper(views, views.published(period), Language(lang))
            content, warnings = word.render(paper, Language(lang))
            # One that lacks a figure is written again, in case the font has come.
            stamp = _stamp(views.run, lang, period) + ("_" if warnings else "")
            with self._replacing(self.path) as draft:
                draft.write_bytes(marks.sealed_archive(content, stamp))
        return Delivery([self.path], warnings)

    def figures(self, lang: Lang, period: str | None = None) -> Delivery:
        """Write each chart as PNG and SVG into this folder."""
        if self.path.is_file():
            raise refusal("export.not_a_folder", path=self.path)
        from eigenindex.report.paper import figures, outline

        with self._results() as results:
            with current_views(results, lang != "en") as views:
                paper = outline.paper(views, views.published(period), Language(lang))
            drawn, warnings = figures.files(paper.charts, period)
            files = {self.path / name: content for name, content in drawn.items()}
            for path in files:
                Destination(self.definition, path, self.notify, self.replace)._claim()
            for path, content in files.items():
                with self._replacing(path) as draft:
                    draft.write_bytes(content)
        return Delivery([*files], warnings)

    def workbook(self, lang: Lang) -> Delivery:
        """Write the workbook, with every period."""
        self._claim()
        from eigenindex.report.workbook import contents

        with self._results() as results:
            with current_views(results, lang != "en") as views:
                run, stamp = views.published(every_period=True), _stamp(views.run, lang)
                files = {v: views.copy(v) for v in contents.LONG_VIEWS if v in views.present}
                standings = contents.standings(views, run)
            if (size := contents.cells(files)) > _SLOW_CELLS:
                self.notify(msg("export.slow", size=size))
            with self._replacing(self.path) as draft:
                more = contents.write(
                    draft, results.scratch, run, files, standings, Language(lang), stamp
                )
        continued = msg("export.continued", path=self.path, sheets=quoted(more))
        return Delivery([self.path], [continued] if more else [])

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
        files = [draft, self.path] if self.path.exists() and not self.replace else [draft]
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
        if self.replace or not self.path.exists():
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


def _stamp(run: Run, lang: Lang, period: str | None = None) -> str:
    """A mark by which a file is known to show this very run."""
    shown = repr((run.index_name, run.run_id, run.fingerprint, run.finished_at, lang, period))
    return f"eigenindex {hashlib.sha256(shown.encode()).hexdigest()[:16]}"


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
