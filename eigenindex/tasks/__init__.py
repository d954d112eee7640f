"""Prefect tasks from which to build a flow of your own. They run the code of a scheduled run.

    @flow
    def regions():
        settings = eigenindex.Settings(entity="region", indicators=["income", "schooling"])
        table = validate_table(load_table("warehouse.duckdb", "regions"), settings)
        index = fit_components(standardize(table, settings))
        write_results(index, rank_entities(index, table), "marts.duckdb", name="regions")

`public` makes these tasks, and `stages` makes those of a scheduled run.
"""

from eigenindex.tasks.public import (
    fit_components,
    load_table,
    rank_entities,
    standardize,
    validate_table,
    write_results,
)

__all__ = [
    "fit_components",
    "load_table",
    "rank_entities",
    "standardize",
    "validate_table",
    "write_results",
]
