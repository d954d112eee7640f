"""An analyst who keeps reconnecting: ``python reader.py DATABASE STOP_FILE``.

It needs only DuckDB, of any version. It prints what it saw as JSON.
"""

import json
import sys
import time
from pathlib import Path

import duckdb

# Each row ties several stored tables together, so a mix of two runs cannot pass.
WHOLE_RUN = """
SELECT
    (SELECT list(DISTINCT run_id) FROM x_scores)
        = (SELECT list(run_id) FROM x_runs WHERE is_current),
    (SELECT count(*) FROM x_scores) = (SELECT rows_ranked FROM x_runs WHERE is_current),
    (SELECT count(*) FROM x_history) = (SELECT sum(rows_ranked) FROM x_runs),
    (SELECT list(indicator ORDER BY indicator) FROM x_weights)
        = (SELECT list(indicator ORDER BY indicator) FROM x_loadings WHERE component = 1),
    (SELECT max(abs(score - total)) < 1e-9 FROM x_scores JOIN (
        SELECT id, sum(contribution) AS total FROM x_contributions WHERE id < 50 GROUP BY id
    ) USING (id)),
    (SELECT list(run_id ORDER BY run_id) FROM x_runs)
"""


def read(database):
    """The stored runs, after checking that the views show exactly one."""
    with duckdb.connect(str(database), read_only=True) as connection:
        *checks, runs = connection.sql(WHOLE_RUN).fetchall()[0]
    assert all(checks), checks
    return runs


if __name__ == "__main__":
    reads, locked, seen = 0, 0, set()
    while True:
        last = Path(sys.argv[2]).exists()
        try:
            seen.add(read(sys.argv[1])[-1])
            reads += 1
        except duckdb.Error as error:
            if "Could not set lock" not in str(error):
                raise
            locked += 1
        if last:
            break
        time.sleep(0.15)
    print(
        json.dumps(
            {"duckdb": duckdb.__version__, "reads": reads, "locked": locked, "runs": len(seen)}
        )
    )
