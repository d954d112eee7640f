"""Where a report or an export may be written, and writing it all at once or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eigenindex.database.connections import Notify
from eigenindex.database.disk import swap, sync
from eigenindex.errors import refusal
from eigenindex.messages import msg
from eigenindex.results.access import copy_access, narrow
from eigenindex.results.side_files import side_root
from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors import connector
from eigenindex.sources.connectors.protocol import same_file


def check_destination(path: Path, definition: Definition) -> None:
    """Refuse a place that the index reads from or keeps its results in."""
    results, to_source = definition.results, connector(definition).role_of(path)
    roles = {
        msg("noun.the_definition"): same_file(path, definition.path),
        msg("noun.results_database"): same_file(path, results),
        msg("noun.part_of_results"): path.is_relative_to(results.parent / side_root(results)),
        to_source: bool(to_source),
        msg("noun.folder"): path.is_dir(),
    }
    for role, applies in roles.items():
        if applies:
            raise refusal("export.protected", path=path, role=role)


@contextmanager
def replacing(path: Path, definition: Definition, notify: Notify) -> Iterator[Path]:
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
            narrow(draft, [definition.results, *connector(definition).files()])
        yield draft
        sync(draft)
        swap(draft, path, definition.lock_timeout, notify)
    finally:
        draft.unlink(missing_ok=True)
