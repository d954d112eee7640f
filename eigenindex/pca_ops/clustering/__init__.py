"""Finding clusters of similar rows, and assigning any row to one.

A run with `clusters` calls `methods.find_clusters` once the index is fitted. The other modules have
the algorithms that SciPy and scikit-learn lack, or are too slow for.
"""
