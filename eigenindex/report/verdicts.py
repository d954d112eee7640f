"""Which of a run's comparisons with other methods count.

A run ranks its rows by other methods too, and stores how far each agrees in the view `_methods`.
Agreement is evidence only if the other method could have disagreed. The functions here take that
view's rows, so that every document counts alike.
"""

import polars as pl


def repeated_methods(methods: pl.DataFrame) -> dict[str, str]:
    """For each method that gave the very scores of another, that other."""
    return dict(methods.drop_nulls("same_as")["method", "same_as"].rows())


def counted_correlations(methods: pl.DataFrame) -> list[float]:
    """The rank correlations of the methods that the verdict counts.

    It leaves out the published method, any that repeats another's scores, and any that borrows the
    published signs of free indicators.
    """
    if methods.is_empty():
        return []
    is_repeat = pl.col("method").is_in(list(repeated_methods(methods)))
    counted = methods.filter(~pl.col("is_published"), ~pl.col("borrows_signs"), ~is_repeat)
    return counted["rank_correlation"].drop_nulls().to_list()
