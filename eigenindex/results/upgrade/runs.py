"""Making up for what format 1 did not keep about its runs, or should not have kept."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from eigenindex.database.connections import Connection
from eigenindex.results.store.lineage import NO_NOVELTIES, Rejection, rejection_of, standing_runs
from eigenindex.results.store.registry import Run
from eigenindex.schemas.definition import masked


def with_unrecorded_rejections(
    rejections: Sequence[Rejection], runs: Sequence[Run]
) -> list[Rejection]:
    """Add a rejection for each run that format 1 rolled back, since it recorded none."""
    by_run = {rejection.run_id: rejection for rejection in rejections}
    current = next((run for run in runs if run.is_current), None)
    if current:
        stood = standing_runs(runs, current, rejections)
        for run in runs:
            if run not in stood and run.run_id not in by_run:
                by_run[run.run_id] = rejection_of(run, stood)
    return [by_run[run_id] for run_id in sorted(by_run)]


def with_novelties(
    rejections: Sequence[Rejection],
    runs: Sequence[Run],
    current: Run,
    novelties_of: Callable[[Run, Run], str],
) -> list[Rejection]:
    """Work out what each run that format 1 rolled back had brought in, if it is still stored.

    `novelties_of` compares a rejected run with the run that it had replaced.
    """
    by_id = {run.run_id: run for run in runs}
    completed = []
    for rejection in rejections:
        run = by_id.get(rejection.run_id)
        if run and rejection.data_fingerprint and rejection.novelties == NO_NOVELTIES:
            # If it replaced no run, or that one is gone, it is compared with the current run.
            replaced = by_id.get(run.replaced_run_id or 0, current)
            rejection = replace(rejection, novelties=novelties_of(run, replaced))
        completed.append(rejection)
    return completed


def mask_credentials(connection: Connection, runs: Sequence[Run]) -> bool:
    """Hide any password that format 1 stored with a definition. Gives whether there was one."""
    changed = False
    for run in runs:
        stored = json.loads(run.definition)
        safe = masked(stored)
        if safe != stored:
            connection.execute(
                "UPDATE _eigenindex.runs SET definition = ? WHERE index_name = ? AND run_id = ?",
                [json.dumps(safe, ensure_ascii=False), run.index_name, run.run_id],
            )
            changed = True
    return changed
