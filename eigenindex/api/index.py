"""Fitting, scoring and ranking a table in memory, and running a definition, with no server."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses import review
from eigenindex.errors import refusal
from eigenindex.messages import msg, quoted
from eigenindex.messages.language import Language
from eigenindex.messages.message import term
from eigenindex.messages.notices import worded_notice
from eigenindex.model.batch import Batch
from eigenindex.model.description.findings import Findings
from eigenindex.model.description.labelling import labelled
from eigenindex.model.description.tables import model_tables, notices_table
from eigenindex.model.index import FittedIndex, by_model, rankable_rows
from eigenindex.model.periods import ordered_together
from eigenindex.model.preparation.selection import in_period
from eigenindex.pca_ops.composite.scoring import reconstruct
from eigenindex.pipeline.history import RunOptions
from eigenindex.pipeline.loading import Loaded
from eigenindex.pipeline.order import fit_rows, rank_rows, run_definition
from eigenindex.pipeline.runner import Runner
from eigenindex.pipeline.stages.validate import Validated, validate
from eigenindex.report.summary import Summary
from eigenindex.results.exported import Exported, exported_text, read_exported
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store.locks import private_scratch
from eigenindex.schemas.definition.loading import load_definition, validated
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.schemas.tables import VIEWS
from eigenindex.schemas.tables.reserved import beside_keys
from eigenindex.sources.opening import open_table, segment_labels, travelling_keys
from eigenindex.sources.relations import wanted_columns
from eigenindex.sources.scan.passes import Passes

_TIMES = pl.Datetime | pl.Time | pl.Duration


def fit(
    frame: Any,
    *,
    entity: str | Sequence[str],
    indicators: Sequence[str] | Mapping[str, Any],
    **settings: Any,
) -> "Index":
    """Fit an index. The keywords are the statistical keys of a definition.

    Raises `InputError`, which lists every problem of the settings or the data.
    """
    checked = validated(Settings, {"entity": entity, "indicators": indicators, **settings})
    checked.require_directions({})
    frame = _as_polars(frame, checked)
    with _loaded(frame, checked) as loaded:
        valid = validate(loaded)
        fitted = fit_rows(loaded, valid, Runner())
        return Index(checked, fitted, review.fills(valid.totals, loaded.source.layout.indicators))


def load(path: str | Path, segment: str | None = None) -> "Index":
    """The index in a file from `Index.save` or `export`. One with `by` needs a segment."""
    if not (path := Path(path).expanduser()).is_file():
        raise refusal("exported.no_file", path=path)
    file = read_exported(path.read_bytes(), path)
    if file.by and segment not in file.fitted:
        raise refusal("api.segment", segments=quoted(file.fitted))
    if segment not in file.fitted:
        raise refusal("segments.none")
    return Index(file.settings, file.fitted[segment], by=file.by, segment=segment)


def run(
    definition: str | Path,
    *,
    force: bool = False,
    refit: bool = False,
    accept: bool = False,
    start: bool = False,
) -> Summary:
    """Do what `eigenindex run` does, without Prefect. A hold raises `HeldError`."""
    options = RunOptions(force=force, refit=refit, accept=accept, start=start)
    return run_definition(load_definition(definition), options, Runner())


@dataclass(frozen=True, repr=False)
class Index:
    """A fitted index. It scores any frame with the same columns, as a frozen model does.

    The index of one `segment` scores only that segment's rows of a frame that has the column `by`.
    """

    settings: Settings
    fitted: FittedIndex
    _found: Findings = field(default_factory=Findings, repr=False)
    by: str | None = None
    segment: str | None = None

    @property
    def notices(self) -> pl.DataFrame:
        """What there is to say about the fit, with the columns of the notices view."""
        models = self.fitted.models.items()
        high_is_bad = self.settings.high_is_bad
        each = (review.of_model(key, model, high_is_bad) + model.findings for key, model in models)
        return notices_table([labelled(found, self.settings) for found in [self._found, *each]])

    def rank(self, frame: Any) -> pl.DataFrame:
        """The rows that can be ranked, best first, with the columns of the scores view."""
        ranked = self._scored(frame, "scores")[1].drop("run_id")
        keys = ranked.columns[: len(self.settings.keys)]
        order = [ranked[name] for name in ["rank", *keys]]
        if self.settings.period:
            order.insert(0, _in_time(ranked[keys[-1]]))
        return ranked.sort([pl.lit(column) for column in order])

    def score(self, frame: Any) -> pl.Series:
        """Each row's score, in the frame's order; null where a row cannot be ranked."""
        frame = self._frame(frame)
        rows, ranked = self._scored(frame, "scores")
        return (
            pl.repeat(None, frame.height, dtype=pl.Float64, eager=True)
            .scatter(rows, ranked["score"])
            .alias("score")
        )

    def excluded(self, frame: Any) -> pl.DataFrame:
        """The rows that cannot be ranked, each with its reason."""
        frame = self._frame(frame)
        excluded = self._scored(frame, "excluded")[1]
        others = frame.filter(~self._in_segment(frame))
        if others.is_empty():
            return excluded
        *keys, reason = excluded.columns
        why = str(msg("api.other_segment", by=self.by, segment=self.segment))
        others = pl.DataFrame([others[key] for key in keys]).with_columns(pl.lit(why).alias(reason))
        return pl.concat([excluded, others])

    def reconstruct(self, frame: Any, components: int | None = None) -> pl.DataFrame:
        """The indicators as the first few kept components describe them, by default all kept.

        Values are in each indicator's units after any transform.
        """
        fitted = self.fitted
        frame = self._frame(frame)
        frame = frame.filter(self._in_segment(frame))
        fewest = min(model.solution.kept for model in fitted.models.values())
        if components is not None and components not in range(1, fewest + 1):
            raise refusal("api.components", count=fewest)
        with self._checked(frame) as (loaded, _):
            source = loaded.source

            def job(batches: Iterator[Batch], number: int) -> list[tuple[pl.DataFrame, ...]]:
                pieces: list[tuple[pl.DataFrame, ...]] = []
                for key, rows in (
                    p for b in batches for p in by_model(b, source.layout, fitted.per_period)
                ):
                    model = fitted.models[key]
                    rows = rankable_rows(rows, model.preparation, source.layout)
                    x = model.preparation.apply(rows.raw, rows.groups)
                    x = reconstruct(model.solution, x, components or model.solution.kept)
                    values = pl.DataFrame(list(map(pl.Series, model.names, np.array(x))))
                    pieces.append((pl.DataFrame(rows.keys), values))
                return pieces

            keys, values = zip(
                *(piece for part in loaded.passes.over_partitions(job) for piece in part),
                strict=True,
            )
            _, named = _named("scores", pl.concat(keys), frame, loaded)
            return named.hstack(pl.concat(values, how="diagonal"))

    def table(self, name: str) -> pl.DataFrame:
        """A table about the model, by the name of its view: weights, loadings, components, …"""
        frames = []
        for key, model in self.fitted.models.items():
            tables = model_tables(model)
            known = [one for one, spec in VIEWS.items() if spec.of_model and one in tables]
            if name not in known:
                raise refusal("api.no_table", name=name, names=", ".join(known))
            table = tables[name].select(VIEWS[name].shown(tables[name].columns))
            if self.fitted.per_period:
                period = str(self.settings.period)
                table = table.rename(beside_keys(name, table.columns, [period]))
                table = table.select(pl.lit(key).alias(period), pl.all())
            frames.append(table)
        return pl.concat(frames)

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, for `load` or for `frozen` in a definition."""
        text = exported_text(Exported(self.settings, None, {None: self.fitted}))
        Path(path).expanduser().write_bytes(text.encode())

    def _overview(self) -> tuple[list[str], pl.DataFrame]:
        key, model = [*self.fitted.models.items()][-1]
        facts = {"indicators": len(self.fitted.sources), "rows": model.rows}
        lead = msg("api.overview", method=term(self.settings.structure.method), **facts)
        warnings = self.notices.filter(level="warning").select("kind", "facts", "message").rows()
        lines = [in_period(key, lead), *(worded_notice(*one[:2]) or one[2] for one in warnings)]
        weights = model_tables(model)["weights"]["indicator", "direction", "weight", "weight_share"]
        return list(map(Language.usual().word, lines)), weights

    def __repr__(self) -> str:
        lines, weights = self._overview()
        with pl.Config(tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True, tbl_rows=30):
            return "\n".join([lines[0], str(weights), *lines[1:]])

    def _repr_html_(self) -> str:
        (lead, *warnings), weights = self._overview()
        items = "".join(f"<li>{escape(one)}</li>" for one in warnings)
        with pl.Config(tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True, tbl_rows=30):
            return f"<p><b>{escape(lead)}</b></p>{weights._repr_html_()}<ul>{items}</ul>"

    @contextmanager
    def _checked(self, frame: pl.DataFrame) -> Iterator[tuple[Loaded, Validated]]:
        # New rows need no weights or outcomes, and any share of them may have gaps.
        with _loaded(frame, self.settings.for_scoring(), self.fitted) as loaded:
            valid, new = (
                validate(loaded),
                set(loaded.source.layout.periods) - set(self.fitted.models),
            )
            if self.fitted.per_period and new:
                raise refusal("api.no_model", period=min(new))
            yield loaded, valid

    def _scored(self, frame: Any, part: str) -> tuple[pl.Series, pl.DataFrame]:
        """A table about the frame's rows, and the place in the frame of each of its rows."""
        frame = self._frame(frame)
        in_segment = self._in_segment(frame)
        frame = frame.filter(in_segment)
        with self._checked(frame) as (loaded, valid):
            rank_rows(loaded, valid, self.fitted, Runner())
            places, table = _named(part, loaded.folder.read(part), frame, loaded)
        return in_segment.arg_true().gather(places), table

    def _frame(self, frame: Any) -> pl.DataFrame:
        return _as_polars(frame, self.settings, self.by)

    def _in_segment(self, frame: pl.DataFrame) -> pl.Series:
        """Which rows are this index's to score. Without the column `by`, all are."""
        named = [name for name in frame.columns if self.by and fold(name) == fold(self.by)]
        if not named:
            return pl.repeat(True, frame.height, eager=True)
        column = frame[self.by if self.by in named else named[0]].to_frame()
        with private_scratch() as scratch:
            labels = pl.Series(segment_labels(_as_arrow(column, self.settings), scratch))
        in_segment = labels.eq_missing(self.segment)
        if not in_segment.any():
            raise refusal("api.no_row_of_segment", by=self.by, segment=self.segment)
        return in_segment


