"""Every problem of a source's rows at once, so that a user can mend them all in one go."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eigenindex.model.fit import fit_problems
from eigenindex.model.preparation.selection import in_period
from eigenindex.schemas.definition.settings import Settings
from eigenindex.sources.scan.passes import Passes
from eigenindex.validation.faults import constant_problems, exclusion_problems
from eigenindex.validation.invalid_rows import invalid_share_problems
from eigenindex.validation.keys import key_problems
from eigenindex.validation.missing_codes import code_problems
from eigenindex.validation.totals import ColumnTotals, Totaller
from eigenindex.validation.values import value_problems


def table_problems(
    passes: Passes,
    settings: Settings,
    totals: ColumnTotals,
    *,
    totaller: Totaller,
    model_keys: Sequence[str],
    fitting: bool,
    scratch: Path,
) -> list[str]:
    """List all that is wrong with the rows, after the first pass.

    Args:
        passes: The rows. They are read again only to describe a fault.
        settings: They give the rules.
        totals: What the first pass found.
        totaller: What computed the totals. It knows whether they include the models' moments.
        model_keys: The index's models: one for the whole table, or one for each period.
        fitting: Whether models will be fitted. A frozen model can score any rows, however alike.
        scratch: A folder for the keys' hashes, if they are too many to sort in memory.
    """
    source = passes.source
    problems: list[str] = []
    # The totals of a bad table may be infinite, which is reported here and needs no warning.
    with np.errstate(all="ignore"):
        problems += key_problems(source, totals, scratch)
        problems += invalid_share_problems(passes, settings, totals)
        problems += value_problems(passes, settings, totals)
        problems += code_problems(passes, settings, totals.tails)
        too_few_ranked = exclusion_problems(source, settings, totals.rankable, totals)
        problems += too_few_ranked

        # The moments of the few rows that are left would only add misleading problems.
        judges_moments = totaller.with_moments and not too_few_ranked
        if judges_moments:
            names = totaller.preparation.names
            for key in model_keys:
                unfit = fit_problems(names, totals.moments.get(key), settings.several_models)
                problems += [in_period(key, problem) for problem in unfit]
        # The moments of a single model have already shown any constant column.
        if fitting and (totaller.selection.per_period or not judges_moments):
            problems += constant_problems(source, totals)
    return problems
