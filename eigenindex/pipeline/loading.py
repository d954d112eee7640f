"""Opening the source of a run, read-only."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from eigenindex.analyses.changes.ledger import archived_values
from eigenindex.pipeline.history import History
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.planning.kept_model import kept_model
from eigenindex.pipeline.planning.plan import Reuse
from eigenindex.pipeline.runner import Runner
from eigenindex.results.table_writer import TableWriter
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.connectors.blocks import read_blocks
from eigenindex.sources.opening import open_source, require_source
from eigenindex.sources.scan.passes import Passes
from eigenindex.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class Loaded:
    """The rows to rank, and where to write what is made of them.

    Attributes:
        settings: How to rank them. In a run this is the whole definition.
        passes: The way to the rows.
        writer: Writes tables into the run's scratch folder.
        kept_model: The model that must score them, if there is one. It is found before the plan
            is made, because the source is opened with its order of indicators.
        rows_of_index: The rows of the whole source, of which these may be one segment's.
    """

    settings: Settings
    passes: Passes
    writer: TableWriter
    kept_model: Reuse | None = None
    rows_of_index: int = 0

    @property
    def source(self) -> Source:
        """The open source."""
        return self.passes.source

    @property
    def definition(self) -> Definition:
        """The settings, for the stages that only a run has. A frame's rows have no definition."""
        assert isinstance(self.settings, Definition)
        return self.settings

    @property
    def scratch(self) -> Path:
        """A folder for files that last no longer than the run."""
        return self.writer.folder


def load(history: History, options: RunOptions, runner: Runner) -> Loaded:
    """Open the source. The caller closes it."""
    definition = history.definition
    read_blocks(definition)
    require_source(definition)
    # Under `by`, each segment has a model of its own.
    kept = None if definition.by else kept_model(history.only_segment, options)
    order = kept.fitted.sources if kept else None
    archived = archived_values(definition, history.current)
    source = open_source(definition, history.results.scratch, runner.notify, order, archived)
    workers = None
    if definition.dask:
        workers = partial(runner.on_cluster, definition.dask)
    return Loaded(
        settings=definition,
        passes=Passes(source, runner.progress, workers),
        writer=history.results.writer,
        kept_model=kept,
        rows_of_index=source.rows,
    )
