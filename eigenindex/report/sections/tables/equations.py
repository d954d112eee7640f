"""Writing the score as equations, for the paper and the workbook.

The equations hold no name from the data. Z1 is the first indicator as it enters the score, F1 the
first component, P1 the first pillar, and F the score. A power follows `^`. The note under the
equations says what the symbols stand for.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Column, Table, fixed, significant
from eigenindex.report.listed_entities import MOST_COMPONENTS, ListedEntities
from eigenindex.report.published import Published
from eigenindex.report.sections.prose.periods import shown_period_note
from eigenindex.report.sections.tables import spss
from eigenindex.schemas.definition.structure import Branch

# Nobody reads an equation with more terms. The table of weights then stands alone.
_MOST_TERMS = 60
# A relative difference this small is rounding.
_NEGLIGIBLE = 1e-9
# Four decimals would leave a smaller coefficient with under three digits.
_SMALLEST_WITH_DECIMALS = 0.01


class Equations(Table):
    """A table with an equation in each row, which a paper sets as displayed lines."""


class _Term(NamedTuple):
    """A coefficient times a symbol. The constant has an empty symbol."""

    coefficient: float
    symbol: str


def score_equations(run: Published, entity_list: ListedEntities, say: Language) -> Equations | None:
    """Write the steps from the indicators up to the score, or None if they are too long."""
    if len(run.table("weights")) > _MOST_TERMS:
        return None
    if run.settings.components_in_score and run.kept > MOST_COMPONENTS:
        return None
    root = run.settings.structure
    if all(branch.aggregate == "mean" for branch in root.walk()):
        lines, notes = _linear_equations(run, entity_list, say)
    else:
        lines, notes = _nonlinear_equations(run, say)
    notes = [_inputs_note(run, say), *notes, _pillars_note(run, lines, say)]
    if run.per_period:
        notes.append(shown_period_note(run, say))
    title = say("equations.title")
    rows = [(line,) for line in lines]
    return Equations(title, [Column(title, "text")], rows, note=say.joined(*notes))


def _branch_symbols(run: Published) -> dict[str, str]:
    """P1, P2, … by the pillars' names, and F for the whole index, whose name is empty."""
    branches = run.settings.structure.walk()
    return {branch.name: f"P{number}" for number, branch in enumerate(branches)} | {"": "F"}


def _are_centred(run: Published) -> bool:
    """Whether the indicators enter the score after a centre is taken off or a scale divided out."""
    if run.settings.normalization == "zscore":
        return True
    weights = run.table("weights")
    return bool(weights["center"].abs().sum()) or bool((weights["scale"] != 1).any())


def _inputs_note(run: Published, say: Language) -> str:
    """What the symbols Z stand for."""
    if run.settings.normalization == "zscore":
        return say("equations.centred")
    if _are_centred(run):
        return say("equations.centred_normalized")
    return say("equations.normalized")


def _pillars_note(run: Published, lines: list[str], say: Language) -> str:
    """What the symbols of the pillars that have an equation stand for."""
    left_sides = {line.split()[0] for line in lines}
    meanings = [
        say("equations.is", symbol=symbol, name=name)
        for name, symbol in _branch_symbols(run).items()
        if name and symbol in left_sides
    ]
    if not meanings:
        return ""
    return say("equations.pillars", which=listed(meanings, _MOST_TERMS))


def _linear_equations(
    run: Published, entity_list: ListedEntities, say: Language
) -> tuple[list[str], list[str]]:
    """The lines and notes for a weighted sum: the components or pillars, and then the score."""
    lines = []
    if run.settings.components_in_score:
        for number, coefficients in enumerate(spss.by_component(run, "coefficient").T.tolist(), 1):
            lines.append(_sum_equation(f"F{number}", _indicator_terms(coefficients)))
    symbol_of = _branch_symbols(run)
    for pillar in _lowest_pillars(run):
        terms = _member_terms(run, pillar, "weight_in_pillar")
        lines.append(_sum_equation(symbol_of[pillar.name], terms))

    notes = []
    terms, constant = _score_terms(run, entity_list)
    if constant is None:
        lines.append(f"{_sum_equation('F', terms)} + c")
        notes.append(say("equations.constant"))
    else:
        if abs(constant) > _NEGLIGIBLE * float(run.table("weights")["weight"].abs().sum()):
            terms.append(_Term(constant, ""))
        lines.append(_sum_equation("F", terms))
    if run.settings.components_in_score:
        notes.append(say("equations.components"))
    if run.settings.structure.children and _are_centred(run):
        notes.append(say("equations.centred_pillars"))
    return lines, notes


def _score_terms(run: Published, entity_list: ListedEntities) -> tuple[list[_Term], float | None]:
    """The score in the summed components, else the lowest pillars, else the indicators.

    The constant that comes with the terms is None if it cannot be known.
    """
    settings = run.settings
    weights = run.table("weights")["weight"].to_numpy()
    pillars = _lowest_pillars(run)
    constant = entity_list.constant
    if settings.components_in_score and settings.structure.weighting.sums_components:
        # The components' weights are not in a view, but they are what gives the indicators'.
        sizes = np.linalg.lstsq(spss.by_component(run, "coefficient"), weights)[0]
        sizes[np.abs(sizes) < _NEGLIGIBLE * np.abs(sizes).max()] = 0
        terms = [_Term(size, f"F{number}") for number, size in enumerate(sizes.tolist(), 1)]
        leader = entity_list.first
        if len(leader) and len(entity_list.components) == run.kept:
            constant = leader["score"][0] - sizes @ leader.select(entity_list.components).row(0)
    elif pillars:
        weight_of = dict(run.table("pillars")["pillar", "pillar_weight"].rows())
        symbol_of = _branch_symbols(run)
        terms = [_Term(weight_of[pillar.name], symbol_of[pillar.name]) for pillar in pillars]
    else:
        terms = _indicator_terms(weights.tolist())
    if constant is None:
        constant = _constant_of_scale(run)
    return terms, constant


