"""What every document is written from: the public views of an index's current run.

`current_views` opens them as `Views`, which answer queries while the results stay locked for
reading. `Views.published` reads the small views into a `Published` run, which needs no connection.

Everything here follows the declarations in `schemas.tables`, so a new view needs no code. The
key columns go by their inner names: `k0`, `k1`, … for the entity and `k_period` for the period.
"""

from eigenindex.report.published.opening import current_views, segments_named
from eigenindex.report.published.run import Published, label_with_key
from eigenindex.report.published.views import Views, sql_text_list

__all__ = [
    "Published",
    "Views",
    "current_views",
    "label_with_key",
    "segments_named",
    "sql_text_list",
]
