"""Several files as one table: stacked, matched row by row, or looked up."""

from collections import Counter
from dataclasses import replace

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.groups import same_places, short_name
from eigenindex.importing.layout.annotations import HEADING
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.shaping.roles import ATTRIBUTES, by_place, distinct, role_of
from eigenindex.importing.table import ImportedTable, distinct_names, named
from eigenindex.importing.vocabulary import is_code_name, is_period_name
from eigenindex.messages import Message, listed, msg, quoted
from eigenindex.schemas.definition.settings import fold

Frames = dict[str, pl.DataFrame]


def combine(tables: dict[str, ImportedTable], options: ReadingOptions) -> ImportedTable:
    """Match the rows of several files, given by name, and keep every one of them."""
    notes = [
        msg("phrase.in_file", file=file, problem=note)
        for file, table in tables.items()
        for note in table.notes
    ]
    frames = _with_shared_names({file: table.frame for file, table in tables.items()}, notes)
    tables = {file: replace(tables[file], frame=frame) for file, frame in frames.items()}
    return _combined(tables, options.key, notes)


def _shared(frames: Frames) -> list[str]:
    first, *others = frames.values()
    return [name for name in first.columns if all(name in one.columns for one in others)]


def _with_shared_names(frames: Frames, notes: list[Message]) -> Frames:
    """The first file's names for the columns of periods and entities, and for places."""
    spelling = {fold(name): name for frame in reversed(frames.values()) for name in frame.columns}
    frames = {file: frame.rename(lambda n: spelling[fold(n)]) for file, frame in frames.items()}
    earlier: list[pl.DataFrame] = []
    for file, frame in frames.items():
        for old, new in _counterparts(frame, earlier).items():
            frames[file] = frame = frame.rename({old: new})
            notes.append(msg("read.same_column", file=file, old=old, new=new))
        earlier.append(frame)
    for name in _shared(frames):
        columns = [frame[name] for frame in frames.values()]
        if any(column.dtype != pl.String for column in columns):
            continue
        if places := same_places(one.drop_nulls().unique(maintain_order=True) for one in columns):
            frames = {
                file: one.with_columns(one[name].replace(places)) for file, one in frames.items()
            }
            pairs = (msg("read.pair", old=old, new=new) for old, new in places.items())
            notes.append(msg("read.same_places", pairs=listed(pairs, 40)))
    return frames


def _counterparts(frame: pl.DataFrame, earlier: list[pl.DataFrame]) -> dict[str, str]:
    """A file's period and entity columns, where earlier files call them something else."""
    found = {}
    own = [name for name in frame.columns if is_period_name(name)]
    theirs = {n: one[n].dtype for one in earlier for n in one.columns if is_period_name(n)}
    if len(own) == len(theirs) == 1 and own[0] not in theirs:
        ((name, kind),) = theirs.items()
        periods = {
            period for one in earlier if name in one.columns for period in one[name].unique()
        }
        if kind == frame[own[0]].dtype and not periods.isdisjoint(frame[own[0]].unique()):
            found[own[0]] = name
    texts = [one for one in frame if one.dtype == pl.String and one.n_unique() > 2]
    if not earlier or any(one.name in earlier[0].columns for one in texts):
        return found
    for column in texts:
        names = set(map(short_name, column.drop_nulls().unique()))
        for other in earlier[0]:
            if other.dtype == pl.String and other.name not in frame.columns:
                known = set(map(short_name, other.drop_nulls().unique()))
                if 2 * len(names & known) > max(len(known), 4):
                    return found | {column.name: other.name}
    return found


def _combined(
    tables: dict[str, ImportedTable], given: tuple[str, ...], notes: list[Message]
) -> ImportedTable:
    if len(tables) == 1:
        return next(iter(tables.values()))
    frames = {file: table.frame for file, table in tables.items()}
    shared = _shared(frames)
    keys = named(given, shared, "--key") or _keys(list(frames.values()), shared)
    mixed = [key for key in keys if len({frame[key].dtype for frame in frames.values()}) > 1]
    for key in mixed:
        digits = _digits([frame[key] for frame in frames.values()])
        notes += [msg("read.zeros_restored", name=key, n=digits)] if digits else []
        for file, frame in frames.items():
            frames[file] = frame.with_columns(frame[key].cast(pl.String).str.zfill(digits))
    tables = {file: replace(tables[file], frame=frame) for file, frame in frames.items()}
    finer = [file for file, frame in frames.items() if distinct(frame, keys) < frame.height]
    for file in finer:
        frame = frames[file]
        labels = [name for name in frame.columns if name in keys or _identifies(name, [frame])]
        if len(finer) == len(frames) or distinct(frame, labels) < frame.height:
            key = _label(frame[keys].filter(frame[keys].is_duplicated()).row(0))
            raise refusal("combine.repeated_key", file=file, key=key, names=quoted(keys))
    if finer:
        main = _combined({file: tables[file] for file in finer}, (), notes)
        lookups = {file: table for file, table in tables.items() if file not in finer}
        notes.append(msg("read.looked_up", files=listed(lookups), names=quoted(keys)))
        return _joined({"": main} | lookups, keys, notes)
    if _continue_each_other(list(frames.values()), keys):
        first = next(iter(tables.values()))
        parts = [frame[first.frame.columns] for frame in frames.values()]
        notes.append(msg("read.stacked_files"))
        return replace(first, frame=pl.concat(parts, how="vertical_relaxed"), notes=notes)
    notes.append(msg("read.matched", names=quoted(keys)))
    return _joined(tables, keys, notes)


