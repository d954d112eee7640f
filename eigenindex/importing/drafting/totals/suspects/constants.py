"""Rows that describe the columns, and so have one and the same number in all of them.

    label       algebra   history   english
    test_year      2010      2010      2010
    Avon            412       388       951

An entity can have such a row too, as the base of an index has 100 throughout. So it is asked about.
"""

from collections.abc import Iterator

import numpy as np

from eigenindex.importing.drafting.totals.entities import Entities, Suspicion
from eigenindex.messages import msg

# Two figures may well be equal by chance.
_FEWEST_FIGURES = 3
# Marks and ratings tie by nature. In measures, under this share of neighbouring cells are equal.
_MOST_TIES = 0.05
# A number that fills more than this share of the other cells is usual, as a ceiling of 100 is.
_MOST_RECURRENCES = 0.01


def same_in_every_column(entities: Entities) -> Iterator[Suspicion]:
    """Suspect the rows that repeat one number, in a table whose other figures seldom tie."""
    values = entities.values
    if values.shape[1] < _FEWEST_FIGURES:
        return
    equals_neighbour = values[:, 1:] == values[:, :-1]
    is_constant = equals_neighbour.all(axis=1)
    if is_constant.all() or equals_neighbour[~is_constant].mean() > _MOST_TIES:
        return
    other_values = values[~is_constant]
    for number in np.unique(values[is_constant, 0]):
        # An entity may have none of anything.
        if number != 0 and (other_values == number).mean() <= _MOST_RECURRENCES:
            yield Suspicion(is_constant & (values[:, 0] == number), msg("totals.constant"))
