"""What pandera has passed once excuses only what lies within it."""

import math

import pyarrow as pa
import pytest
from pandera.config import config_context

from eigenindex.errors import EigenindexError
from eigenindex.schemas.tables.checks import check_table


def correlations(*values):
    names = ["a"] * len(values)
    return pa.table({"indicator": names, "other": names, "correlation": pa.array(values)})


@pytest.mark.parametrize("bad", [1.01, -1.01, math.nan, math.inf, None])
def test_a_bad_value_is_refused_after_good_ones_and_with_pandera_switched_off(bad):
    check_table("correlations", correlations(-1.0, 1.0))
    with config_context(validation_enabled=False):
        for _ in range(2):
            with pytest.raises(EigenindexError, match="'correlation'"):
                check_table("correlations", correlations(0.5, bad))
