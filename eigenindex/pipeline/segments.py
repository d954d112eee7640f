"""`by`: each segment is ranked as an index of its own, and all are then joined into one run."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from eigenindex.analyses.changes.ledger import archived_values
from eigenindex.errors import InputError, refusal
from eigenindex.gates.provenance import returning
from eigenindex.gates.reasons import Reason
from eigenindex.gates.segments import late_segments, moved_rows
from eigenindex.messages import msg
from eigenindex.model.batch import PERIOD, SEGMENT, Key
from eigenindex.pipeline.blank_segments import set_aside_blank_segments
from eigenindex.pipeline.continuity import require_same_segments
from eigenindex.pipeline.fingerprint import fingerprints
from eigenindex.pipeline.history import History
from eigenindex.pipeline.loading import Loaded, still_model
from eigenindex.pipeline.stages.compare import Compared, hold_for, new_run, of_the_index
from eigenindex.results.model_json import to_json
from eigenindex.results.run_folder import share
from eigenindex.results.store.results import StoredRun
from eigenindex.sources.scan.passes import Passes

# What a segment has of its own in the list of runs.
_OWN = (
    "fingerprint", "data_fingerprint", "key_columns", "rows_read", "rows_ranked", "rows_excluded",
    "model_run_id",
)  # fmt: skip


def each_segment(recalled: History, loaded: Loaded) -> Iterator[tuple[History, Loaded]]:
    """What each segment's stages start from."""
    options = recalled.options
    must_have_model = recalled.definition.frozen is True and not (options.refit or options.preview)
    openings = loaded.source.segments()
    require_same_segments(recalled, openings)
    for label, opening in openings.items():
        with naming(own := recalled.of(label)):
            if must_have_model and recalled.current and not own.current:
                raise refusal("segments.no_model")
            frozen = still_model(own)
            source = opening(
                frozen.sources if frozen else None, archived_values(own.definition, own.current)
            )
        passes = Passes(source, loaded.passes.progress, loaded.passes.workers)
        yield own, replace(loaded, passes=passes, folder=loaded.folder.of(label), frozen=frozen)


def _placed(recalled: History, segment: str | None, text: str) -> str:
    return msg("segments.says", by=recalled.definition.by, segment=segment, message=text)


@contextmanager
def naming(recalled: History) -> Iterator[None]:
    """Say which segment a problem is in."""
    try:
        yield
    except InputError as error:
        each = (_placed(recalled, recalled.segment, problem) for problem in error.problems)
        raise InputError(*each) from None


def placed(recalled: History, segment: str | None, reasons: list[Reason]) -> list[Reason]:
    """A segment's reasons as reasons of the whole."""
    return [
        replace(one, subject=f"{segment}/{one.subject}", text=_placed(recalled, segment, one.text))
        for one in reasons
    ]


def join(recalled: History, loaded: Loaded, segments: Mapping[str | None, Compared]) -> Compared:
    """One run of all the segments. A reason to hold any of them holds it."""
    definition, folder, prints = recalled.definition, loaded.folder, fingerprints(recalled, loaded)
    set_aside_blank_segments(recalled, loaded, segments.values())
    runs = {label: own.stored.run for label, own in segments.items()}
    returned = list(returning(recalled.past.rejections, prints, None, folder))
    reasons = [] if recalled.options.force else list(returned)
    reasons += [r for label, own in segments.items() for r in placed(recalled, label, own.reasons)]
    for label, old in recalled.current.segments.items() if recalled.current else ():
        if label is None or label in runs:
            continue
        if definition.accumulate:
            for file in [*old.folder.files(), old.folder.model_file]:
                share(file, folder.path / file.name)
            runs[label] = old.run
        elif definition.gates.group_gone:
            text = msg("segments.gone", by=definition.by, segment=label, rows=old.run.rows_ranked)
            reasons.append(Reason("group_gone", label, "", 1.0, text))
    facts = {label: json.dumps({k: getattr(run, k) for k in _OWN}) for label, run in runs.items()}
    folder.write("segments", pl.DataFrame(sorted(facts.items()), ["segment", "run"], orient="row"))
    reasons += of_the_index(recalled, prints, folder)
    reasons += _between_segments(recalled, loaded, segments)
    hold_for(recalled, reasons)
    ranked = sum(own.rows_ranked for own in runs.values())
    run = new_run(recalled, loaded, prints, ranked, max(own.model_run_id for own in runs.values()))
    by = loaded.source.columns[str(definition.by)]
    run = replace(
        run,
        key_columns=to_json([Key(SEGMENT, by.name, by.type), *run.keys]),
        accepted="\n".join(one.text for one in reasons) or None,
        scores_revised=_total(segments, "scores_revised"),
        ranks_revised=_total(segments, "ranks_revised"),
    )
    let_in = {int(one.subject) for one in returned}
    let_in.update(*(own.let_in for own in segments.values()))
    findings = [found for own in segments.values() for found in own.findings]
    return Compared(StoredRun(run, folder), findings, let_in, reasons, loaded.source.layout.periods)


def _between_segments(
    recalled: History, loaded: Loaded, segments: Mapping[str | None, Compared]
) -> list[Reason]:
    """The reasons that show only when the segments of a panel are seen side by side."""
    definition = recalled.definition
    layout = loaded.source.layout
    if not (definition.gates.group_gone and layout.periods and recalled.current):
        return []
    before = recalled.current.folder
    if not before.has("segments") or recalled.current.run.keys[-1].field != PERIOD:
        return []
    by = str(definition.by)
    periods = {label: segment.periods for label, segment in segments.items()}
    return [
        *late_segments(by, layout.keys[-1].type, before, loaded.folder),
        *moved_rows(by, before, loaded.folder, layout.periods, periods),
    ]


def _total(segments: Mapping[str | None, Compared], figure: str) -> int | None:
    each = [getattr(own.stored.run, figure) for own in segments.values()]
    return None if set(each) == {None} else sum(filter(None, each))
