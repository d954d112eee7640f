"""Validating the columns that identify a row: none may be blank, and no two rows may agree.

pandera validates the keys of the first pass's sample. That settles it for a small table, whose
sample is all of it. Duplicates in a large table can lie in any two batches, so there the keys'
hashes are sorted, and SQL counts the blanks.
"""

from pathlib import Path

import numpy as np
import polars as pl

from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.results.spill_files import room_to_sort
from eigenindex.schemas.inputs import key_schema
from eigenindex.schemas.verdicts import errors_of
from eigenindex.sources.source import Source
from eigenindex.validation.totals import ColumnTotals


def key_problems(source: Source, totals: ColumnTotals, scratch: Path) -> list[Message]:
    """Report keys that are blank or repeated, and periods that are not told apart.

    The hashes in `totals.key_hashes` are used up, to free their memory.
    """
    # Under `on_invalid: exclude`, rows with bad keys have been set aside.
    if source.scan.row_filter:
        return _period_problems(source, totals)

    sample_passes = _sample_passes(totals)
    sample_is_whole_table = totals.sample and totals.sample.rows == source.rows
    if sample_passes and sample_is_whole_table:
        problems = _period_problems(source, totals)
        if not problems:
            totals.key_hashes.clear()
            return []

    # Rows with a blank period would make the periods' counts disagree too.
    problems = _blank_problems(source) or _period_problems(source, totals)
    if not problems and sample_passes and _hashes_all_differ(source, totals, scratch):
        return []
    # Something is wrong, or two hashes are equal. Only now is the costly search in SQL worth it.
    return problems + _duplicate_problems(source)


def _sample_passes(totals: ColumnTotals) -> bool:
    if totals.sample is None:
        return True
    keys = pl.DataFrame(totals.sample.keys)
    not_text = [name for name, dtype in keys.schema.items() if dtype != pl.String]
    return errors_of(key_schema(keys.columns, not_text), keys) is None


def _blank_problems(source: Source) -> list[Message]:
    return [
        msg("keys.empty", name=name, rows=msg("count.rows", n=count), place=source.place)
        for name, count in source.blank_keys().items()
    ]


def _period_problems(source: Source, totals: ColumnTotals) -> list[Message]:
    """Report periods that SQL counted as one and the scan did not, such as 0.0 and -0.0."""
    if source.layout.periods and (totals.rows != source.period_rows).any():
        return [
            msg("keys.period_spellings", name=source.layout.period_key.name, place=source.place)
        ]
    return []


def _duplicate_problems(source: Source) -> list[Message]:
    duplicates = source.duplicate_keys()
    if not duplicates.count:  # two different keys had the same hash
        return []
    problem = msg(
        "keys.duplicate",
        keys=quoted(key.name for key in source.layout.keys),
        place=source.place,
        which=listed(duplicates.first, total=duplicates.count),
    )
    return [problem]


def _hashes_all_differ(source: Source, totals: ColumnTotals, scratch: Path) -> bool:
    """Tell whether no two rows' keys have one hash. That is far cheaper than a GROUP BY.

    The hashes are read now, unless the first pass has kept them.
    """
    kept = totals.key_hashes
    count = sum(map(len, kept)) or source.rows
    hashes = room_to_sort(count, scratch).view(np.uint64)
    start = 0
    for chunk in kept or source.key_hashes():
        hashes[start : start + len(chunk)] = chunk
        start += len(chunk)
    kept.clear()
    hashes.sort()
    return not (hashes[1:] == hashes[:-1]).any()
