"""Recall: take this index's turn, and read what earlier runs have left."""

import json
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property

from eigenindex.analyses.changes.comparing import Fitted
from eigenindex.database.connections import Notify
from eigenindex.errors import refusal
from eigenindex.results.store.locks import exclusive_scratch, private_scratch
from eigenindex.results.store.past import Past
from eigenindex.results.store.results import Results, StoredRun
from eigenindex.schemas.definition import Definition


@dataclass(frozen=True)
class RunOptions:
    """How one run departs from the usual."""

    force: bool = False  # run from nothing, also on input that is unchanged or was rolled back
    refit: bool = False  # fit the model of a frozen index
    accept: bool = False  # publish past the gates
    start: bool = False  # begin a ledger where there are no results
    publish: bool = True  # False is `check`: the gates apply, but nothing is written
    preview: bool = False  # a fresh fit that no gate holds, and that writes nothing

    @property
    def publishing(self) -> bool:
        """Whether the run may write to the results."""
        return self.publish and not self.preview

    @property
    def reusing(self) -> bool:
        """Whether the run may keep the current one, or share its work."""
        return self.publishing and not (self.force or self.refit)


@dataclass(frozen=True)
class History:
    """The results of an index as a run finds them."""

    results: Results
    options: RunOptions
    past: Past
    current: StoredRun | None
    segment: str | None = None  # of `by`; `current` is then that segment's part of the run

    @cached_property
    def previous(self) -> Fitted | None:
        """The current run with its model, which unchanged input does not need."""
        own = self.current and self.current.segments.get(None)
        return (own, own.folder.model()) if own else None

    @property
    def next_id(self) -> int:
        """The id of the run that is being made."""
        return self.past.runs[-1].run_id + 1 if self.past.runs else 1

    def of(self, segment: str | None) -> "History":
        """What one segment finds, or without `by` the whole index."""
        current = self.current and self.current.segments.get(segment)
        past = replace(self.past, rejections=[one.of(segment) for one in self.past.rejections])
        return (
            self
            if segment is None and current is self.current
            else History(self.results, self.options, past, current, segment)
        )

    @property
    def definition(self) -> Definition:
        """The index."""
        return self.results.definition


def queue(definition: Definition, options: RunOptions, stack: ExitStack, notify: Notify) -> Results:
    """Get a scratch folder and, to publish, the index's lock. Both last as long as `stack`."""
    if options.publishing:
        scratch = exclusive_scratch(
            definition.results, definition.name, definition.lock_timeout, notify
        )
    else:
        # Dask workers write into it, and they share only the results folder with this machine.
        scratch = private_scratch(definition.results.parent if definition.dask else None)
    return Results(definition, stack.enter_context(scratch), notify)


def recall(results: Results, options: RunOptions) -> History:
    """Read the list of runs, and the current one."""
    past = results.past()
    if not past.runs:
        return History(results, options, past, None)
    # DuckDB does not tell `GDP_scores` from `gdp_scores`, so neither may two indices.
    name, stored = results.definition.name, json.loads(results.find(past.runs).definition)["name"]
    if stored != name:
        raise refusal("results.other_spelling", path=results.path, stored=stored, name=name)
    if options.publishing:
        past = results.withhold_inputs(past)
    return History(results, options, past, results.open(results.find(past.runs)))
