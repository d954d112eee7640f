"""The stages of a run, applied to a frame in memory.

This is the only module through which the API, the public tasks and the transformer use the
pipeline. Each function opens a frame as a source, calls the stages that a scheduled run would call,
and gives back values that hold no connection or file, and so can be pickled.

Unless it says otherwise, a function takes the rows of one segment, or of an index without `by`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from eigenindex.analyses import review
from eigenindex.api.frames import arrow_for_duckdb
from eigenindex.api.settings import Settings
from eigenindex.errors import InputError, refusal
from eigenindex.model.batch import Batch
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import WHOLE, FittedIndex, by_model, rankable_rows
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.decomposition.moments import Moments
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.planning.plan import Reuse
from eigenindex.pipeline.planning.planner import plain_plan
from eigenindex.pipeline.segments.blank import tolerated_blank_rows
from eigenindex.pipeline.stages.fit import fit
from eigenindex.pipeline.stages.rank import rank
from eigenindex.pipeline.stages.score import score
from eigenindex.pipeline.stages.standardize import FitInputs, standardize
from eigenindex.pipeline.stages.validate import Validated, validate
from eigenindex.results.store.locks import private_scratch
from eigenindex.results.table_writer import TableWriter
from eigenindex.schemas.tables.reserved import beside_keys
from eigenindex.sources.opening import open_table, travelling_keys
from eigenindex.sources.scan.passes import Passes
from eigenindex.validation.invalid_rows import invalid_by_period


@dataclass(frozen=True)
class Standardization:
    """What the stages up to `standardize` have learned from some rows."""

    _result: FitInputs

    @property
    def preparations(self) -> Mapping[str, Preparation]:
        """The caps, fills and scales of each model, by the model's key."""
        return self._result.preparations

    def moments(self, model_key: str) -> Moments:
        """The means and covariances of the prepared values that a model is fitted to."""
        return self._result.statistics[model_key].moments


@dataclass(frozen=True)
class FittedSegment:
    """The models of one segment, and what there is to say about the rows they were fitted to."""

    fitted: FittedIndex
    findings: Findings


@dataclass(frozen=True)
class PlacedRows:
    """A table about some of a frame's rows, which begins with the frame's own key columns."""

    table: pl.DataFrame
    places: pl.Series  # for each row of the table, its row number in the frame


def validate_rows(frame: pl.DataFrame, settings: Settings) -> None:
    """Raise an `InputError` that lists all that keeps the rows from being fitted."""
    with _opened(frame, settings) as loaded:
        _validated(loaded)


def standardize_rows(frame: pl.DataFrame, settings: Settings) -> Standardization:
    """Validate the rows, and learn their caps, fills, scales, means and covariances."""
    with _opened(frame, settings) as loaded:
        result = standardize(loaded, _validated(loaded))
    # The first pass's statistics have done their work, and some name files that are gone.
    validated = replace(result.validated, statistics={})
    return Standardization(replace(result, validated=validated))


def fit_rows(
    frame: pl.DataFrame, settings: Settings, standardization: Standardization | None = None
) -> FittedSegment:
    """Fit the rows' models. Without their `standardization`, the earlier stages run first."""
    with _opened(frame, settings) as loaded:
        if standardization is None:
            result = standardize(loaded, _validated(loaded))
        else:
            result = standardization._result
        findings = review.fills(result.validated.totals, loaded.source.layout.indicators)
        return FittedSegment(fit(plain_plan(loaded), loaded, result), findings)


def rank_rows(
    frame: pl.DataFrame, settings: Settings, fitted: FittedIndex, view: str
) -> PlacedRows:
    """Score and rank rows with a fitted model, and give the view `scores` or `excluded`."""
    with _opened(frame, _for_scoring(settings), fitted) as loaded:
        validated = _validated_for(loaded, fitted)
        plan = plain_plan(loaded)
        ranked = rank(plan, loaded, score(plan, loaded, validated, fitted))
        return _placed(view, ranked.tables.read(view), frame, loaded)