def _constant_of_scale(run: Published) -> float | None:
    """The constant where the settings alone give it, for a run that has not stored it."""
    scale = run.settings.score_scale
    if run.settings.normalization == "zscore" and scale != "percent":
        return getattr(scale, "mean", 0.0)
    if scale == "raw" and not _are_centred(run):
        return 0.0
    return None


def _nonlinear_equations(run: Published, say: Language) -> tuple[list[str], list[str]]:
    """The lines and notes for a score with a geometric mean or a closeness to the ideal in it."""
    lines = list(_steps_up_to(run, run.settings.structure, bounded=False))
    notes = []
    if any(line.startswith("D⁺") for line in lines):
        notes.append(say("equations.closeness"))
    reaches_the_score = lines[-1].startswith("F =") and run.settings.score_scale == "raw"
    if not reaches_the_score:
        notes.append(say("equations.in_part"))
    return lines, notes


def _steps_up_to(run: Published, branch: Branch, *, bounded: bool) -> Iterator[str]:
    """The equations of a branch's children, and then its own.

    A step is `bounded` if one above it needs values from 0 to 1, and then weighs by plain shares.
    Any other step that standardizes its inputs cannot be written with shares, and is left out.
    """
    bounded = bounded or branch.aggregate != "mean"
    for child in branch.children:
        yield from _steps_up_to(run, child, bounded=bounded or branch.weighting.bounded)
    if branch.weighting.standardizes and not bounded:
        return
    symbol = _branch_symbols(run)[branch.name]
    terms = _share_terms(run, branch)
    if branch.aggregate == "mean":
        yield _sum_equation(symbol, terms)
    elif branch.aggregate == "geometric":
        factors = [f"{part}^{_magnitude(share)}" for share, part in terms if share]
        yield f"{symbol} = {' × '.join(factors)}"
    else:
        to_best = [f"{_magnitude(share)}²(1 − {part})²" for share, part in terms]
        to_worst = [f"({_magnitude(share)}{part})²" for share, part in terms]
        yield f"D⁺ = √[{' + '.join(to_best)}]"
        yield f"D⁻ = √[{' + '.join(to_worst)}]"
        yield f"{symbol} = D⁻ / (D⁺ + D⁻)"


def _share_terms(run: Published, branch: Branch) -> list[_Term]:
    """What a branch aggregates, each with its share."""
    if branch.children and branch.aggregate == "closeness" and run.settings.weighs_once:
        return _terms_at_any_depth(run, branch)
    if branch.children:
        share_of = dict(run.table("pillar_weights")["pillar", "share"].rows())
        symbol_of = _branch_symbols(run)
        return [_Term(share_of[child.name], symbol_of[child.name]) for child in branch.children]
    if branch.name:
        return _member_terms(run, branch, "share_in_pillar")
    return _indicator_terms(run.table("weights")["weight_share"])


def _lowest_pillars(run: Published) -> list[Branch]:
    return [branch for branch in run.settings.structure.walk() if branch.name and branch.indicators]


def _indicator_terms(coefficients: Iterable[float]) -> list[_Term]:
    return [_Term(value, f"Z{number}") for number, value in enumerate(coefficients, 1)]


def _member_terms(run: Published, pillar: Branch, column: str) -> list[_Term]:
    """The indicators of a lowest pillar, each times its figure in a column of `pillars`."""
    names = run.table("weights")["indicator"]
    symbol_of = {name: f"Z{number}" for number, name in enumerate(names, 1)}
    members = run.table("pillars").filter(pillar=pillar.name)
    return [_Term(value, symbol_of[name]) for name, value in members["indicator", column].rows()]


def _terms_at_any_depth(run: Published, branch: Branch) -> list[_Term]:
    """All the indicators under a branch, each with its share among them."""
    names: set[str] = set()
    for below in branch.walk():
        names.update(map(run.names.analysed, below.indicators))
    weights = run.table("weights")
    all_terms = zip(weights["indicator"], _indicator_terms(weights["weight_share"]), strict=True)
    terms = [term for name, term in all_terms if name in names]
    total = sum(term.coefficient for term in terms) or 1.0
    return [_Term(term.coefficient / total, term.symbol) for term in terms]


def _sum_equation(symbol: str, terms: Iterable[_Term]) -> str:
    """An equation such as `F = −0.5000Z1 + Z2`, without the terms that are zero."""
    right_side = " ".join(_signed_term(term) for term in terms if term.coefficient)
    right_side = right_side.removeprefix("+ ")
    if right_side.startswith("− "):
        right_side = "−" + right_side.removeprefix("− ")
    return f"{symbol} = {right_side or 0}"


def _signed_term(term: _Term) -> str:
    sign = "−" if term.coefficient < 0 else "+"
    if term.symbol and abs(abs(term.coefficient) - 1) < _NEGLIGIBLE:
        return f"{sign} {term.symbol}"
    return f"{sign} {_magnitude(term.coefficient)}{term.symbol}"


def _magnitude(value: float) -> str:
    """A coefficient without its sign: four decimals, or three digits if it is small."""
    size = abs(value)
    if size >= _SMALLEST_WITH_DECIMALS:
        return fixed(size, 4)
    return significant(float(f"{size:.3g}"))
