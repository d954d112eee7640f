"""Finding the entity that a user named, among the ranked and the excluded rows of a stored run."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from eigenindex.errors import InputError, refusal, suggest
from eigenindex.messages import msg, quoted
from eigenindex.model.batch import PERIOD, Key, row_label
from eigenindex.report.explain.entity_profile import is_entity
from eigenindex.report.published import segments_named
from eigenindex.results.store.results import StoredRun

# A near name is looked for in no more rows than this, so that an error comes promptly.
_MOST_SUGGESTED_FROM = 50_000
# How many names an error shows: of those that fit, and as examples where none does.
_MOST_MATCHES = 8
_EXAMPLES = 3


@dataclass(frozen=True)
class FoundEntity:
    """An entity's key values as text, and the run or the segment of a run that has it."""

    stored: StoredRun
    keys: list[str]


def find_entity(stored: StoredRun, name: Sequence[str], segment: str | None) -> FoundEntity:
    """Find an entity by its keys or its label, in one segment or in all.

    Args:
        stored: The run to look in.
        name: A value for each entity column, or else one label.
        segment: The segment to look in, or None for all.

    Raises:
        InputError: If the name fits no entity or several, also in different segments.
    """
    matches = []
    errors = []
    for segment_run in segments_named(stored.segments, segment).values():
        try:
            matches.append(FoundEntity(segment_run, _find_keys(segment_run, name)))
        except InputError as error:
            errors.append(error)
    if not matches:
        raise errors[0]
    if len(matches) > 1:
        segments = quoted(match.stored.tables.segment for match in matches)
        raise refusal("segments.entity_in_several", name=row_label(name), segments=segments)
    return matches[0]


def _find_keys(stored: StoredRun, name: Sequence[str]) -> list[str]:
    """Give the key values of the one entity that fits the name.

    The tests go from strict to loose, and the first that any entity passes decides.
    """
    columns = [key for key in stored.run.keys if key.field != PERIOD]
    keys = pl.col([key.field for key in columns]).cast(pl.String)
    tables = [table for table in ("scores", "excluded") if stored.tables.rows(table)]
    # A pattern, unlike a name, selects nothing if the column is absent.
    label_if_any = pl.col("^label$")
    entities = pl.concat([stored.tables.scan(table).select(keys, label_if_any) for table in tables])
    tests = _tests(name, columns, has_labels="label" in entities.collect_schema())
    if not tests:
        count = msg("count.values", n=len(columns))
        raise refusal("explain.key_count", count=count, names=quoted(key.name for key in columns))
    for test in tests:
        fitting = entities.filter(test).select(keys).unique().sort(keys)
        matches = fitting.head(_MOST_MATCHES).collect().rows()
        if len(matches) == 1:
            return list(matches[0])
        if matches:
            names = quoted(map(row_label, matches))
            raise refusal("explain.several", name=row_label(name), names=names)
    hint = _hint(row_label(name), entities, keys)
    raise refusal("explain.no_entity", run_id=stored.run.run_id, name=row_label(name), hint=hint)


def _tests(name: Sequence[str], columns: list[Key], *, has_labels: bool) -> list[pl.Expr]:
    """The ways in which a row may fit a name: exactly before loosely, and keys before labels."""
    exact = []
    loose = []
    if len(name) == len(columns):
        fields = [key.field for key in columns]
        exact.append(is_entity(name))
        loose.append(pl.all_horizontal(map(_is_like, fields, name)))
    if has_labels and len(name) == 1:
        exact.append(pl.col("label") == name[0])
        loose.append(_is_like("label", name[0]))
    return exact + loose


def _is_like(column: str, value: str) -> pl.Expr:
    """Whether a column has a value, but for letter case and outer spaces."""
    return pl.col(column).str.strip_chars().str.to_lowercase() == value.strip().lower()


def _hint(name: str, entities: pl.LazyFrame, keys: pl.Expr) -> str:
    """The nearest key or label to a name that fits none or, if none is near, some examples."""
    sample = entities.head(_MOST_SUGGESTED_FROM).unique().collect()
    candidates = [row_label(row) for row in sample.select(keys).rows()]
    if "label" in sample.columns:
        candidates += sample["label"].drop_nulls().to_list()
    suggestion = suggest(name, candidates)
    if suggestion:
        return suggestion
    return msg("explain.named_like", names=quoted(sorted(candidates)[:_EXAMPLES]))
