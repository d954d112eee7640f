"""Making up for what early runs did not store in the tables that documents are written from.

The report reads a run's small views into frames and passes them through here once. After that,
its sections can rely on the columns, figures and facts that a run of today has.
"""

import json
from collections.abc import Mapping

import polars as pl

from eigenindex.results.upgrade.tables import with_missing_columns

Tables = dict[str, pl.DataFrame]

# The versions that did not store the number of refits behind a rank interval always made this many.
_EARLY_REFITS = 200
_VIEWS_OF_COMPARISONS = ("methods", "method_correlations", "leave_one_out")
_NOTICES_OF_COMPARISONS = ("verdict", "rank_intervals", "uncertainty", "uncertain", "influence")
# The columns that an early run's view may lack, and what stands in them then.
_LATER_COLUMNS = {
    "pillars": {
        "share_in_pillar": pl.lit(None, pl.Float64),
        "pillar_share": pl.lit(None, pl.Float64),
    },
    "methods": {"borrows_signs": pl.lit(False), "same_as": pl.lit(None, pl.String)},
}


def upgrade_report_tables(tables: Mapping[str, pl.DataFrame], latest_period: str | None) -> Tables:
    """Give a run's small views as a run of today would have them. Today's stay as they are.

    Args:
        tables: The rows of each view, by its name. `notices` and `diagnostics` are required.
        latest_period: The run's latest ranked period, or None if it has no periods.
    """
    upgraded = dict(tables)
    if _compared_nothing(upgraded):
        upgraded = _without_comparisons(upgraded)
    upgraded["notices"] = _with_dated_verdict(upgraded["notices"], latest_period)
    upgraded["diagnostics"] = _with_refits(upgraded["diagnostics"])
    for view, defaults in _LATER_COLUMNS.items():
        if view in upgraded:
            upgraded[view] = with_missing_columns(upgraded[view], **defaults)
    return upgraded


def code_of_plain_reason(reason: pl.Expr) -> pl.Expr:
    """Give the message code of an excluded row's reason that was stored without its message.

    Format 1 has no table of `wordings`, only the English. These are the words that it stored, so
    they must not follow a change in the catalogue.
    """
    return (
        pl.when(reason.str.starts_with("invalid"))
        .then(pl.lit("invalid.withheld"))
        .when(reason.str.starts_with("new category of "))
        .then(pl.lit("excluded.new_category"))
        .otherwise(pl.lit("excluded.missing"))
    )


def _compared_nothing(tables: Tables) -> bool:
    """Whether methods were compared although every rank was 1, so that all seemed to agree."""
    methods = tables.get("methods", pl.DataFrame())
    return len(methods) > 0 and methods["rank_correlation"].count() == 0


def _without_comparisons(tables: Tables) -> Tables:
    kept = {view: rows for view, rows in tables.items() if view not in _VIEWS_OF_COMPARISONS}
    kept["notices"] = tables["notices"].filter(~pl.col("kind").is_in(_NOTICES_OF_COMPARISONS))
    of_comparisons = pl.col("statistic").str.contains("^(rank_interval|uncertainty)_")
    kept["diagnostics"] = tables["diagnostics"].filter(~of_comparisons)
    return kept


def _with_dated_verdict(notices: pl.DataFrame, latest_period: str | None) -> pl.DataFrame:
    """An early verdict does not name its period, which was always the latest."""
    if latest_period is None:
        return notices
    all_facts = []
    for kind, facts in notices["kind", "facts"].rows():
        if kind == "verdict":
            all_facts.append(json.dumps({"of_period": latest_period} | json.loads(facts)))
        else:
            all_facts.append(facts)
    return notices.with_columns(facts=pl.Series(all_facts, dtype=pl.String))


def _with_refits(diagnostics: pl.DataFrame) -> pl.DataFrame:
    """Add the number of refits beside each width of rank intervals that lacks it."""
    if "rank_interval_refits" in diagnostics["statistic"]:
        return diagnostics
    refits = diagnostics.filter(statistic="rank_interval_width").with_columns(
        statistic=pl.lit("rank_interval_refits"), value=pl.lit(_EARLY_REFITS, pl.Float64)
    )
    return pl.concat([diagnostics, refits])
