"""Stopping a run on a number that looks like a code for "missing" and is not declared as one."""

from collections.abc import Iterator

import numpy as np

from eigenindex.messages import Message, joined, msg, quoted
from eigenindex.model.batch import Batch
from eigenindex.model.missing_codes import EXAMPLES, MOST_DETAILED, described, written
from eigenindex.pca_ops.codes import Suspect, Tails
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.passes import Passes


def code_problems(passes: Passes, settings: Settings, tails: Tails) -> list[str]:
    """A problem for each code. Only where there is one are the rows read again, to name them."""
    names = [*passes.source.layout.indicators, *passes.source.layout.side]
    found = {
        (names[one.column], one.code): one
        for one in tails.suspects()
        if not _is_vouched_for(settings, names[one.column], one.code)
    }
    if not found:
        return []
    detailed = list(found.values())[:MOST_DETAILED]

    def rows(batches: Iterator[Batch], number: int) -> list[list[str]]:
        labels: list[list[str]] = [[] for _ in detailed]
        for batch in batches:
            columns = [*batch.raw, *batch.side.values()]
            for one, own in zip(detailed, labels, strict=True):
                hits = np.flatnonzero(columns[one.column] == one.code)[: EXAMPLES - len(own)]
                own += [quoted([batch.label(row)]) for row in hits]
        return labels

    parts = passes.over_partitions(rows)
    problems: list[str] = [
        joined(
            described(names[one.column], one, [label for part in parts for label in part[n]]),
            _way_out(settings, names[one.column], one),
        )
        for n, one in enumerate(detailed)
    ]
    if rest := [name for name, _ in found][MOST_DETAILED:]:
        problems.append(msg("codes.also_in", names=quoted(rest, 20)))
    return problems


def _is_vouched_for(settings: Settings, name: str, code: float) -> bool:
    one = settings.indicators.get(name)
    if one and (one.categorical or code in (one.min, one.max)):
        return True
    return settings.codes_of(name) == ()


def _way_out(settings: Settings, name: str, suspect: Suspect) -> Message:
    declared, code = settings.codes_of(name) or (), written(suspect.code)
    codes = ", ".join([*map(written, declared), code])
    real = "`missing_codes: []`"
    if declared and name in settings.indicators:
        real = f"`{'min' if suspect.code < suspect.low else 'max'}: {code}`"
    return msg(
        "codes.advice",
        codes=codes,
        code=code,
        which=msg("codes.the_indicator")
        if name in settings.indicators
        else msg("noun.the_definition"),
        keys=real,
    )
