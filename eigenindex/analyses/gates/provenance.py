"""Judging where the data comes from: another source, or a run that was rolled back."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from eigenindex.analyses.gates.reasons import Reason
from eigenindex.analyses.gates.snapshot import Snapshot, rounding
from eigenindex.messages import listed, quoted
from eigenindex.results.lineage import Rejection
from eigenindex.results.run_folder import RunFolder
from eigenindex.results.store import StoredRun
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.sections import SourceSettings
from eigenindex.sources.connectors import connector


def novelties(rejected: RunFolder, restored: RunFolder) -> str:
    """The columns of each period in which a rejected run differs from the one put in its place."""
    if not all(
        one.has("profile") and "mean" in one.schema("profile").names for one in (rejected, restored)
    ):
        return "{}"
    new, old = (folder.read("profile") for folder in (rejected, restored))
    both = new.join(old, ["period", "indicator"], how="left", maintain_order="left")
    slack = rounding(*(both[name].to_numpy() for name in ("mean", "sd", "count")))
    differs = ((pl.col("signature") - pl.col("signature_right")).abs() > slack).fill_null(False)
    differs |= (pl.col("count") != pl.col("count_right")).fill_null(False)
    # An indicator that only the rejected definition had is no change of the data.
    differs |= ~pl.col("period").is_in(old["period"].unique().implode())
    found: dict[str, dict[str, list[float]]] = {}
    rows = both.with_columns(slack=slack).filter(differs, pl.col("signature").is_not_nan())
    for period, name, *marks in rows["period", "indicator", "count", "signature", "slack"].rows():
        found.setdefault(period, {})[name] = marks
    return json.dumps(found, ensure_ascii=False)


def returning(
    rejections: Sequence[Rejection], fingerprints: tuple[str, str], snapshot: Snapshot | None
) -> Iterator[Reason]:
    """A reason for each rolled-back run whose input is here again, whole or a period of it."""
    for one in rejections:
        periods = list(_periods_again(one, snapshot)) if snapshot else []
        if fingerprints[1] == one.data_fingerprint:
            text = f"This is the data of run {one.run_id}, which was rolled back."
        elif fingerprints[0] == one.fingerprint:
            text = f"This is the definition and data of run {one.run_id}, which was rolled back."
        elif periods:
            where = f" in period {listed(label for label, _ in periods)}" * bool(periods[0][0])
            text = (
                f"The values of {quoted(periods[0][1])}{where} are those of run {one.run_id}, "
                "which was rolled back. Mend or remove those rows."
            )
        else:
            continue
        yield Reason("rolled_back", str(one.run_id), "", 1.0, text)


def _periods_again(rejection: Rejection, snapshot: Snapshot) -> Iterator[tuple[str, list[str]]]:
    place = {name: j for j, name in enumerate(snapshot.names)}
    for label, columns in json.loads(rejection.novelties).items():
        if (period := snapshot.by_label.get(label)) and columns.keys() <= place.keys():
            at = [place[name] for name in columns]
            count, signature, slack = np.array(list(columns.values())).T
            close = np.abs(period.figures.signature[at] - signature) <= slack
            if (close & (period.figures.count[at] == count)).all():
                yield label, list(columns)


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
            f"Run {run.run_id} of '{definition.name}' read {old['text'][0]}, and this run reads "
            f"{new['text'][0]} (`gates.source_change`). If they are two indices, change `name` or "
            "`output` in one.",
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
