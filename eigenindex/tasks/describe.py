"""The parts that describe a run: its model, and what it has to say."""

import numpy as np
import polars as pl

from eigenindex.model import scorer
from eigenindex.model.batch import PERIOD, Layout
from eigenindex.model.findings import Findings
from eigenindex.model.fitted import WHOLE, FittedIndex
from eigenindex.model.preparation import Preparation
from eigenindex.model.tables import figures_table, model_tables, notices_table
from eigenindex.pca_ops.arrays import Integers
from eigenindex.results.run_folder import RunFolder
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.source import Source

_URGENCY = {"warning": 0, "info": 1, "skipped": 2}


class RunFindings(dict[str, Findings]):
    """What this run found, by the key of the model concerned. A frozen model's own stay apart."""

    def __missing__(self, key: str) -> Findings:
        return self.setdefault(key, Findings())

    @property
    def whole(self) -> Findings:
        """The findings about the run as a whole."""
        return self[WHOLE]


def write_model(folder: RunFolder, fitted: FittedIndex, found: RunFindings) -> None:
    """Write the model and the tables about it. This comes last, once all findings are in."""
    folder.save_model(fitted)
    pieces = [(key, model_tables(model)) for key, model in fitted.models.items()]
    if folder.has("inputs"):
        coded = {k: m.preparation for k, m in fitted.models.items() if m.preparation.stores_codes}
        pieces += [(key, {"dummies": _dummies(one)}) for key, one in coded.items()]
    pieces += [(key, {"diagnostics": figures_table(one.figures)}) for key, one in found.items()]
    for part in dict.fromkeys(part for _, tables in pieces for part in tables):
        frames = [
            tables[part].select(pl.lit(key or None, pl.String).alias(PERIOD), pl.all())
            if fitted.per_period
            else tables[part]
            for key, tables in pieces
            if part in tables
        ]
        folder.write(part, pl.concat(frames))
    findings = [*found.items(), *((key, model.findings) for key, model in fitted.models.items())]
    notices = [(key or None, notice) for key, one in findings for notice in one.notices]
    folder.write("notices", notices_table(sorted(notices, key=lambda n: _URGENCY[n[1].level])))


def _dummies(preparation: Preparation) -> pl.DataFrame:
    """How each of the weights' indicators is had from the stored inputs."""
    code, fill = preparation.dummies
    places = {"position": np.arange(1, len(code) + 1), "source": preparation.origin + 1}
    return pl.DataFrame(places | {"code": code, "fill": fill}, nan_to_null=True)


def write_scorer(
    folder: RunFolder, fitted: FittedIndex, source: Source, settings: Settings, found: Findings
) -> None:
    """Write the SQL that scores new rows."""
    if max(len(model.names) for model in fitted.models.values()) > scorer.MOST_INDICATORS:
        found.skip(
            "scorer", f"scoring SQL is written for up to {scorer.MOST_INDICATORS} indicators."
        )
        return
    names = {
        name: scorer.new_column(column.name, settings.codes_of(name))
        for name, column in source.columns.items()
    }
    period = source.layout.keys[-1].name if source.layout.periods else None
    query = scorer.scorer_query(
        fitted, names, period, settings.grades.names if settings.grades else ()
    )
    folder.write("scorer", pl.DataFrame({"sql": [query]}))


def write_periods(folder: RunFolder, layout: Layout, ranked: Integers) -> None:
    """Write the periods in their order, each with its number of ranked rows."""
    periods = {"period": layout.periods or [WHOLE], "rows_ranked": ranked}
    folder.write("periods", pl.DataFrame(periods | {"ordered": layout.ordered}))