def prepared_rows(
    frame: pl.DataFrame,
    settings: Settings,
    preparations: Mapping[str, Preparation],
    finish: Callable[[str, Matrix], Matrix],
    fitted: FittedIndex | None = None,
) -> PlacedRows:
    """The keys and the prepared values of the rows that can be ranked, with a column for each.

    Args:
        frame: The rows.
        settings: The settings of the index.
        preparations: The preparation of each model, by the model's key.
        finish: Gives the values to show, from a model's key and some (p, n) prepared values.
        fitted: The index, if the rows are new to it. They are then validated first.
    """
    with _opened(frame, _for_scoring(settings), fitted) as loaded:
        if fitted:
            _validated_for(loaded, fitted)
        layout = loaded.source.layout
        per_period = WHOLE not in preparations

        def of_partition(batches: Iterator[Batch], number: int) -> list[_KeysAndValues]:
            pieces = []
            for batch in batches:
                valid_rows = batch.without(batch.set_aside)
                for model_key, rows in by_model(valid_rows, layout, per_period):
                    if model_key not in preparations:  # no row of that period can be ranked
                        continue
                    preparation = preparations[model_key]
                    rankable = rankable_rows(rows, preparation, layout)
                    values = finish(model_key, preparation.apply(rankable.raw, rankable.groups))
                    # A copy, because the next batch may be read into the same memory.
                    columns = list(map(pl.Series, preparation.names, np.array(values)))
                    pieces.append(
                        _KeysAndValues(pl.DataFrame(rankable.keys), pl.DataFrame(columns))
                    )
            return pieces

        pieces = [piece for part in loaded.passes.over_partitions(of_partition) for piece in part]
        keys = _placed("scores", pl.concat(piece.keys for piece in pieces), frame, loaded)
    values = pl.concat([piece.values for piece in pieces], how="diagonal")
    return PlacedRows(keys.table.hstack(values), keys.places)


def validate_whole(frame: pl.DataFrame, settings: Settings) -> None:
    """Raise for the faults that show only in all segments together, such as two spellings."""
    with _opened(frame, _unfilled(settings)) as loaded:
        if loaded.source.problems:
            raise InputError(*loaded.source.problems)


def limit_blank_segments(
    frame: pl.DataFrame, settings: Settings, segments: Iterable[pl.DataFrame]
) -> None:
    """Raise if the rows without a segment and the segments' invalid rows exceed `max_invalid`.

    `frame` is the whole table, and `segments` has the rows of each of its segments.
    """
    invalid: Counter[str] = Counter()
    for segment_rows in segments:
        with _opened(segment_rows, settings) as loaded:
            invalid.update(invalid_by_period(loaded.source, _validated(loaded).totals))
    with _opened(frame, _unfilled(settings)) as loaded:
        tolerated_blank_rows(loaded, settings, str(settings.by), invalid)


@dataclass(frozen=True)
class _KeysAndValues:
    """Some rows' keys and values. They are kept apart while their names could clash."""

    keys: pl.DataFrame
    values: pl.DataFrame


@contextmanager
def _opened(
    frame: pl.DataFrame, settings: Settings, frozen: FittedIndex | None = None
) -> Iterator[Loaded]:
    """Open a frame as a source, with a scratch folder for the stages' files."""
    indicator_order = frozen.sources if frozen else None
    with private_scratch() as scratch:
        source = open_table(arrow_for_duckdb(frame, settings), settings, scratch, indicator_order)
        with closing(source):
            yield Loaded(
                settings=settings,
                passes=Passes(source),
                writer=TableWriter(scratch),
                kept_model=Reuse(fitted=frozen) if frozen else None,
            )


def _validated(loaded: Loaded) -> Validated:
    return validate(plain_plan(loaded), loaded)


def _for_scoring(settings: Settings) -> Settings:
    """New rows need no weights, outcomes or segment, and any share may be left unranked."""
    return settings.for_scoring().model_copy(update={"by": None})


def _unfilled(settings: Settings) -> Settings:
    """Filling from other periods needs each entity once a period, which is so only by segment."""
    return settings.model_copy(update={"missing": "exclude"})


def _validated_for(loaded: Loaded, fitted: FittedIndex) -> Validated:
    """Validate rows that an index is to score. It must have a model for each of their periods."""
    validated = _validated(loaded)
    if fitted.per_period:
        new_periods = set(loaded.source.layout.periods) - set(fitted.models)
        if new_periods:
            raise refusal("api.no_model", period=min(new_periods))
    return validated


def _placed(view: str, table: pl.DataFrame, frame: pl.DataFrame, loaded: Loaded) -> PlacedRows:
    """Find each row of a stage's table in the user's frame, and give it the user's own keys.

    The stages read rows in any order, and hold keys under names and types of their own.
    """
    keys = loaded.source.layout.keys
    users_keys = pl.DataFrame([frame[key.name] for key in keys])
    stages_keys = travelling_keys(
        arrow_for_duckdb(users_keys, loaded.settings), keys, loaded.scratch
    )
    numbered = pl.DataFrame(stages_keys).with_row_index("row")
    fields = [key.field for key in keys]
    if view == "excluded":
        # Rows may be excluded for a null or repeated key. Any row with that key will do to show it.
        numbered = numbered.unique(fields, keep="first")
    places = table[fields].join(numbered, fields, nulls_equal=True, maintain_order="left")["row"]

    figures = table.drop(fields)
    figures = figures.rename(beside_keys(view, figures.columns, users_keys.columns))
    return PlacedRows(users_keys[places].hstack(figures), places)
