"""The first steps of a run: taking the index's turn, and reading what earlier runs have left."""

import json
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property

from eigenindex.analyses.changes.comparing import FittedRun
from eigenindex.database.connections import Notify
from eigenindex.errors import refusal
from eigenindex.pipeline.options import RunOptions
from eigenindex.results.store.lineage import Rejection
from eigenindex.results.store.locks import exclusive_scratch, private_scratch
from eigenindex.results.store.past import Past
from eigenindex.results.store.results import Results, StoredRun
from eigenindex.schemas.definition import Definition


@dataclass(frozen=True, kw_only=True)
class History:
    """The results of an index, or of one of its segments, as a run finds them.

    Attributes:
        results: Where they are stored.
        past: The list of runs, the rollbacks and the last attempt.
        current: The run that the views show, or one segment's part of it.
        segment: The label of that segment. It is None without `by`.
        whole: For a segment's history, that of the whole index.
    """

    results: Results
    past: Past
    current: StoredRun | None
    segment: str | None = None
    whole: "History | None" = None

    @property
    def definition(self) -> Definition:
        """The index."""
        return self.results.definition

    @property
    def of_index(self) -> "History":
        """The history of the whole index."""
        return self.whole or self

    @property
    def next_id(self) -> int:
        """The id of the run that is being made."""
        if not self.past.runs:
            return 1
        return self.past.runs[-1].run_id + 1

    @cached_property
    def previous(self) -> FittedRun | None:
        """A segment's current run with its model, which is read only when it is needed."""
        if self.current is None:
            return None
        return FittedRun(self.current, self.current.tables.model())

    @cached_property
    def rejections(self) -> list[Rejection]:
        """What identifies the input of each run that was rolled back."""
        if self.whole:
            return [rejection.of(self.segment) for rejection in self.whole.rejections]
        if self.current is None:
            return self.past.rejections
        return self.results.full_rejections(self.past)

    @cached_property
    def only_segment(self) -> "History":
        """The history of an index without `by`, as that of its one segment."""
        return self.of(None)

    def of(self, segment: str | None) -> "History":
        """The history of one segment, which has no current run if the segment is new."""
        current = None
        if self.current:
            current = self.current.segments.get(segment)
        return History(
            results=self.results, past=self.past, current=current, segment=segment, whole=self
        )


def queue(definition: Definition, options: RunOptions, stack: ExitStack, notify: Notify) -> Results:
    """Get a scratch folder and, to publish, the index's lock. Both last as long as `stack`."""
    if options.publishing:
        scratch = exclusive_scratch(
            definition.results, definition.name, definition.lock_timeout, notify
        )
    elif definition.dask:
        # The workers write into it, and they share only the results folder with this machine.
        scratch = private_scratch(definition.results.parent)
    else:
        scratch = private_scratch()
    return Results(definition, stack.enter_context(scratch), notify)


def recall(results: Results, options: RunOptions) -> History:
    """Read the list of runs, and open the current one. Nothing is written."""
    past = results.past()
    if not past.runs:
        return History(results=results, past=past, current=None)
    # DuckDB does not tell `GDP_scores` from `gdp_scores`, so neither may two indices.
    name = results.definition.name
    stored_name = json.loads(results.find(past.runs).definition)["name"]
    if stored_name != name:
        raise refusal("results.other_spelling", path=results.path, stored=stored_name, name=name)
    current = results.find(past.runs)
    if options.publishing and results.reveal_inputs([current]):
        # The run builds on the past as it will be left. That is stored only if the run ends well.
        rejections = [rejection.without_rows() for rejection in past.rejections]
        past = replace(past, rejections=rejections)
        return History(results=results, past=past, current=results.open_without_inputs(current))
    return History(results=results, past=past, current=results.open(current))
