"""Judging whether the data comes from where the current run's did."""

import json
from collections.abc import Iterator

import polars as pl

from eigenindex.analyses.gates.reasons import Reason
from eigenindex.messages import msg
from eigenindex.results.store import StoredRun
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.sections import SourceSettings
from eigenindex.sources.connectors import connector


def source_change(
    definition: Definition, current: StoredRun, data_fingerprint: str
) -> Iterator[Reason]:
    """A reason if other data comes from another place, as when two definitions share a name."""
    run, folder = current.run, current.folder
    if not definition.gates.source_change or data_fingerprint == run.data_fingerprint:
        return
    new = origin(definition)
    old = folder.read("origin") if folder.has("origin") else origin(definition, run.definition)
    if old.join(new, ["file", "part"]).is_empty():
        yield Reason(
            "source_change",
            new["text"][0],
            "",
            1.0,
            msg(
                "gate.source_change",
                run=run.run_id,
                name=definition.name,
                old=old["text"][0],
                new=connector(definition).origin().text,
            ),
        )


def origin(definition: Definition, stored: str | None = None) -> pl.DataFrame:
    """A source in each way that survives some move of its file or of the results.

    `stored` is the definition of an early run, which is taken to have been in the same folder.
    """
    if stored:
        source = SourceSettings.model_validate(
            json.loads(stored)["source"], context={"folder": definition.path.parent}
        )
        definition = definition.model_copy(update={"source": source})
    found = connector(definition).origin()
    return pl.DataFrame({"file": found.addresses, "part": found.part, "text": str(found.text)})
