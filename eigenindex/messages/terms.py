"""The labels of methods, tables, columns and directions, by their names.

They are SPSS's terms where it has one. A name without a label is shown as it is.
"""

from eigenindex.messages.message import Message, msg

TERMS = {
    "rank": msg("Rank"),
    "score": msg("Score"),
    "percentile": msg("Percentile"),
    "grade": msg("Grade"),
    "cluster": msg("Cluster"),
    "rank_low": msg("Rank from (90%)"),
    "rank_high": msg("Rank to (90%)"),
    "peer_group": msg("Peer group"),
    "peer_rank": msg("Rank among peers"),
    "t2": msg("Hotelling's T²"),
    "residual": msg("Residual"),
    "predicted": msg("Predicted"),
    "indicator": msg("Indicator"),
    "component": msg("Component"),
    "weight": msg("Weight"),
    "reason": msg("Reason"),
    "rows": msg("Rows"),
    "pillar": msg("Pillar"),
    "method": msg("Method"),
    "rank_correlation": msg("Rank correlation"),
    "mean_shift": msg("Mean shift in rank"),
    "largest_shift": msg("Largest shift"),
    "higher": msg("higher is better"),
    "lower": msg("lower is better"),
    "free": msg("left to the data"),
    "target": msg("nearer the target is better"),
    "first_component": msg("First component"),
    "variance_weighted": msg("Variance-weighted"),
    "squared_loadings": msg("Squared loadings"),
    "varimax": msg("Varimax-weighted"),
    "published": msg("This ranking"),
    "equal_weights": msg("Equal weights"),
    "entropy": msg("Entropy weights"),
    "critic": msg("CRITIC"),
    "kmeans": msg("k-means"),
    "ward": msg("Ward's method"),
    "hdbscan": msg("HDBSCAN"),
    "gaussian_mixture": msg("a Gaussian mixture"),
    "sparse_subspace": msg("sparse subspace clustering"),
    "topsis": msg("TOPSIS"),
    "scores": msg("Ranking"),
    "pillar_scores": msg("Pillar scores"),
    "excluded": msg("Left out"),
}


def new_category(name: str) -> Message:
    """Why a row is left out whose category the model has not seen."""
    return msg("new category of {name}", name=name)
