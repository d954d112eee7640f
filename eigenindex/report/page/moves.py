"""Why the listed entities moved between two periods or runs, for their profiles on the page.

A change of rank is split into the places lost through the entity's own data, through the others'
data, and through a new model. The change of score is split among the lines of the profile.
"""

import numpy as np
import polars as pl

from eigenindex.model.change_split import split_ranks, under_old_model
from eigenindex.model.index import WHOLE
from eigenindex.pca_ops.arrays import Matrix, Vector
from eigenindex.report.page.arrays import as_matrix, rounded, sum_by_line
from eigenindex.report.page.profiles import Profiles
from eigenindex.report.page.templates import Json

# The script adds the parts up, so it gets more decimals than it shows.
_EXTRA_PLACES = 2


def move_causes(profiles: Profiles, since: str, until: str, *, page_has_both: bool) -> Json | None:
    """Give the causes of each listed entity's move, in the order of the later ranking.

    Args:
        profiles: The profiles that have been read.
        since: The earlier period or, in an index without periods, the id of an earlier run.
        until: The later period, or `WHOLE`.
        page_has_both: Whether the page has the profiles of both.

    Returns:
        The places lost through `own` and `others`' data, the `model`'s part of the change of
        score, and any `parts` by line. None if the causes are not known, or if the script can tell
        them: under one model the scores give the places, and two profiles give the parts.
    """
    rankings = profiles.rankings
    if not profiles.inputs:
        return None
    if until != WHOLE and rankings.is_whole(since) and rankings.is_whole(until):
        # Under one model, the script can tell the places from the scores of the two rankings.
        one_model = rankings.run.one_model
        script_can_tell_parts = profiles.linear and page_has_both
        needs_parts = profiles.additive and not script_can_tell_parts
        if one_model and not needs_parts:
            return None
        if since in profiles.inputs and until in profiles.inputs:
            return _computed_causes(profiles, since, until)
        # The scores still give the places, and under one linear model a run seldom stores parts.
        if one_model and profiles.linear:
            return None
    return _stored_causes(profiles, since, until)


def _stored_causes(profiles: Profiles, since: str, until: str) -> Json | None:
    """Read the causes that the run has stored. It has them only for a move of one step."""
    rankings = profiles.rankings
    if not rankings.tables.has("changes"):
        return None
    previous = pl.col("previous_period")
    if until == WHOLE:
        previous = pl.col("previous_run_id")
    changes = rankings.of_listed("changes", until, previous.cast(pl.String) == since)
    if not changes["rank_from_own"].count():
        return None
    parts = None
    if rankings.tables.has("steps"):
        steps = rankings.of_listed("steps", until)["parts"]
        if steps.count():
            parts = as_matrix(steps, len(profiles.fitted.sources))
    return _for_script(
        profiles,
        own=changes["rank_from_own"].to_numpy(),
        others=changes["rank_from_others"].to_numpy(),
        model=changes["score_from_model"].to_numpy(),
        parts=parts,
    )


def _computed_causes(profiles: Profiles, since: str, until: str) -> Json:
    """The causes between any two periods whose entities are all listed, from their inputs."""
    earlier = profiles.rankings.listed[since]
    later = profiles.rankings.listed[until]
    earlier_inputs = profiles.inputs[since]
    later_inputs = profiles.inputs[until]
    # For each later row, the same entity's earlier row. A newcomer has -1.
    earlier_row = later["id"].replace_strict(earlier["id"], range(len(earlier)), default=-1)
    rows = earlier_row.to_numpy()
    in_both = rows >= 0
    earlier_groups = None
    if earlier_inputs.fill_groups:
        earlier_groups = earlier_inputs.fill_groups.take(np.maximum(rows, 0))
    by_earlier_model, parts = under_old_model(
        profiles.fitted.model_for(since),
        profiles.fitted.model_for(until),
        np.where(in_both, earlier_inputs.raw[:, rows], np.nan),
        later_inputs.raw.copy(),
        (earlier_groups, later_inputs.fill_groups),
    )

    # Those that have gone still took places in the earlier ranking, so they are appended.
    earlier_scores = earlier["score"].to_numpy()
    later_scores = later["score"].to_numpy()
    of_gone = np.delete(earlier_scores, rows[in_both])
    no_scores = np.full(len(of_gone), np.nan)
    ranks = split_ranks(
        np.concatenate([np.where(in_both, earlier_scores[rows], np.nan), of_gone]),
        np.concatenate([by_earlier_model, no_scores]),
        np.concatenate([later_scores, no_scores]),
    )
    own = np.full(len(later), np.nan)
    own[in_both] = ranks.after_own_data - ranks.before
    others = np.full(len(later), np.nan)
    others[in_both] = ranks.after_all_data - ranks.after_own_data
    return _for_script(
        profiles,
        own=own,
        others=others,
        model=later_scores - by_earlier_model,
        parts=parts if profiles.additive else None,
    )


def _for_script(
    profiles: Profiles, *, own: Vector, others: Vector, model: Vector, parts: Matrix | None
) -> Json:
    """Round the causes for the page's script, and add up the parts of each line of the profile.

    Each array has a value for each listed entity, and `parts` has such a row for each indicator.
    """
    places = profiles.places + _EXTRA_PLACES
    data = {"own": rounded(own, 0), "others": rounded(others, 0), "model": rounded(model, places)}
    if parts is not None:
        by_line = sum_by_line(parts, profiles.lines.of_source)
        data["parts"] = [rounded(line, places) for line in by_line]
    return data
