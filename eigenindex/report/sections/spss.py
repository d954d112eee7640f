"""The tables about the model, laid out and named as SPSS's factor analysis has them."""

import numpy as np
import polars as pl

from eigenindex.messages.language import Language
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.rotation import orientation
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
        "kmo": say("spss.kmo"),
        "sphericity_chi2": say("spss.chi_square"),
        "sphericity_df": say("spss.df"),
        "sphericity_p": say("spss.significance"),
    }
    values = {name: run.figure(name) for name in labels}
    note = ""
    if run.figures("dependent"):
        note = say("spss.singular")
    elif None in values.values():
        note = say("spss.not_computed")
    rows = [
        (label, int(value) if value and name == "sphericity_df" else value)
        for (name, label), value in zip(labels.items(), values.values(), strict=True)
    ]
    columns: list[tuple[str, Style]] = [(say("spss.statistic"), "text"), (say("spss.value"), 3)]
    return Table(say("spss.kmo_and_bartlett"), columns, rows, note)


def communalities(run: Published, say: Language) -> Table:
    """How much of each indicator the kept components hold, and its own KMO."""
    extracted, kmo = np.square(by_component(run, "loading")).sum(axis=1), run.figures("kmo")
    return Table(
        say("spss.communalities"),
        [
            (say.term("indicator"), "text"),
            (say("spss.initial"), 3),
            (say("spss.extraction"), 3),
            ("KMO", 3),
        ],
        [(n, 1.0, h, kmo.get(n)) for n, h in zip(indicators(run), extracted.tolist(), strict=True)],
        _extraction(run, say),
    )


def total_variance(run: Published, say: Language) -> Table:
    """Eigenvalues and their shares: of all components, of the kept ones, and after rotation."""
    three: list[tuple[str, Style]] = [
        (say("spss.total"), 3),
        (say("spss.share"), 3),
        (say("spss.cumulative"), 3),
    ]
    groups = [
        say("spss.eigenvalues"),
        say("spss.extraction_sums"),
        *([say("spss.rotation_sums")] if run.rotated else []),
    ]
    shares, rows = explained(run), []
    for place, one in enumerate(run.table("components").iter_rows(named=True)):
        initial = [one["eigenvalue"], 100 * one["share"], 100 * one["cumulative_share"]]
        row = [one["component"], *initial, *(initial if one["kept"] else [])]
        if run.rotated and one["kept"]:
            row += [one["rotated_variance"], 100 * shares[place], 100 * sum(shares[: place + 1])]
        rows.append(row + [None] * (1 + 3 * len(groups) - len(row)))
    return Table(
        say("spss.variance_explained"),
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
    return _matrix(run, say, say("spss.component_matrix"), loadings, note)


def rotated_matrix(run: Published, say: Language) -> Table | None:
    """The loadings after varimax, if they were rotated."""
    if not run.rotated:
        return None
    title = say("spss.rotated_matrix")
    note = say("spss.rotation_method")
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
    note = say("spss.coefficients_note")
    if not run.rotated and run.setting("component_scores") == "raw":
        raw = say("spss.raw_scores_note")
        note = say.joined([note, raw])
    title = say("spss.coefficients")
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
        say("spss.correlations"),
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
    note = say("spss.extraction_method")
    if rescaled and run.setting("matrix") == "covariance":
        how = say("spss.rescaled_note")
        return say.joined([note, how])
    return note


def _signs(say: Language) -> str:
    return say("spss.signs_note")
