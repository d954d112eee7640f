"""Reading figures from a period and those before it. Nothing here judges them.

`snapshot` sums up each period, and `steps` sets one beside those before it. The measures are the
functions in `of_rows`, `of_values`, `of_changes` and `of_ranks`. `readings` says what they give.

To add a measure, write its function under `@measure` and word it under `[measure]` in the
catalogue of messages. The rule, the memory and the reasons then take it up by themselves.
"""

from eigenindex.gates.measuring import of_changes, of_ranks, of_rows, of_values
from eigenindex.gates.measuring.readings import MEASURES

__all__ = ["MEASURES", "of_changes", "of_ranks", "of_rows", "of_values"]
