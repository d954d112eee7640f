"""Averages that head or close runs of names which are each in alphabetical order.

    Uplands     41.0
    Avon        38.2
    Bray        44.9
    Seaboard    52.3
    Cove        50.1
    Dale        55.0

The alphabet starts again with each group, which shows where the groups are. If they have averages,
those stand at the joints. A table without averages has joints too, but the rows there are ordinary
members, no nearer to their group's mean than any other.
"""

from collections.abc import Iterator

import numpy as np

from eigenindex.importing import groups
from eigenindex.importing.drafting.totals import figures
from eigenindex.importing.drafting.totals.entities import Entities, Suspicion
from eigenindex.importing.drafting.totals.suspects.outsiders import rising_stretches
from eigenindex.messages import msg
from eigenindex.pca_ops.arrays import Integers, Mask, Matrix

# How often a table that is sorted within groups, and has no averages, may be asked about.
_FALSE_ALARMS = 0.01
# In a list in no order, one row in seven lies in a rising stretch of this length. So if this share
# of the rows do, the runs were sorted.
_SHORTEST_RUN = 4
_SHARE_IN_RUNS = 0.75
# More runs than this are the classes of a long list, and not the regions of a country.
_MOST_RUNS = 60


def heads_of_sorted_runs(entities: Entities, noted: Mask) -> Iterator[Suspicion]:
    """Suspect the rows above the sorted runs, or those below them, if they lie near their means."""
    rows = np.flatnonzero(~noted)
    initials = [groups.initials(name) for name in entities.names.gather(rows)]
    if entities.values.shape[1] < 2 or not all(map(str.isalpha, initials)):
        return
    stretches = [np.arange(len(rows))[stretch] for stretch in rising_stretches(initials)]
    runs = [run for run in stretches if len(run) >= _SHORTEST_RUN]
    if not 1 < len(runs) <= _MOST_RUNS or sum(map(len, runs)) < _SHARE_IN_RUNS * len(rows):
        return
    values = entities.values[rows]
    # An average's name may happen to fit the alphabet of its run, or not. So there are two places.
    above = [np.array([run[0] - 1, run[0]]) for run in runs]
    below = [np.array([run[-1], run[-1] + 1]) for run in runs]
    for places in (above, below):
        chances = {}
        for run, candidates in zip(runs, places, strict=True):
            in_table = candidates[(candidates >= 0) & (candidates < len(rows))]
            row, chance = _most_central(values, in_table, np.setdiff1d(run, candidates))
            chances[row] = chance
        if figures.combined_chance(np.array(list(chances.values()))) < _FALSE_ALARMS:
            yield Suspicion(entities.mask(rows[list(chances)]), msg("totals.heads_run"))


def _most_central(values: Matrix, candidates: Integers, members: Integers) -> tuple[int, float]:
    """The candidate nearest to the mean of `members`, and the chance that one would be so near.

    With the few members of a run, a rank cannot show much. So the chance is that of a normal
    distribution with the members' median distance. It has only two dimensions, since columns
    correlate, and there squared distances are exponential.
    """
    z_scores = figures.standardized(values[np.concatenate([candidates, members])])
    if z_scores.shape[1] < 2:
        return int(candidates[0]), 1.0
    centre = z_scores[len(candidates) :].mean(axis=0)
    squared = np.square(z_scores - centre).sum(axis=1)
    nearest = int(squared[: len(candidates)].argmin())
    typical = max(float(np.median(squared[len(candidates) :])), 1e-12)
    chance = 1 - 0.5 ** (len(candidates) * squared[nearest] / typical)
    return int(candidates[nearest]), max(chance, 1e-12)
