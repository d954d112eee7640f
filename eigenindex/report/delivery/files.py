"""Writing the current run as files to hand in: a report, a workbook, CSV or Parquet.

The libraries that draw and write are imported where they are used, so that a run whose files
are up to date does not load them.
"""

import filecmp
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import duckdb

from eigenindex.database.connections import Notify, plain_errors, reason
from eigenindex.errors import EigenindexError, refusal
from eigenindex.messages import joined, msg, quoted
from eigenindex.messages.language import Lang, Language
from eigenindex.report.delivery import marks
from eigenindex.report.delivery.destinations import check_destination, replacing
from eigenindex.report.page.excerpts import read_entities
from eigenindex.report.published import Views, current_views
from eigenindex.results.access import copy_access
from eigenindex.results.locks import private_scratch
from eigenindex.results.registry import Run
from eigenindex.results.store import Results
from eigenindex.schemas.definition import Definition

_SLOW_CELLS = 2_000_000
_NOT_WRITTEN = {"report": msg("export.no_report"), "workbook": msg("export.no_workbook")}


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
        """Write the report on a period, by default the latest."""
        unsure = self._claim(marks.page_origin)
        from eigenindex.report.page.document import render

        with self._scratch() as scratch:
            with self._views(scratch, lang) as views:
                run = views.published(period)
                entities = read_entities(views, run)
            page = render(run, entities, Language(lang), _stamp(views.run, lang, period))
            with self._replacing(self.path) as draft:
                draft.write_bytes(marks.sealed(page.encode()))
                kept = self._keep_old(draft) if unsure else []
        return Delivery([self.path], kept)

    def workbook(self, lang: Lang) -> Delivery:
        """Write the workbook, with every period."""
        self._claim(marks.workbook_origin)
        from eigenindex.report.workbook.contents import (
            LONG_VIEWS,
            MOST_CELLS,
            cells,
            write_workbook,
        )

        say = Language(lang)
        with self._scratch() as scratch:
            with self._views(scratch, lang) as views:
                run = views.published(every_period=True)
                files = {view: views.copy(view) for view in LONG_VIEWS if view in views.present}
            if _SLOW_CELLS < (size := cells(files)) <= MOST_CELLS:
                self.notify(msg("export.slow", size=size))
            with self._replacing(self.path) as draft:
                more = write_workbook(draft, scratch, run, files, say, _stamp(views.run, lang))
        continued = msg("export.continued", path=self.path, sheets=quoted(more))
        return Delivery([self.path], [continued] if more else [])

    def table(self, view: str) -> Delivery:
        """Write one view as CSV or Parquet, by the file's ending."""
        check_destination(self.path, self.definition)
        exact = self.path.suffix.lower() == ".parquet"
        with self._scratch() as scratch:
            with self._views(scratch) as views:
                copy = views.copy(view, typed=exact)
            return self._parquet(copy) if exact else self._csv(copy)

    def _parquet(self, copy: Path) -> Delivery:
        self._claim(marks.parquet_origin)
        with self._replacing(self.path) as draft:
            shutil.copyfile(copy, draft)
        return Delivery([self.path])

    def _csv(self, copy: Path) -> Delivery:
        from eigenindex.report.delivery.delimited import header, write_csv

        unsure = self._claim(lambda path: marks.csv_origin(path, header(copy)))
        with self._replacing(self.path) as draft:
            marked = write_csv(draft, copy)
            warnings = self._keep_old(draft) if unsure else []
            # The old file stays ours too, in case it cannot be replaced.
            files = [draft, self.path] if self.path.exists() and not self.replace else [draft]
            with self._replacing(marks.checksums_file(self.path)) as record:
                record.write_bytes("\n".join(map(marks.checksum, files)).encode())
        if marked:
            warnings.append(msg("export.apostrophes", marked=marked))
        return Delivery([self.path], warnings)

    def _replacing(self, path: Path) -> AbstractContextManager[Path]:
        return replacing(path, self.definition, self.notify)

    def _keep_old(self, draft: Path) -> list[str]:
        """Copy the file that is about to be replaced, and say where to."""
        if filecmp.cmp(self.path, draft, shallow=False):
            return []
        old = self.path.with_stem(f"{self.path.stem}_before_{datetime.now():%Y%m%d_%H%M%S}")
        old.touch(exist_ok=False)
        copy_access(self.path, old)
        shutil.copyfile(self.path, old)
        return [msg("export.kept_old", path=self.path, name=old.name)]

    def _claim(self, origin_of: Callable[[Path], marks.Origin]) -> bool:
        """Refuse to overwrite somebody's work. Gives whether the file might be that."""
        check_destination(self.path, self.definition)
        if self.replace or not self.path.exists():
            return False
        if (origin := origin_of(self.path)) is marks.Origin.THEIRS:
            command = "report" if self.path.suffix.lower().startswith(".htm") else "export"
            raise refusal("export.edited", path=self.path, command=command)
        return origin is marks.Origin.UNSURE

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        try:
            with private_scratch() as scratch:
                yield scratch
        except duckdb.Error as error:
            results = self.definition.results
            raise EigenindexError(
                msg("export.cannot_read", results=results, why=reason(error))
            ) from None
        except OSError as error:
            raise EigenindexError(
                msg("export.cannot_write", path=self.path, why=error.strerror or error)
            ) from None

    def _views(self, scratch: Path, lang: Lang = "en") -> AbstractContextManager[Views]:
        return current_views(Results(self.definition, scratch, self.notify), lang != "en")


def _stamp(run: Run, lang: Lang, period: str | None = None) -> str:
    """A mark by which a file is known to show this very run."""
    shown = repr((run.index_name, run.run_id, run.fingerprint, run.finished_at, lang, period))
    return f"eigenindex {hashlib.sha256(shown.encode()).hexdigest()[:16]}"


def deliver(definition: Definition, notify: Notify) -> Delivery:
    """Bring the files that a definition asks for up to the current run. This never raises.

    The run is already published, and no failure here may make it look as if it were not.
    """
    done = Delivery()
    wanted = {"report": definition.report, "workbook": definition.workbook}
    for kind, file in wanted.items():
        if file is None:
            continue
        try:
            with plain_errors(), private_scratch() as scratch:
                results = Results(definition, scratch, notify)
                current = results.find(results.runs())
            if marks.stamp_of(file.out) != _stamp(current, file.lang):
                to = Destination(definition, file.out, notify)
                written = to.report(file.lang) if kind == "report" else to.workbook(file.lang)
                done.files += written.files
                done.warnings += written.warnings
        except (Exception, KeyboardInterrupt) as error:
            causes = error.problems if isinstance(error, EigenindexError) else [f"{error!r}."]
            stale = msg("export.stale")
            done.warnings.append(
                joined(
                    _NOT_WRITTEN[kind],
                    *causes,
                    stale if os.path.isfile(file.out) else None,  # noqa: PTH113
                    msg("export.tries_again"),
                )
            )
    return done
