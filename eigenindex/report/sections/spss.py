"""The tables about the model, laid out and named as SPSS's factor analysis has them."""

import numpy as np
import polars as pl

from eigenindex.messages.language import Language
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.signs import orientation
from eigenindex.report.blocks import Style, Table
from eigenindex.report.content import Published

_SIGN = {"higher": 1.0, "lower": -1.0, "target": -1.0, "free": 0.0}


def indicators(run: Published) -> list[str]:
    """The indicators of the components, in the definition's order."""
    return run.table("loadings")["indicator"].unique(maintain_order=True).to_list()


def by_component(run: Published, column: str) -> Matrix:
    """A column of the loadings view as (indicators, kept components)."""
    rows = run.table("loadings").sort("component", maintain_order=True)
    return rows[column].to_numpy().reshape(run.kept, -1).T


def explained(run: Published) -> list[float]:
    """Each reported component's share of the variance, after any rotation."""
    kept = run.table("components").filter("kept")
    variance = kept["rotated_variance" if run.rotated else "eigenvalue"]
    return (variance * kept["share"] / kept["eigenvalue"]).to_list()


def adequacy(run: Published, say: Language) -> Table:
    """KMO and Bartlett's test."""
    labels = {
        "kmo": say("Kaiser-Meyer-Olkin Measure of Sampling Adequacy"),
        "sphericity_chi2": say("Bartlett's Test of Sphericity: Approx. Chi-Square"),
        "sphericity_df": say("Bartlett's Test of Sphericity: df"),
        "sphericity_p": say("Bartlett's Test of Sphericity: Sig."),
    }
    values = {name: run.figure(name) for name in labels}
    note = ""
    if run.figures("dependent"):
        note = say("Not defined: the correlation matrix is singular.")
    elif None in values.values():
        note = say("An empty figure was not computed: see the notes.")
    rows = [
        (label, int(value) if value and name == "sphericity_df" else value)
        for (name, label), value in zip(labels.items(), values.values(), strict=True)
    ]
    columns: list[tuple[str, Style]] = [(say("Statistic"), "text"), (say("Value"), 3)]
    return Table(say("KMO and Bartlett's Test"), columns, rows, note)


def communalities(run: Published, say: Language) -> Table:
    """How much of each indicator the kept components hold, and its own KMO."""
    extracted, kmo = np.square(by_component(run, "loading")).sum(axis=1), run.figures("kmo")
    return Table(
        say("Communalities"),
        [(say.term("indicator"), "text"), (say("Initial"), 3), (say("Extraction"), 3), ("KMO", 3)],
        [(n, 1.0, h, kmo.get(n)) for n, h in zip(indicators(run), extracted.tolist(), strict=True)],
        _extraction(run, say),
    )


def total_variance(run: Published, say: Language) -> Table:
    """Eigenvalues and their shares: of all components, of the kept ones, and after rotation."""
    three: list[tuple[str, Style]] = [
        (say("Total"), 3),
        (say("% of Variance"), 3),
        (say("Cumulative %"), 3),
    ]
    groups = [
        say("Initial Eigenvalues"),
        say("Extraction Sums of Squared Loadings"),
        *([say("Rotation Sums of Squared Loadings")] if run.rotated else []),
    ]
    shares, rows = explained(run), []
    for place, one in enumerate(run.table("components").iter_rows(named=True)):
        initial = [one["eigenvalue"], 100 * one["share"], 100 * one["cumulative_share"]]
        row = [one["component"], *initial, *(initial if one["kept"] else [])]
        if run.rotated and one["kept"]:
            row += [one["rotated_variance"], 100 * shares[place], 100 * sum(shares[: place + 1])]
        rows.append(row + [None] * (1 + 3 * len(groups) - len(row)))
    return Table(
        say("Total Variance Explained"),
        [(say.term("component"), "text"), *three * len(groups)],
        rows,
        _extraction(run, say, rescaled=False),
        [("", 1), *((group, 3) for group in groups)],
    )


def component_matrix(run: Published, say: Language) -> Table:
    """The loadings before any rotation."""
    loadings = by_component(run, "loading")
    if run.rotated:
        # Unrotated loadings have orthogonal columns, so the rotation can be read back from L'L.
        loadings = loadings @ np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1]
        direction = np.array([_SIGN[d] for d in run.table("weights")["direction"]])
        unit = loadings / np.linalg.norm(loadings, axis=0)
        loadings = loadings * orientation(unit, direction, tuple(indicators(run)))
    note = say.joined([_extraction(run, say), _signs(say)])
    return _matrix(run, say, say("Component Matrix"), loadings, note)


def rotated_matrix(run: Published, say: Language) -> Table | None:
    """The loadings after varimax, if they were rotated."""
    if not run.rotated:
        return None
    title = say("Rotated Component Matrix")
    note = say("Rotation Method: Varimax with Kaiser Normalization.")
    return _matrix(run, say, title, by_component(run, "loading"), say.joined([note, _signs(say)]))


def score_coefficients(run: Published, say: Language) -> Table:
    """What multiplies standardized values to give component scores of variance 1."""
    if run.rotated:
        coefficients = by_component(run, "coefficient")
    else:
        # With s an indicator's sd as analysed, loading = v √λ / s, and the coefficient wanted is
        # v s / √λ. That is v² / loading, under any matrix and importance.
        squares, loadings = by_component(run, "eigenvector") ** 2, by_component(run, "loading")
        coefficients = np.divide(squares, loadings, np.zeros(squares.shape), where=loadings != 0)
    note = say("Applied to standardized values, these give component scores with variance 1.")
    if not run.rotated and run.setting("component_scores") == "raw":
        raw = say("The ranking's component scores are those times the root of the eigenvalue.")
        note = say.joined([note, raw])
    title = say("Component Score Coefficient Matrix")
    return _matrix(run, say, title, coefficients, note)


def correlations(run: Published, names: list[str]) -> Matrix:
    """The correlation matrix of some indicators."""
    place = {name: n for n, name in enumerate(names)}
    pairs = run.table("correlations").filter(
        pl.all_horizontal(pl.col("indicator", "other").is_in(names))
    )
    matrix = np.full((len(names), len(names)), np.nan)
    for one, other, value in pairs.select("indicator", "other", "correlation").iter_rows():
        matrix[place[one], place[other]] = value
    return matrix


def correlation_matrix(run: Published, say: Language) -> Table:
    """The correlation of every pair of indicators."""
    names = indicators(run)
    return Table(
        say("Correlation Matrix"),
        [(say.term("indicator"), "text"), *((name, 3) for name in names)],
        [(n, *row) for n, row in zip(names, correlations(run, names).tolist(), strict=True)],
    )


def _matrix(run: Published, say: Language, title: str, values: Matrix, note: str) -> Table:
    return Table(
        title,
        [(say.term("indicator"), "text"), *((str(n + 1), 3) for n in range(run.kept))],
        [(name, *row) for name, row in zip(indicators(run), values.tolist(), strict=True)],
        note,
        [("", 1), (say.term("component"), run.kept)],
    )


def _extraction(run: Published, say: Language, rescaled: bool = True) -> str:
    note = say("Extraction Method: Principal Component Analysis.")
    if rescaled and run.setting("matrix") == "covariance":
        how = say("The covariance matrix was analysed; these are the rescaled figures.")
        return say.joined([note, how])
    return note


def _signs(say: Language) -> str:
    return say(
        "Indicators are not reversed. Another program may give a whole column the opposite sign."
    )
