"""The measures of how far entities moved in the ranking, counted over all rows.

They are read from the scores of a finished run, and need no kept inputs. They find a fault in a few
rows of a large table, which the sample would miss although the values look plausible.
"""

import numpy as np

from eigenindex.gates.measuring.readings import Count, measure
from eigenindex.gates.measuring.steps import Step


@measure("ranks", assumed=0.0, needs_history=True, is_erratic=True)
def leaps(step: Step) -> Count:
    """Count the entities that move by over a fifth of the ranking."""
    return Count(np.array([float(step.rank_moves.leaps)]), step.rank_moves.rows)


@measure("ranks", assumed=0.0, needs_history=True, is_erratic=True)
def long_leaps(step: Step) -> Count:
    """Count those that move by over half of it."""
    return Count(np.array([float(step.rank_moves.long_leaps)]), step.rank_moves.rows)
