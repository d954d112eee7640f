"""Where a run's rows came from. The gate `source_change` compares that between runs."""

import polars as pl

from eigenindex.schemas.definition import Definition
from eigenindex.sources.connectors import connector


def origin_table(definition: Definition) -> pl.DataFrame:
    """The table `origin`, with a row for each way of naming the source.

    A file is named both by its full path and from the results, so that one of the two survives
    when either is moved.
    """
    origin = connector(definition).origin()
    return pl.DataFrame({"file": origin.addresses, "part": origin.part, "text": str(origin.text)})
