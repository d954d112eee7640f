"""The second paragraph of the methods: the rows that were fitted, and how the weights were found.

A score that comes from the principal components of all indicators is described as papers describe
a PCA. Any other score is described by how each pillar, and the index, weighs its parts.
"""

from collections import defaultdict
from collections.abc import Iterator

from eigenindex.messages import listed
from eigenindex.messages.language import Language, Number
from eigenindex.report.blocks import cell_text, fixed, percent, readable_style
from eigenindex.report.published import Published
from eigenindex.report.sections.prose.methods_data import MOST_NAMES, matrix_name
from eigenindex.report.sections.prose.treatments import weighted_note
from eigenindex.report.sections.tables.spss import SMALLEST_PRINTED_P, is_visibly_rotated
from eigenindex.schemas.definition.structure import Branch

_MOST_EIGENVALUES = 6


def model_sentences(run: Published, say: Language) -> Iterator[str]:
    """Describe the fit and the weighting."""
    if run.settings.components_in_score:
        yield _decomposition(run, say)
        yield from _fitted_rows(run, say)
        yield _adequacy(run, say)
        yield from _kept_components(run, say)
        yield from _score_from_components(run, say)
    else:
        yield from _fitted_rows(run, say)
        yield from _weighting(run, say)
    yield weighted_note(run, say)


def _decomposition(run: Published, say: Language) -> str:
    matrix = run.setting("matrix")
    if run.setting("source").get("holds"):
        return say("methods.decomposed", matrix=matrix_name(matrix))
    if matrix == "covariance":
        return say("methods.centred")
    return say("methods.standardized")


def _fitted_rows(run: Published, say: Language) -> Iterator[str]:
    """Which periods the model was fitted to, and when."""
    fit = run.setting("fit")
    several_periods = len(run.periods) > 1
    if run.per_period and several_periods:
        yield say("methods.per_period", period=say.period(str(run.period)))
    elif isinstance(fit, dict) and run.mixes_models:
        yield say("methods.base_only", base=listed(fit["base"], MOST_NAMES))
    elif isinstance(fit, dict):
        yield say("methods.base", base=listed(fit["base"], MOST_NAMES))
    elif several_periods and not (run.frozen or run.has_notice("ledger")):
        yield say("methods.pooled")
    elif several_periods and run.one_model:
        yield say("methods.one_model")
    if run.frozen:
        yield say("methods.frozen", rows=fixed(run.figure("fitted_rows"), 0))
    if run.mixes_models:
        yield say("caution.mixed_models")


def _adequacy(run: Published, say: Language) -> str:
    """KMO and Bartlett's test, or why they are not defined."""
    kmo = run.figure("kmo")
    if kmo is None and run.few_rows:
        return say("methods.few_rows")
    if kmo is None and run.figures("dependent"):
        return say("methods.singular")
    if kmo is None:
        return ""
    p_value = run.figure("sphericity_p")
    if p_value is None:
        return say("methods.kmo", kmo=kmo)
    chance = Number(f"p = {p_value:.3f}")
    if p_value < SMALLEST_PRINTED_P:
        chance = Number(f"p < {SMALLEST_PRINTED_P}")
    test = Number(f"χ²({run.figure('sphericity_df'):.0f}) = {run.figure('sphericity_chi2'):,.2f}")
    return say("methods.kmo_and_bartlett", kmo=kmo, test=test, chance=chance)


def _kept_components(run: Published, say: Language) -> Iterator[str]:
    rule = run.setting("components")
    if isinstance(rule, float):
        why = say("methods.to_reach_share", percent=100 * rule)
    else:
        why = say(f"kept.{rule}")
    kept = run.table("components").filter("kept")
    style = readable_style(3, kept["eigenvalue"])
    values = listed((cell_text(value, style) for value in kept["eigenvalue"]), _MOST_EIGENVALUES)
    share = percent(kept["cumulative_share"][-1])
    yield say("methods.kept", n=len(kept), why=why, values=values, share=share)
    if is_visibly_rotated(run):
        yield say("methods.rotated")


