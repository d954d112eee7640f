"""The tables about the components, laid out and named as in SPSS's factor analysis.

Many readers know that output and check a paper against it. The functions that give arrays read
the views `loadings` and `correlations` of the shown period.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from eigenindex.messages.language import Language, Number
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.decomposition.rotation import orientation
from eigenindex.report.blocks import ColumnGroup, Table
from eigenindex.report.published import Published
from eigenindex.report.sections.prose import treatments

# Journals print a smaller p-value as "< 0.001".
SMALLEST_PRINTED_P = 0.001
_SIGN_OF_DIRECTION = {"higher": 1.0, "lower": -1.0, "target": -1.0, "free": 0.0}


def loading_indicators(run: Published) -> list[str]:
    """Give the indicators of the components, in the definition's order."""
    return run.table("loadings")["indicator"].unique(maintain_order=True).to_list()


def by_component(run: Published, column: str) -> Matrix:
    """Give a column of the view `loadings` as a matrix of shape (indicators, kept components)."""
    rows = run.table("loadings").sort("component", maintain_order=True)
    return rows[column].to_numpy().reshape(run.kept, -1).T


def explained_shares(run: Published) -> list[float]:
    """Give each kept component's share of the variance, after any rotation."""
    kept = run.table("components").filter("kept")
    variance = kept["eigenvalue"]
    if run.rotated:
        variance = kept["rotated_variance"]
    return (variance * kept["share"] / kept["eigenvalue"]).to_list()


def correlations_among(run: Published, names: list[str]) -> Matrix:
    """Give the correlation matrix of some indicators, in the order of `names`."""
    position_of = {name: position for position, name in enumerate(names)}
    both_named = pl.all_horizontal(pl.col("indicator", "other").is_in(names))
    pairs = run.table("correlations").filter(both_named).select("indicator", "other", "correlation")
    matrix = np.full((len(names), len(names)), np.nan)
    for indicator, other, correlation in pairs.iter_rows():
        matrix[position_of[indicator], position_of[other]] = correlation
    return matrix


def is_visibly_rotated(run: Published) -> bool:
    """Tell whether a rotation changed anything. It leaves a single component as it is."""
    return run.rotated and run.kept > 1


def adequacy(run: Published, say: Language) -> Table:
    """Give the Kaiser-Meyer-Olkin measure and Bartlett's test, with the reason if they lack."""
    statistics = ("kmo", "sphericity_chi2", "sphericity_df", "sphericity_p")
    kmo, chi_squared, degrees, p_value = map(run.figure, statistics)
    if degrees is not None:
        degrees = int(degrees)
    values = (kmo, chi_squared, degrees, p_value)
    why_not = ""
    if kmo is None and run.few_rows:
        why_not = say("spss.few_rows")
    elif run.figures("dependent"):
        why_not = say("spss.singular")
    elif None in values:
        why_not = say("spss.not_computed")
    return Table.grid(
        say("spss.kmo_and_bartlett"),
        [say("spss.statistic"), say("spss.value")],
        3,
        zip(map(say.term, statistics), values, strict=True),
        say.joined(why_not, _descriptive_only(run, say)),
    )


def printed_adequacy(run: Published, say: Language) -> Table:
    """Give `adequacy` for documents that round, in which a tiny p-value must not read as 0."""
    table = adequacy(run, say)
    *other_rows, (label, p_value) = table.rows
    if p_value is None or p_value >= SMALLEST_PRINTED_P:
        return table
    return replace(table, rows=[*other_rows, (label, Number(f"< {SMALLEST_PRINTED_P}"))])


def communalities(run: Published, say: Language) -> Table:
    """Give how much of each indicator's variance the kept components hold, and its own KMO."""
    extracted = np.square(by_component(run, "loading")).sum(axis=1).tolist()
    kmo_of = {run.names.analysed(name): kmo for name, kmo in run.figures("kmo").items() if name}
    headings = [say.term("indicator"), say("spss.initial"), say("spss.extraction"), "KMO"]
    rows = [
        (name, 1.0, communality, kmo_of.get(name))
        for name, communality in zip(loading_indicators(run), extracted, strict=True)
    ]
    return Table.grid(say("spss.communalities"), headings, 3, rows, _extraction_note(run, say))


def total_variance(run: Published, say: Language) -> Table:
    """Give the eigenvalues and their shares: of all components, the kept, and the rotated."""
    stages = [say("spss.eigenvalues"), say("spss.extraction_sums")]
    rotated = run.rotated
    if rotated:
        stages.append(say("spss.rotation_sums"))
    stage_headings = [say("spss.total"), say("spss.share"), say("spss.cumulative")]
    headings = [say.term("component"), *stage_headings * len(stages)]
    shares = explained_shares(run)
    rows = []
    for position, component in enumerate(run.table("components").iter_rows(named=True)):
        initial = [
            component["eigenvalue"],
            100 * component["share"],
            100 * component["cumulative_share"],
        ]
        row = [component["component"], *initial]
        if component["kept"]:
            row += initial
        if component["kept"] and rotated:
            cumulative = sum(shares[: position + 1])
            row += [component["rotated_variance"], 100 * shares[position], 100 * cumulative]
        rows.append(row + [None] * (len(headings) - len(row)))
    note = _extraction_method(run, say)
    table = Table.grid(say("spss.variance_explained"), headings, 3, rows, note)
    groups = [ColumnGroup(stage, len(stage_headings)) for stage in stages]
    return replace(table, groups=[ColumnGroup("", 1), *groups])


