"""Make one table of several files, each of which has a row per entity and period already.

The keys are the names, codes and periods that the files share, or what `--key` names. Then:

    files with the same columns and no row in common     are stacked      a file for each year
    files with one row for each key                      are matched      a file for each indicator
    a file with fewer keys than the others               is looked up     province to region

No row is lost, except for those of a lookup that nothing refers to. The notes list what each file
lacks.
"""

from collections import Counter
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.layout.annotations import HEADING
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping.aligning import (
    Frames,
    align_key_types,
    align_names,
    shared_columns,
)
from eigenindex.importing.shaping.roles import ATTRIBUTES, by_place, distinct, role_of
from eigenindex.importing.table import ImportedTable, distinct_names, require_columns
from eigenindex.importing.vocabulary import is_code_name, is_period_name
from eigenindex.messages import Message, listed, msg, quoted

# In a lookup, the label of the table that the other files add their columns to.
_MAIN = ""
# The user has to check each entity that a file lacks, so many are listed.
_MOST_LISTED = 40

# The table of each file, by the file's label.
Tables = dict[str, ImportedTable]


def combine_files(tables: Tables, options: ReadingOptions) -> ImportedTable:
    """Combine two or more files. The result has each file's notes, and then those on combining.

    Raises:
        InputError: If the files share no key, or if the keys do not tell a file's rows apart.
    """
    notes = []
    for file, table in tables.items():
        notes += [msg("phrase.in_file", file=file, problem=note) for note in table.notes]
    frames, aligning_notes = align_names(_frames_of(tables))
    combined = _combine_aligned(_with_frames(tables, frames), options.key)
    return replace(combined, notes=notes + aligning_notes + combined.notes)


def _frames_of(tables: Tables) -> Frames:
    return {file: table.frame for file, table in tables.items()}


def _with_frames(tables: Tables, frames: Frames) -> Tables:
    return {file: replace(tables[file], frame=frame) for file, frame in frames.items()}


def _combine_aligned(tables: Tables, given_keys: tuple[str, ...] = ()) -> ImportedTable:
    """Stack, match or look up files. The result's notes are only those on how that was done."""
    first, *others = tables.values()
    if not others:
        return replace(first, notes=[])
    frames = _frames_of(tables)
    shared = shared_columns(frames)
    keys = require_columns(given_keys, shared, "--key") or _find_keys(frames, shared)
    frames, notes = align_key_types(frames, keys)
    tables = _with_frames(tables, frames)

    finer_files = _files_with_more_keys(frames, keys)
    if finer_files:
        main = _combine_aligned({file: tables[file] for file in finer_files})
        lookups = {file: table for file, table in tables.items() if file not in finer_files}
        notes += [*main.notes, msg("read.looked_up", files=listed(lookups), names=quoted(keys))]
        combined = _join({_MAIN: main} | lookups, keys)
    elif _continue_each_other(list(frames.values()), keys):
        parts = [frame[first.frame.columns] for frame in frames.values()]
        notes.append(msg("read.stacked_files"))
        combined = replace(first, frame=pl.concat(parts, how="vertical_relaxed"), notes=[])
    else:
        notes.append(msg("read.matched", names=quoted(keys)))
        combined = _join(tables, keys)
    return replace(combined, notes=notes + combined.notes)


def _find_keys(frames: Frames, shared: list[str]) -> list[str]:
    """Pick the shared columns that identify rows. Periods alone are not enough to match on."""
    keys = [name for name in shared if _identifies_rows(name, list(frames.values()))]
    if all(map(is_period_name, keys)):
        have = msg("combine.nothing_shared")
        if shared:
            have = msg("combine.only_shared", names=quoted(shared))
        raise refusal("combine.no_key", have=have)
    # Flags and headings differ between files, and would keep one entity's rows apart.
    essential = [name for name in keys if role_of(name) not in ATTRIBUTES and name != HEADING]
    suffice = all(distinct(frame, essential) == distinct(frame, keys) for frame in frames.values())
    if suffice and not all(map(is_period_name, essential)):
        return essential
    return keys


def _identifies_rows(name: str, frames: list[pl.DataFrame]) -> bool:
    """Tell whether a column holds periods, or names or codes that vary."""
    if is_period_name(name):
        return True
    # A text that is the same all down each file, such as a unit, describes that file.
    varies = any(frame[name].n_unique() > 1 for frame in frames)
    return varies and (is_code_name(name) or not frames[0][name].dtype.is_numeric())


