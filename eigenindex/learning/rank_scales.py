"""Restoring the scales by rank that a stored model lacks, so that `explain` can score rows.

A scale by rank is a list of an indicator's fitted values, so `keep_inputs: false` keeps it out of
the stored model. It can be had again from the pinned model file, or learned again from the source.
"""

from dataclasses import replace
from pathlib import Path

from eigenindex.learning.preparer import Preparer
from eigenindex.model.index import WHOLE, FittedIndex
from eigenindex.model.preparation.selection import Selection
from eigenindex.results.exported import read_exported
from eigenindex.schemas.definition import Definition
from eigenindex.sources.scan.passes import Passes


def with_rank_scales(
    fitted: FittedIndex, definition: Definition, passes: Passes, scratch: Path, segment: str | None
) -> FittedIndex:
    """Give a stored index the scales that it needs to score the rows of the source.

    They are the stored run's scales only if the pinned file, or else the source, has not changed
    since. So the caller must compare the scores that they give with the stored ones.

    Args:
        fitted: The stored index. It is returned as it is if no scale was withheld.
        definition: The index's definition.
        passes: The way to the source's rows.
        scratch: A folder for temporary files.
        segment: The segment that the index belongs to, or None without `by`.
    """
    layout = passes.source.layout
    withheld = {
        key: model.preparation
        for key, model in fitted.models.items()
        if model.preparation.is_withheld and key in (WHOLE, *layout.periods)
    }
    if not withheld:
        return fitted
    if isinstance(definition.frozen, Path):
        exported = read_exported(definition.pinned() or b"", definition.frozen)
        pinned = exported.fitted.get(segment, fitted)
        restored = {key: model.preparation for key, model in pinned.models.items()}
    else:
        preparer = Preparer(passes, definition, Selection.of(definition, layout), scratch)
        restored = preparer.rescaled(withheld)
    models = {
        key: replace(model, preparation=restored.get(key, model.preparation))
        for key, model in fitted.models.items()
    }
    return replace(fitted, models=models)
