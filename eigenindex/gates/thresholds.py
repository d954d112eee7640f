"""The thresholds that several gates share. Those of a single gate are next to its code."""

from eigenindex.schemas.definition.operation import Gates

# Fewer values than this give a spread that is mostly chance.
FEWEST_FOR_SPREAD = 3
# Fewer values than this give a correlation, or a share, that is mostly chance.
FEWEST_FOR_SHARE = 8

# A change of more standard errors than this is not put down to sampling, even among many columns.
SURE_ERRORS = 5.0
# An event that is less likely than this is not put down to chance.
UNLIKELY = 0.001

# Persistence is the rank correlation of the same entities' values before and after a step. Above
# this, the entities keep their order well enough for a loss of it to show.
PERSISTENT = 0.5
# Above this they surely are the same entities, not a fresh sample or a series like a growth rate.
STRONGLY_PERSISTENT = 0.7

# If a smaller share of the entities usually stays, as in a survey, their leaving is no fault.
USUALLY_STAYING = 0.5

# Data that leave this share of their values unchanged in an ordinary step hardly move, so values
# that stay the same are no sign of a copy.
MOSTLY_UNCHANGED = 0.9

# The usual changes are those of this many steps: two years of months, and one more.
MOST_REMEMBERED_STEPS = 25

# Keeps rounding error from deciding a comparison whose sides are equal in exact arithmetic.
ROUNDING = 1e-9


def limit_or_default(gates: Gates, gate: str) -> float:
    """Give a gate's limit, or its default if the gate is off.

    A gate that is off must still recognize its fault, or another gate would hold the run for it.

    Example:
        >>> limit_or_default(Gates(zeros=None), "zeros")
        0.25
    """
    limit: float = getattr(gates, gate) or Gates.model_fields[gate].default
    return limit