def _digits(columns: list[pl.Series]) -> int:
    """The one length of the codes that kept their leading zeros, where other files lost them."""
    texts = [one.drop_nulls() for one in columns if one.dtype == pl.String]
    if not texts or not (codes := pl.concat(texts)).str.contains("^[0-9]+$").all():
        return 0
    return len(codes[0]) if codes.str.len_bytes().n_unique() == 1 else 0


def _joined(
    tables: dict[str, ImportedTable], keys: list[str], notes: list[Message]
) -> ImportedTable:
    """The files side by side. If there is a main one, under '', the others add no row to it."""
    notes += _unmatched({file: table.frame for file, table in tables.items()}, keys)
    uses = Counter(name for table in tables.values() for name in table.frame.columns)
    places = [f"key{j}" for j in range(len(keys))]
    names, origins, parts = list(keys), [], []
    for file, table in tables.items():
        values = [name for name in table.frame.columns if name not in keys]
        parts.append(table.frame[[*keys, *values]])
        parts[-1].columns = [*places, *(f"value{len(names) + j}" for j in range(len(values)))]
        stem = file.rsplit(".", 1)[0]
        for name in values:
            own = stem if len(values) == 1 else f"{stem} {name}"
            names.append(own if file and uses[name] > 1 else name)
            origins.append((file, name))
    joined = parts[0]
    for part in parts[1:]:
        joined = joined.join(
            part,
            places,
            how="left" if "" in tables else "full",
            coalesce=True,
            nulls_equal=True,
            maintain_order="left_right",
        )
    joined.columns = distinct_names(names, notes)
    whole = ImportedTable(joined, notes)
    for new, (file, old) in zip(joined.columns[len(keys) :], origins, strict=True):
        origin = [msg("remark.from_file", file=file)] if file else []
        whole.readings[new] = origin + tables[file].readings.get(old, [])
        for ours, theirs in (
            (whole.labels, tables[file].labels),
            (whole.units, tables[file].units),
        ):
            if old in theirs:
                ours[new] = theirs[old]
    return whole


def _label(key: tuple[object, ...]) -> Message:
    return quoted([", ".join("∅" if part is None else str(part) for part in key)])


def _identifies(name: str, frames: list[pl.DataFrame]) -> bool:
    if is_period_name(name):
        return True
    # A text that is the same all down each file, such as a unit, describes that file.
    varies = any(frame[name].n_unique() > 1 for frame in frames)
    return varies and (is_code_name(name) or not frames[0][name].dtype.is_numeric())


def _keys(frames: list[pl.DataFrame], shared: list[str]) -> list[str]:
    keys = [name for name in shared if _identifies(name, frames)]
    if all(map(is_period_name, keys)):
        have = msg("combine.nothing_shared")
        if shared:
            have = msg("combine.only_shared", names=quoted(shared))
        raise refusal("combine.no_key", have=have)
    # Flags and headings differ between files, and would keep one entity's rows apart.
    plain = [name for name in keys if role_of(name) not in ATTRIBUTES and name != HEADING]
    enough = all(distinct(frame, plain) == distinct(frame, keys) for frame in frames)
    return plain if enough and not all(map(is_period_name, plain)) else keys


def _continue_each_other(frames: list[pl.DataFrame], keys: list[str]) -> bool:
    """Whether the files are more rows of one table, as with a file for each year."""
    columns = set(frames[0].columns)
    if any(set(frame.columns) != columns for frame in frames):
        return False
    for name in columns:
        if len({one[name].dtype.is_numeric() for one in frames if one[name].count()}) > 1:
            return False
    apart = not pl.concat(frame[keys] for frame in frames).is_duplicated().any()
    return apart and (len(columns) - len(keys) > 1 or any(map(is_period_name, keys)))


def _unmatched(frames: Frames, keys: list[str]) -> list[Message]:
    """Which entities and periods each file lacks."""
    notes = []
    periods = list(filter(is_period_name, keys))
    for names in filter(None, [[key for key in keys if key not in periods], periods]):
        present = {file: by_place(one[name] for name in names) for file, one in frames.items()}
        everyone = pl.concat(present.values()).unique(maintain_order=True)
        everyone = present.pop("").unique(maintain_order=True) if "" in present else everyone
        for file, one in present.items():
            lacking = everyone.join(
                one, one.columns, "anti", nulls_equal=True, maintain_order="left"
            )
            if lacking.height:
                absent = listed(map(_label, lacking.head(40).rows()), 40, lacking.height)
                notes.append(msg("read.not_in_file", file=file, names=absent))
    return notes