def component_matrix(run: Published, say: Language) -> Table:
    """Give the loadings before any rotation."""
    loadings = by_component(run, "loading")
    if run.rotated:
        loadings = _unrotated(run, loadings)
    note = say.joined(_extraction_note(run, say), _signs_note(run, say))
    return _component_table(run, say, say("spss.component_matrix"), loadings, note)


def _unrotated(run: Published, rotated: Matrix) -> Matrix:
    """Undo the rotation of loadings L, since only the rotated ones are stored.

    Unrotated loadings have orthogonal columns, so the eigenvectors of L'L turn them back.
    """
    _, ascending_vectors = np.linalg.eigh(rotated.T @ rotated)
    loadings = rotated @ ascending_vectors[:, ::-1]
    signs = np.array([_SIGN_OF_DIRECTION[name] for name in run.table("weights")["direction"]])
    unit_vectors = loadings / np.linalg.norm(loadings, axis=0)
    oriented: Matrix = loadings * orientation(unit_vectors, signs, tuple(loading_indicators(run)))
    return oriented


def rotated_matrix(run: Published, say: Language) -> Table | None:
    """Give the loadings after varimax, or None if they were not rotated."""
    if not is_visibly_rotated(run):
        return None
    method = say("spss.rotation_method")
    note = say.joined(method, _signs_note(run, say), _descriptive_only(run, say))
    loadings = by_component(run, "loading")
    return _component_table(run, say, say("spss.rotated_matrix"), loadings, note)


def eigenvectors(run: Published, say: Language) -> Table:
    """Give the coefficients of the components, scaled to length 1."""
    meaning = say("spss.eigenvectors_note")
    if is_visibly_rotated(run):
        meaning = say("spss.rotated_vectors_note")
    note = say.joined(meaning, _descriptive_only(run, say))
    vectors = by_component(run, "eigenvector")
    return _component_table(run, say, say("spss.eigenvectors"), vectors, note)


def score_coefficients(run: Published, say: Language) -> Table:
    """Give what multiplies standardized values to make component scores of variance 1."""
    notes = [say("spss.coefficients_note")]
    if run.rotated:
        coefficients = by_component(run, "coefficient")
    else:
        # With s an indicator's sd as analysed, loading = v √λ / s, and the coefficient wanted is
        # v s / √λ. That is v² / loading, under any matrix and importance.
        squares = by_component(run, "eigenvector") ** 2
        loadings = by_component(run, "loading")
        coefficients = np.divide(squares, loadings, np.zeros(squares.shape), where=loadings != 0)
        if run.setting("component_scores") == "raw":
            notes.append(say("spss.raw_scores_note"))
    note = say.joined(*notes, treatments.signs_note(run, say), _descriptive_only(run, say))
    return _component_table(run, say, say("spss.coefficients"), coefficients, note)


def correlation_matrix(run: Published, say: Language) -> Table:
    """Give the correlation of every pair of indicators."""
    names = loading_indicators(run)
    rows = _labelled_rows(names, correlations_among(run, names))
    headings = [say.term("indicator"), *names]
    return Table.grid(say("spss.correlations"), headings, 3, rows, correlations_note(run, say))


def correlations_note(run: Published, say: Language) -> str:
    """Say which kind of correlations a run has, and of which values."""
    kind = say("model.pearson")
    if run.settings.matrix == "polychoric":
        kind = say("methods.polychoric")
    return say.joined(kind, treatments.analysed_note(run, say))


def first_only_note(run: Published, say: Language) -> str:
    """Say that only the first of the kept components makes the score. Empty if that is not so."""
    if run.settings.components_in_score == "first" and run.kept > 1:
        return say("spss.first_only")
    return ""


def _component_table(run: Published, say: Language, title: str, values: Matrix, note: str) -> Table:
    """A table with a row for each indicator and a column for each kept component."""
    headings = [say.term("indicator"), *(str(number) for number in range(1, run.kept + 1))]
    table = Table.grid(title, headings, 3, _labelled_rows(loading_indicators(run), values), note)
    return replace(table, groups=[ColumnGroup("", 1), ColumnGroup(say.term("component"), run.kept)])


def _labelled_rows(names: list[str], values: Matrix) -> list[tuple[object, ...]]:
    return [(name, *row) for name, row in zip(names, values.tolist(), strict=True)]


def _signs_note(run: Published, say: Language) -> str:
    return say.joined(treatments.analysed_note(run, say), say("spss.other_signs"))


def _extraction_note(run: Published, say: Language) -> str:
    notes = [_extraction_method(run, say)]
    if run.setting("matrix") == "covariance":
        notes.append(say("spss.rescaled_note"))
    return say.joined(*notes)


def _extraction_method(run: Published, say: Language) -> str:
    method = say("spss.extraction_method")
    return say.joined(method, _descriptive_only(run, say), first_only_note(run, say))


def _descriptive_only(run: Published, say: Language) -> str:
    """A note, where the components only describe the data and the score is made without them."""
    if run.settings.components_in_score:
        return ""
    return say("spss.descriptive")
