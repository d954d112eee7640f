"""Which rows a model cannot score, and the words for why. They make the table `excluded`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from eigenindex.messages import listed, msg
from eigenindex.messages.message import message_from_json
from eigenindex.model.batch import Batch, Layout
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Mask
from eigenindex.results.tables import RunTables

# A wide table can have a reason for every row. Beyond this many, they are stored in English alone.
MOST_REASONS = 20_000


@dataclass(frozen=True)
class Sifted:
    """The rows that remain of a batch, and the rows of `excluded` for the others."""

    rows: Batch
    excluded: list[pa.RecordBatch]


@dataclass(frozen=True)
class Sieve:
    """Takes out of each batch the rows that cannot be scored.

    Wording a reason costs as much as scoring 100 rows, so each is worded once and remembered in
    `worded`, which the threads of a pass share.
    """

    layout: Layout
    worded: dict[Any, str] = field(default_factory=dict)

    def reasons(self) -> list[str]:
        """The reasons that have been given so far."""
        # A copy, since another thread may be adding to it.
        return list(self.worded.copy().values())[:MOST_REASONS]

    def valid(self, batch: Batch) -> Sifted:
        """Take out the rows that `on_invalid: exclude` has set aside."""
        places = batch.set_aside
        if batch.invalid is None or not len(places):
            return Sifted(batch, [])
        reasons = batch.invalid[places]
        self.worded.update({reason: reason for reason in reasons})
        return Sifted(batch.without(places), [_excluded(batch, places, text_array(reasons))])

    def rankable(self, batch: Batch, preparation: Preparation) -> Sifted:
        """Take out the rows with a new category, or with gaps that are not to be filled.

        The batch's categories are given the model's own codes, in place.
        """
        excluded = []
        # A new category is no gap to fill, because the codes may have changed their meaning.
        has_new_category = np.zeros(len(batch), bool)
        for name, is_unknown in preparation.recode(batch.raw, self.layout.levels).items():
            places = np.flatnonzero(is_unknown & ~has_new_category)
            if len(places):
                reason = msg("excluded.new_category", name=name)
                self.worded[name] = reason
                excluded.append(_excluded(batch, places, text_array([reason] * len(places))))
            has_new_category |= is_unknown
        rows = batch.without(np.flatnonzero(has_new_category))

        incomplete, gaps, carried = rows.incomplete()
        unrankable = np.flatnonzero(~preparation.rankable(gaps, carried))
        if len(unrankable):
            if carried is not None:
                # A row without gaps is excluded only when too much of it was carried forward.
                gaps = np.where(gaps.any(axis=0), gaps, carried)
            reasons = self._gap_reasons(preparation, gaps[:, unrankable])
            excluded.append(_excluded(rows, incomplete[unrankable], reasons))
        return Sifted(rows.without(incomplete[unrankable]), excluded)

    def _gap_reasons(self, preparation: Preparation, gaps: Mask) -> pa.Array:
        """The reason of each of n rows, given their (p, n) gaps. Rows alike in those share one."""
        bits = np.packbits(np.ascontiguousarray(gaps.T), axis=1)
        buffers = [None, pa.py_buffer(bits)]
        patterns = pa.Array.from_buffers(pa.binary(bits.shape[1]), len(bits), buffers)
        encoded = patterns.dictionary_encode()
        reasons = []
        for pattern in encoded.dictionary.to_pylist():
            if pattern not in self.worded:
                columns = np.flatnonzero(np.unpackbits(np.frombuffer(pattern, np.uint8)))
                self.worded[pattern] = _gap_reason(preparation, columns)
            reasons.append(self.worded[pattern])
        return text_array(reasons).take(encoded.indices)


def inherited_reasons(tables: RunTables, earlier: RunTables) -> set[str]:
    """As messages, the reasons of those excluded rows that were taken over from an earlier run."""
    if not (tables.has("excluded") and earlier.has("wordings")):
        return set()
    in_use = tables.scan("excluded").select(text="reason").unique()
    messages = earlier.scan("wordings").join(in_use, "text").collect()["message"]
    return set(map(message_from_json, messages))


def text_array(values: Collection[str]) -> pa.Array:
    """Texts as an Arrow array. To infer their type, Arrow would try imports on every call."""
    return pa.array(values, pa.string())


def with_keys(keys: pa.RecordBatch, columns: Mapping[str, Any]) -> pa.RecordBatch:
    """The keys of some rows, followed by more columns."""
    names = [*keys.schema.names, *columns]
    return pa.RecordBatch.from_arrays([*keys.columns, *columns.values()], names)


def _excluded(rows: Batch, places: Integers, reasons: pa.Array) -> pa.RecordBatch:
    columns = {}
    if "label" in rows.texts:
        columns["label"] = rows.texts["label"].take(places)
    return with_keys(rows.keys.take(places), columns | {"reason": reasons})


def _gap_reason(preparation: Preparation, columns: Integers) -> str:
    names = []
    for column in columns:
        name = preparation.sources[column]
        if name in preparation.per:
            name = f"{name} / {preparation.per[name]}"
        names.append(name)
    missing = msg("excluded.missing", names=listed(names))
    if preparation.missing == "exclude" or len(names) <= preparation.most_gaps:
        return missing
    share = preparation.min_observed
    if share == 0.5:
        return msg("excluded.under_half", missing=missing, share=share)
    return msg("excluded.under_share", missing=missing, share=share)
