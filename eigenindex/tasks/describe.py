"""Describe: the model, its tables and every finding go into the run's folder."""

import json
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from eigenindex.messages import Message
from eigenindex.messages.message import to_data
from eigenindex.model.batch import PERIOD
from eigenindex.model.preparation import Preparation
from eigenindex.model.tables import figures_table, model_tables, notices_table
from eigenindex.pca_ops.arrays import Vector
from eigenindex.report.summary import Status, Summary, summarise
from eigenindex.results.store import StoredRun
from eigenindex.results.withholding import withhold
from eigenindex.tasks.assess import Assessed
from eigenindex.tasks.compare import Compared
from eigenindex.tasks.recall import Recalled
from eigenindex.tasks.reuse import seal_spans


@dataclass(frozen=True)
class Described:
    """A complete run, with its summary: once it is published, nothing is left that can fail."""

    stored: StoredRun
    summary: Summary


def describe(
    recalled: Recalled, assessed: Assessed, compared: Compared, flow_run_id: str | None
) -> Described:
    """Complete the run's folder."""
    folder, fitted, options = compared.stored.folder, assessed.fitted, recalled.options
    findings = [*assessed.findings, *compared.findings]
    folder.save_model(fitted)
    pieces = [(key, model_tables(model)) for key, model in fitted.models.items()]
    if folder.has("inputs"):
        coded = {k: m.preparation for k, m in fitted.models.items() if m.preparation.stores_codes}
        pieces += [(key, {"dummies": _dummies(one)}) for key, one in coded.items()]
        ends = ((key, model.best_and_worst) for key, model in fitted.models.items())
        pieces += [(key, {"ranges": _ranges(*own)}) for key, own in ends if own is not None]
    pieces += [
        (one.period, {"diagnostics": figures_table(one.figures)}) for one in findings if one.figures
    ]
    for part in dict.fromkeys(part for _, tables in pieces for part in tables):
        frames = [
            tables[part].select(pl.lit(key or None, pl.String).alias(PERIOD), pl.all())
            if fitted.per_period
            else tables[part]
            for key, tables in pieces
            if part in tables
        ]
        folder.write(part, pl.concat(frames))
    findings += [replace(model.findings, period=key) for key, model in fitted.models.items()]
    folder.write("notices", notices_table(findings))
    texts = [text for one in findings for text in [*one.texts, *(f.note for f in one.figures)]]
    if worded := {
        str(t): json.dumps(to_data(t), ensure_ascii=False) for t in texts if isinstance(t, Message)
    }:
        folder.write(
            "wordings", pl.DataFrame({"text": list(worded), "message": list(worded.values())})
        )
    stored = StoredRun(replace(compared.stored.run, flow_run_id=flow_run_id), folder)
    if options.publishing and recalled.definition.keep_inputs is False:
        withhold(folder)
    seal_spans(folder)
    status: Status = (
        "published" if options.publishing else "preview" if options.preview else "checked"
    )
    return Described(stored, summarise(recalled.definition, status, stored))


def _ranges(best: Vector, worst: Vector) -> pl.DataFrame:
    return pl.DataFrame({"best": best, "worst": worst}).with_row_index("position", 1)


def _dummies(preparation: Preparation) -> pl.DataFrame:
    """How each of the weights' indicators is had from the stored inputs."""
    code, fill = preparation.dummies
    places = {"position": np.arange(1, len(code) + 1), "source": preparation.origin + 1}
    return pl.DataFrame(places | {"code": code, "fill": fill}, nan_to_null=True)