def _in_time(periods: pl.Series) -> pl.Series:
    """Values that sort some periods as time does, where their order can be told."""
    if periods.dtype != pl.String and not periods.dtype.is_integer():
        return periods
    labels = periods.cast(pl.String)
    order = ordered_together(labels.unique(), "BIGINT" if periods.dtype.is_integer() else "VARCHAR")
    if not order:
        return periods
    return labels.cast(pl.Enum(order))


@contextmanager
def _loaded(
    frame: pl.DataFrame, settings: Settings, frozen: FittedIndex | None = None
) -> Iterator[Loaded]:
    table, order = _as_arrow(frame, settings), frozen.sources if frozen else None
    with (
        private_scratch() as scratch,
        closing(open_table(table, settings, scratch, order)) as source,
    ):
        (folder := scratch / "run").mkdir()
        yield Loaded(settings, Passes(source), RunFolder(folder), frozen)


def _as_polars(frame: Any, settings: Settings, by: str | None = None) -> pl.DataFrame:
    """Only the columns that are needed are converted. A pandas index counts among the columns."""
    library = type(frame).__module__.partition(".")[0]
    if library == "pandas" and hasattr(frame, "columns"):
        named = [name for name in frame.index.names if name and name not in frame.columns]
        frame = (frame.reset_index(named) if named else frame).rename(columns=str)
        wanted = set(map(fold, wanted_columns(settings)))
        if wanted <= set(map(fold, frame.columns)):  # or the error lists all that there are
            wanted.add(fold(by or ""))
            frame = frame[[name for name in frame.columns if fold(name) in wanted]]
        try:
            frame = pa.Table.from_pandas(frame, preserve_index=False)
        except (pa.ArrowException, ValueError) as error:
            raise refusal("api.mixed_column", why=error.args[-1]) from None
    elif isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif (
        isinstance(frame, pl.Series)
        or library == "pandas"
        or not hasattr(frame, "__arrow_c_stream__")
    ):
        raise refusal(
            "api.not_a_frame", kind=f"{library}.{type(frame).__name__}".removeprefix("builtins.")
        )
    return frame if isinstance(frame, pl.DataFrame) else pl.DataFrame(pa.table(frame))


def _as_arrow(frame: pl.DataFrame, settings: Settings) -> pa.Table:
    """Arrow has no 128-bit integers, and DuckDB would round some times to microseconds."""
    entity = set(map(fold, settings.entity))
    columns = [
        one.dt.to_string() if isinstance(one.dtype, _TIMES) and fold(one.name) in entity else one
        for one in frame.cast({pl.Int128: pl.Decimal(38, 0)})
    ]
    return pl.DataFrame(columns).to_arrow()


def _named(
    view: str, table: pl.DataFrame, frame: pl.DataFrame, loaded: Loaded
) -> tuple[pl.Series, pl.DataFrame]:
    """The place in the user's frame of each row of a table, and the table with the user's keys."""
    keys, settings, scratch = loaded.source.layout.keys, loaded.settings, loaded.folder.path
    own = pl.DataFrame([frame[key.name] for key in keys])
    places = pl.DataFrame(travelling_keys(_as_arrow(own, settings), keys, scratch))
    fields = places.columns
    found = table[fields].join(places.with_row_index("row"), fields, maintain_order="left")
    rest = table.drop(fields)
    rest = rest.rename(beside_keys(view, rest.columns, own.columns))
    return found["row"], own[found["row"]].hstack(rest)
