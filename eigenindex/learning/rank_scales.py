"""The scales of ranks that `keep_inputs: false` kept out of a stored model, had again."""

from dataclasses import replace
from pathlib import Path

from eigenindex.learning.caps_and_fills import Preparer
from eigenindex.model.index import WHOLE, FittedIndex
from eigenindex.model.preparation.selection import Selection
from eigenindex.results.exported import read_exported
from eigenindex.schemas.definition import Definition
from eigenindex.sources.scan.passes import Passes


def with_rank_scales(
    fitted: FittedIndex, definition: Definition, passes: Passes, scratch: Path, segment: str | None
) -> FittedIndex:
    """A stored index that can score the rows of the source, for `explain`.

    The scales come from the pinned file, or else from the source. They are the run's own only if
    that is unchanged, so the caller compares the scores that they give with the stored ones.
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
        preparations = {key: model.preparation for key, model in pinned.models.items()}
    else:
        preparer = Preparer(passes, definition, Selection.of(definition, layout), scratch)
        preparations = preparer.rescaled(withheld)
    models = {
        key: replace(model, preparation=preparations.get(key, model.preparation))
        for key, model in fitted.models.items()
    }
    return replace(fitted, models=models)