def _files_with_more_keys(frames: Frames, keys: list[str]) -> list[str]:
    """List the files that have several rows for a key, as a panel has beside a list of regions.

    Raises:
        InputError: If all files do, or if no other column tells such a file's rows apart.
    """
    finer_files = [file for file, frame in frames.items() if distinct(frame, keys) < frame.height]
    for file in finer_files:
        frame = frames[file]
        its_keys = [
            name for name in frame.columns if name in keys or _identifies_rows(name, [frame])
        ]
        if len(finer_files) == len(frames) or distinct(frame, its_keys) < frame.height:
            repeated = frame[keys].filter(frame[keys].is_duplicated()).row(0)
            key = _quote_key(repeated)
            raise refusal("combine.repeated_key", file=file, key=key, names=quoted(keys))
    return finer_files


def _continue_each_other(frames: list[pl.DataFrame], keys: list[str]) -> bool:
    """Tell whether the files are more rows of one table, as with a file for each year."""
    columns = set(frames[0].columns)
    if any(set(frame.columns) != columns for frame in frames):
        return False
    for name in columns:
        if len({frame[name].dtype.is_numeric() for frame in frames if frame[name].count()}) > 1:
            return False
    if pl.concat(frame[keys] for frame in frames).is_duplicated().any():
        return False
    # Files of names and one column `value` are more likely an indicator each.
    return len(columns) - len(keys) > 1 or any(map(is_period_name, keys))


def _join(tables: Tables, keys: list[str]) -> ImportedTable:
    """Put files side by side. A column whose name several files use is called after its file."""
    frames = _frames_of(tables)
    uses = Counter(name for frame in frames.values() for name in frame.columns)
    origins = []
    proposed_names = list(keys)
    for file, frame in frames.items():
        values = [name for name in frame.columns if name not in keys]
        stem = file.rsplit(".", 1)[0]
        for name in values:
            origins.append((file, name))
            if file == _MAIN or uses[name] == 1:
                proposed_names.append(name)
            elif len(values) == 1:
                proposed_names.append(stem)
            else:
                proposed_names.append(f"{stem} {name}")

    names, renaming_notes = distinct_names(proposed_names)
    joined = _join_frames(frames, keys)
    joined.columns = names
    readings = {}
    labels = {}
    units = {}
    for new_name, (file, name) in zip(names[len(keys) :], origins, strict=True):
        readings[new_name] = list(tables[file].readings.get(name, []))
        if file != _MAIN:
            readings[new_name].insert(0, msg("remark.from_file", file=file))
        if name in tables[file].labels:
            labels[new_name] = tables[file].labels[name]
        if name in tables[file].units:
            units[new_name] = tables[file].units[name]
    notes = _notes_on_unmatched(frames, keys) + renaming_notes
    return ImportedTable(frame=joined, notes=notes, readings=readings, labels=labels, units=units)


def _join_frames(frames: Frames, keys: list[str]) -> pl.DataFrame:
    """Join frames into the keys and then each one's other columns. Only `_MAIN` limits the rows.

    The columns are named by position, since the user's names may clash or be patterns to polars.
    """
    key_names = [f"key{position}" for position in range(len(keys))]
    parts = []
    for number, frame in enumerate(frames.values()):
        values = [name for name in frame.columns if name not in keys]
        part = frame[[*keys, *values]]
        part.columns = [*key_names, *(f"{number}:{position}" for position in range(len(values)))]
        parts.append(part)
    joined = parts[0]
    for part in parts[1:]:
        joined = joined.join(
            part,
            key_names,
            how="left" if _MAIN in frames else "full",
            coalesce=True,
            nulls_equal=True,
            maintain_order="left_right",
        )
    return joined


def _notes_on_unmatched(frames: Frames, keys: list[str]) -> list[Message]:
    """Say which entities each file lacks, and then which periods."""
    entity_keys = [key for key in keys if not is_period_name(key)]
    period_keys = [key for key in keys if is_period_name(key)]
    notes = []
    for names in filter(None, [entity_keys, period_keys]):
        present = {file: _key_frame(frame, names) for file, frame in frames.items()}
        expected = present.pop(_MAIN) if _MAIN in present else pl.concat(present.values())
        expected = expected.unique(maintain_order=True)
        for file, its_keys in present.items():
            lacking = expected.join(
                its_keys, its_keys.columns, "anti", nulls_equal=True, maintain_order="left"
            )
            if lacking.height:
                first_keys = map(_quote_key, lacking.head(_MOST_LISTED).rows())
                absent = listed(first_keys, _MOST_LISTED, lacking.height)
                notes.append(msg("read.not_in_file", file=file, names=absent))
    return notes


def _key_frame(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    return by_place(frame[name] for name in names)


def _quote_key(key: tuple[object, ...]) -> Message:
    parts = ["∅" if part is None else str(part) for part in key]
    return quoted([", ".join(parts)])
