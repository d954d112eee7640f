"""Giving the models of all periods one shape, so that one SQL formula serves them all.

The models of different periods can have different categories, groups for filling, and ranks of
completion. Each is padded here to the largest, with entries that change no score. A padded model is
good only for writing the scoring query.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from eigenindex.model.index import Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix
from eigenindex.pca_ops.decomposition.completion import Completion


def padded_to_one_shape(models: Sequence[Model], groups: Sequence[str]) -> list[Model]:
    """Give models that score as these do, with equally many categories, groups and components.

    Args:
        models: The models of one index.
        groups: The groups of `fill_by` that any of them has.
    """
    preparations = [model.preparation for model in models]
    level_counts = {
        source: max(len(preparation.levels[source]) for preparation in preparations)
        for source in preparations[0].levels
    }
    completions = [preparation.completion for preparation in preparations]
    rank = max((len(completion.shrinkage) for completion in completions if completion), default=0)
    return [_padded(model, level_counts, groups, rank) for model in models]


def _padded(
    model: Model, level_counts: Mapping[str, int], groups: Sequence[str], rank: int
) -> Model:
    """Pad one model. An indicator's last category is repeated, and its repeats weigh nothing."""
    original = model.preparation
    levels = {}
    for source, categories in original.levels.items():
        missing_count = level_counts[source] - len(categories)
        levels[source] = categories + categories[-1:] * missing_count
    padded = replace(original, levels=levels)

    # For each padded column, the original column that it copies, and whether it is the first copy.
    position_of = {column: position for position, column in enumerate(original.columns)}
    copied = np.array([position_of[column] for column in padded.columns])
    is_first_copy = np.diff(copied, prepend=-1) > 0

    if original.fills is not None:
        padded = replace(padded, fills=original.fills[copied])
    if original.group_fills is not None:
        padded = replace(padded, group_fills=_fills_in_groups(original, groups)[copied])
    if original.scales:
        padded = replace(padded, scales=tuple(original.scales[column] for column in copied))
    if original.completion:
        completion = _padded_completion(original.completion, copied, is_first_copy, rank)
        padded = replace(padded, completion=completion)
    solution = replace(
        model.solution,
        weights=model.solution.weights[copied] * is_first_copy,
        center=model.solution.center[copied],
        scale=model.solution.scale[copied],
    )
    return replace(model, preparation=padded, solution=solution)


def _fills_in_groups(preparation: Preparation, groups: Sequence[str]) -> Matrix:
    """Give the (p, groups) fills, with the overall ones for a group that this model lacks."""
    assert preparation.fills is not None
    assert preparation.group_fills is not None
    position_of = {group: position for position, group in enumerate(preparation.groups)}
    with_overall_last = np.column_stack([preparation.group_fills, preparation.fills])
    return with_overall_last[:, [position_of.get(group, -1) for group in groups]]


def _padded_completion(
    completion: Completion, copied: Integers, is_first_copy: Mask, rank: int
) -> Completion:
    """Add components on which no column has an entry, and give repeated columns no entries."""
    added = rank - len(completion.shrinkage)
    vectors = completion.vectors[copied] * is_first_copy[:, None]
    return Completion(
        mean=completion.mean[copied],
        sd=completion.sd[copied],
        vectors=np.pad(vectors, [(0, 0), (0, added)]),
        shrinkage=np.pad(completion.shrinkage, (0, added), constant_values=1),
    )
