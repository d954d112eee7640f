"""Counting the rows that were not ranked by their cause, for the cautions and the methods.

The view `excluded` gives each row's reason as English text. The run also stores the message that
each text was made from, and the code of that message tells the cause, however it is worded.
"""

from dataclasses import dataclass

import polars as pl

from eigenindex.results.tables import RunTables
from eigenindex.results.upgrade.report_tables import code_of_plain_reason


@dataclass(frozen=True, kw_only=True)
class LeftOut:
    """How many rows were not ranked, by cause.

    Attributes:
        gaps: Rows that lack too many values.
        new_categories: Rows with a category that the model has not seen.
        invalid: Rows that break a rule of the definition, under `on_invalid: exclude`.
    """

    gaps: int = 0
    new_categories: int = 0
    invalid: int = 0


def message_codes(tables: RunTables) -> pl.DataFrame:
    """Read each English text that a run stores as `reason`, with the `code` of its message."""
    if not tables.has("wordings"):
        return pl.DataFrame(schema={"reason": pl.String, "code": pl.String})
    code = pl.col("message").str.json_path_match("$.code")
    return tables.read("wordings").select(reason="text", code=code).unique("reason")


def count_by_cause(reasons: pl.DataFrame, codes: pl.DataFrame) -> LeftOut:
    """Add up excluded rows by cause.

    Args:
        reasons: Each distinct `reason`, with its number of `rows`.
        codes: What `message_codes` gives for the run.
    """
    code = pl.coalesce("code", code_of_plain_reason(pl.col("reason")))
    rows = pl.col("rows")
    counts = reasons.join(codes, on="reason", how="left").select(
        total=rows.sum(),
        new_categories=rows.filter(code == "excluded.new_category").sum(),
        invalid=rows.filter(code.str.starts_with("invalid.")).sum(),
    )
    total, new_categories, invalid = counts.row(0)
    gaps = total - new_categories - invalid
    return LeftOut(gaps=gaps, new_categories=new_categories, invalid=invalid)