def _score_from_components(run: Published, say: Language) -> Iterator[str]:
    method = run.settings.structure.method
    unit = ""
    if run.rotated or run.setting("component_scores") == "unit":
        unit = say("methods.unit_variance")
    after = ""
    if run.rotated:
        after = say("methods.after_rotation")
    if run.kept == 1 and method == "variance_weighted":
        yield say("methods.one_weighted_component", unit=unit)
    elif run.kept == 1 and method == "squared_loadings":
        yield say("methods.one_squared_loading")
    else:
        first = percent(run.table("components")["share"][0])
        yield say(f"scored.{method}", name=say.term(method), unit=unit, first=first, after=after)
    if run.settings.components_in_score == "first" and run.kept > 1:
        yield say("methods.others_describe")
    if run.setting("divide_by_kept_share"):
        yield say("methods.over_kept")


def _weighting(run: Published, say: Language) -> Iterator[str]:
    """How the indicators are weighed, within pillars and across them if there are any."""
    root = run.settings.structure
    pillars = list(root.walk())[1:]
    how = _how_combined(run, root, say)
    if run.settings.weighs_once:
        yield say("methods.weighed_once", how=how)
        names = listed([pillar.name for pillar in pillars], MOST_NAMES)
        yield say("methods.describing_pillars", names=names)
    elif not pillars:
        yield say("methods.combined", how=how)
    else:
        yield from _within_pillars(run, pillars, say)
        if run.settings.normalization == "zscore":
            yield say("methods.unit_pillars")
        yield say("methods.across", how=how)


def _within_pillars(run: Published, pillars: list[Branch], say: Language) -> Iterator[str]:
    """One sentence for all the pillars of a level that are combined in the same way."""
    lone = []
    alike: dict[tuple[int, str], list[str]] = defaultdict(list)
    for pillar in pillars:
        if _has_one_column(run, pillar):
            lone.append(pillar.name)
        else:
            alike[pillar.level, _how_combined(run, pillar, say)].append(pillar.name)
    if lone:
        yield say("methods.lone_indicators", names=listed(lone, MOST_NAMES))
    for (level, how), names in sorted(alike.items()):
        which = listed(names, MOST_NAMES)
        if level == 1:
            yield say("methods.pillars", n=len(names), names=which, how=how)
        else:
            yield say("methods.upper_pillars", n=len(names), names=which, how=how)


def _has_one_column(run: Published, pillar: Branch) -> bool:
    """Whether a pillar has nothing to combine. A category has a column for each of its values."""
    if len(pillar.indicators) != 1:
        return False
    return not run.settings.indicators[pillar.indicators[0]].categorical


def _how_combined(run: Published, branch: Branch, say: Language) -> str:
    """A phrase for how a branch weighs and aggregates its parts."""
    how = _how_weighed(run, branch, say)
    if branch.aggregate == "geometric":
        return say("methods.geometric", how=how)
    return how


def _how_weighed(run: Published, branch: Branch, say: Language) -> str:
    method = branch.method
    if method == "topsis":
        return _topsis(run, branch, say)
    if method == "given_weights" and not branch.name and branch.children:
        sizes = [run.setting("pillar_weights").get(child.name, 1) for child in branch.children]
        shares = listed((percent(size / sum(sizes)) for size in sizes), MOST_NAMES)
        return say("methods.given_weights", shares=shares)
    how = say(f"pillar_by.{method}", name=say.term(method))
    if method == "variance_weighted" and run.settings.rotates:
        how = say("methods.by_rotated_components")
    if branch.weighting.components == "kept":
        return say("methods.with_rule", how=how, rule=_rule_for_components(run, say))
    return how


def _rule_for_components(run: Published, say: Language) -> str | int:
    """The setting `components` in words, unless it is a plain number of components."""
    rule = run.setting("components")
    if isinstance(rule, float):
        return say("methods.share_of_variance", percent=100 * rule)
    if isinstance(rule, str):
        return say(f"rule.{rule}", name=rule)
    return int(rule)


def _topsis(run: Published, branch: Branch, say: Language) -> str:
    """TOPSIS takes its weights from entropy, unless some are given."""
    settings = run.settings
    given = any(indicator.weight for indicator in settings.indicators.values())
    if given or any(child.name in settings.pillar_weights for child in branch.children):
        return say("methods.topsis_given")
    return say("methods.topsis_entropy")
