"""Keeping results out of the folders that Prefect deletes when a flow run ends.

A worker that clones a repository does so in a temporary folder. Results beside the definition would
be published there, reported as a success, and lost a moment later.
"""

import re

from eigenindex.errors import refusal
from eigenindex.schemas.definition import Definition

# Prefect does not tell a flow run where these are, so they are known by their names. Python's
# `tempfile` puts eight random characters into each that it makes.
_TEMPORARY_FOLDER = re.compile(
    r""".*/(
        tmp[a-z0-9_]{8}prefect          # a process worker's, unless its pool has a `working_dir`
      | prefect-flow-run-[a-z0-9_]{8}   # that of `prefect flow-run execute`, which containers run
      | runner_storage/[0-9a-f-]{36}    # where a served flow's remote code is fetched to
    )""",
    re.VERBOSE,
)


def require_lasting_results(definition: Definition) -> None:
    """Raise an `InputError` if the results would vanish with one of Prefect's temporary folders."""
    results = definition.results.resolve()
    for folder in results.parents:
        if _TEMPORARY_FOLDER.fullmatch(folder.as_posix()):
            raise refusal("flow.temporary_folder", path=results, folder=folder)
