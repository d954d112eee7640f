"""The tables about the model, laid out and named as SPSS's factor analysis has them."""

from dataclasses import replace

import numpy as np
import polars as pl

from eigenindex.messages.language import Language
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.decomposition.rotation import orientation
from eigenindex.report.blocks import Table
from eigenindex.report.published import Published
from eigenindex.report.sections import treatments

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
    names = ("kmo", "sphericity_chi2", "sphericity_df", "sphericity_p")
    kmo, chi2, df, p = map(run.figure, names)
    note = say("spss.not_computed") if None in (kmo, chi2, df, p) else ""
    if kmo is None and run.few_rows:
        note = say("spss.few_rows")
    elif run.figures("dependent"):
        note = say("spss.singular")
    heads = [say("spss.statistic"), say("spss.value")]
    rows = zip(map(say.term, names), (kmo, chi2, df and int(df), p), strict=True)
    return Table.grid(
        say("spss.kmo_and_bartlett"), heads, 3, rows, say.joined(note, _unused(run, say))
    )


def communalities(run: Published, say: Language) -> Table:
    """How much of each indicator the kept components hold, and its own KMO."""
    held, kmo = np.square(by_component(run, "loading")).sum(axis=1).tolist(), run.figures("kmo")
    kmo = {run.names.analysed(name): value for name, value in kmo.items() if name}
    heads = [say.term("indicator"), say("spss.initial"), say("spss.extraction"), "KMO"]
    rows = ((name, 1.0, h, kmo.get(name)) for name, h in zip(indicators(run), held, strict=True))
    return Table.grid(say("spss.communalities"), heads, 3, rows, _extraction(run, say))


def total_variance(run: Published, say: Language) -> Table:
    """Eigenvalues and their shares: of all components, of the kept ones, and after rotation."""
    groups = [say("spss.eigenvalues"), say("spss.extraction_sums")]
    groups += [say("spss.rotation_sums")] if run.rotated else []
    three = [say("spss.total"), say("spss.share"), say("spss.cumulative")]
    shares, rows = explained(run), []
    for place, one in enumerate(run.table("components").iter_rows(named=True)):
        initial = [one["eigenvalue"], 100 * one["share"], 100 * one["cumulative_share"]]
        row = [one["component"], *initial, *(initial if one["kept"] else [])]
        if run.rotated and one["kept"]:
            row += [one["rotated_variance"], 100 * shares[place], 100 * sum(shares[: place + 1])]
        rows.append(row + [None] * (1 + 3 * len(groups) - len(row)))
    heads, note = [say.term("component"), *three * len(groups)], _extraction_method(run, say)
    table = Table.grid(say("spss.variance_explained"), heads, 3, rows, note)
    return replace(table, groups=[("", 1), *((group, 3) for group in groups)])


def component_matrix(run: Published, say: Language) -> Table:
    """The loadings before any rotation."""
    loadings = by_component(run, "loading")
    if run.rotated:
        # Unrotated loadings have orthogonal columns, so the rotation can be read back from L'L.
        loadings = loadings @ np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1]
        direction = np.array([_SIGN[d] for d in run.table("weights")["direction"]])
        unit = loadings / np.linalg.norm(loadings, axis=0)
        loadings = loadings * orientation(unit, direction, tuple(indicators(run)))
    note = say.joined(_extraction(run, say), _signs(run, say))
    return _matrix(run, say, say("spss.component_matrix"), loadings, note)


def rotated_matrix(run: Published, say: Language) -> Table | None:
    """The loadings after varimax, if they were rotated."""
    if not run.rotated or run.kept == 1:
        return None
    note = say.joined(say("spss.rotation_method"), _signs(run, say), _unused(run, say))
    return _matrix(run, say, say("spss.rotated_matrix"), by_component(run, "loading"), note)


def eigenvectors(run: Published, say: Language) -> Table:
    """The coefficients of the components, scaled to length 1."""
    own = say(
        "spss.rotated_vectors_note" if run.rotated and run.kept > 1 else "spss.eigenvectors_note"
    )
    note = say.joined(own, _unused(run, say))
    return _matrix(run, say, say("spss.eigenvectors"), by_component(run, "eigenvector"), note)


def score_coefficients(run: Published, say: Language) -> Table:
    """What multiplies standardized values to give component scores of variance 1."""
    if run.rotated:
        coefficients = by_component(run, "coefficient")
    else:
        # With s an indicator's sd as analysed, loading = v √λ / s, and the coefficient wanted is
        # v s / √λ. That is v² / loading, under any matrix and importance.
        squares, loadings = by_component(run, "eigenvector") ** 2, by_component(run, "loading")
        coefficients = np.divide(squares, loadings, np.zeros(squares.shape), where=loadings != 0)
    raw = not run.rotated and run.setting("component_scores") == "raw"
    note = say.joined(say("spss.coefficients_note"), say("spss.raw_scores_note") if raw else "")
    note = say.joined(note, treatments.signs_note(run, say), _unused(run, say))
    return _matrix(run, say, say("spss.coefficients"), coefficients, note)


def correlations(run: Published, names: list[str]) -> Matrix:
    """The correlation matrix of some indicators."""
    place = {name: n for n, name in enumerate(names)}
    among = pl.all_horizontal(pl.col("indicator", "other").is_in(names))
    pairs = run.table("correlations").filter(among)
    matrix = np.full((len(names), len(names)), np.nan)
    for one, other, value in pairs.select("indicator", "other", "correlation").iter_rows():
        matrix[place[one], place[other]] = value
    return matrix


def correlation_matrix(run: Published, say: Language) -> Table:
    """The correlation of every pair of indicators."""
    names = indicators(run)
    rows = ((n, *row) for n, row in zip(names, correlations(run, names).tolist(), strict=True))
    heads = [say.term("indicator"), *names]
    return Table.grid(say("spss.correlations"), heads, 3, rows, correlations_note(run, say))


def correlations_note(run: Published, say: Language) -> str:
    """Which kind of correlations they are, and of which values."""
    kind = say("model.pearson")
    if run.settings.matrix == "polychoric":
        kind = say("methods.polychoric")
    return say.joined(kind, treatments.analysed_note(run, say))


def _matrix(run: Published, say: Language, title: str, values: Matrix, note: str) -> Table:
    heads = [say.term("indicator"), *(str(n + 1) for n in range(run.kept))]
    rows = ((name, *row) for name, row in zip(indicators(run), values.tolist(), strict=True))
    groups = [("", 1), (say.term("component"), run.kept)]
    return replace(Table.grid(title, heads, 3, rows, note), groups=groups)


def _signs(run: Published, say: Language) -> str:
    return say.joined(treatments.analysed_note(run, say), say("spss.other_signs"))


def _extraction(run: Published, say: Language) -> str:
    rescaled = say("spss.rescaled_note") if run.setting("matrix") == "covariance" else ""
    return say.joined(_extraction_method(run, say), rescaled)


def _extraction_method(run: Published, say: Language) -> str:
    return say.joined(say("spss.extraction_method"), _unused(run, say), first_only(run, say))


def first_only(run: Published, say: Language) -> str:
    """A note, where components are kept that the score does not use."""
    unused = run.settings.components_in_score == "first" and run.kept > 1
    return say("spss.first_only") if unused else ""


def _unused(run: Published, say: Language) -> str:
    return "" if run.settings.components_in_score else say("spss.descriptive")
