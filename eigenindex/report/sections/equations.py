"""The score as equations.

They hold no name from the data: Z1 is the first indicator as it enters, F1 the first component,
P1 the first pillar and F the score. A power follows `^`.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from eigenindex.messages import listed
from eigenindex.messages.language import Language
from eigenindex.report.blocks import Table, fixed, significant
from eigenindex.report.listed_entities import MOST_COMPONENTS, Standings
from eigenindex.report.published import Published
from eigenindex.report.sections import spss
from eigenindex.schemas.definition.structure import Branch

MOST_TERMS = 60
_NOTHING = 1e-9

Terms = Sequence[tuple[float, str]]


class Equations(Table):
    """A table with an equation in each row, which a paper sets as displayed lines."""


def equations(run: Published, standings: Standings, say: Language) -> Equations | None:
    """From the indicators up to the score, if they are few enough to write out."""
    weights, settings = run.table("weights"), run.settings
    if len(weights) > MOST_TERMS or (settings.components_in_score and run.kept > MOST_COMPONENTS):
        return None
    root = settings.structure
    names = {one.name: f"P{n}" for n, one in enumerate(root.walk())} | {"": "F"}
    centred = bool(weights["center"].abs().sum()) or bool((weights["scale"] != 1).any())
    centred = centred or settings.normalization == "zscore"
    if not centred:
        notes = [say("equations.normalized")]
    elif settings.normalization == "zscore":
        notes = [say("equations.centred")]
    else:
        notes = [say("equations.centred_normalized")]
    if all(one.aggregate == "mean" for one in root.walk()):
        lines = [*_components(run), *_pillars(run, names), _score(run, standings, names, centred)]
        notes += [say("equations.constant") if lines[-1].endswith(" c") else ""]
        notes += [say("equations.components") if settings.components_in_score else ""]
        notes += [say("equations.centred_pillars") if root.children and centred else ""]
    else:
        lines = list(_steps(run, root, names, bounded=False))
        notes += [say("equations.closeness") if "D⁺" in "".join(lines) else ""]
        whole = lines[-1].startswith("F =") and settings.score_scale == "raw"
        notes += ["" if whole else say("equations.in_part")]
    written = {line.split()[0] for line in lines}
    if which := [
        say("equations.is", symbol=s, name=n) for n, s in names.items() if n and s in written
    ]:
        notes.append(say("equations.pillars", which=listed(which, MOST_TERMS)))
    if run.per_period:
        notes.append(say("results.of_period", period=say.period(str(run.period))))
    title = say("equations.title")
    return Equations(title, [(title, "text")], [(line,) for line in lines], say.joined(*notes))


def _size(value: float) -> str:
    return fixed(abs(value), 4) if abs(value) >= 0.01 else significant(float(f"{abs(value):.3g}"))


def _term(size: float, symbol: str) -> str:
    bare = symbol and abs(abs(size) - 1) < _NOTHING
    return f"{'−' if size < 0 else '+'} {'' if bare else _size(size)}{symbol}"


def _sum(name: str, terms: Iterable[tuple[float, str]]) -> str:
    text = " ".join(_term(size, symbol) for size, symbol in terms if size).removeprefix("+ ")
    return f"{name} = {'−' + text[2:] if text.startswith('−') else text or 0}"


def _of_indicators(sizes: Iterable[float]) -> Terms:
    return [(size, f"Z{n}") for n, size in enumerate(sizes, 1)]


def _components(run: Published) -> Iterator[str]:
    if run.settings.components_in_score:
        for n, column in enumerate(spss.by_component(run, "coefficient").T.tolist(), 1):
            yield _sum(f"F{n}", _of_indicators(column))


def _members(run: Published, branch: Branch, column: str) -> Terms:
    """A figure of the pillars view for each indicator of a lowest pillar."""
    place = {name: n for n, name in enumerate(run.table("weights")["indicator"], 1)}
    own = run.table("pillars").filter(pillar=branch.name)
    return [(size, f"Z{place[name]}") for name, size in own["indicator", column].rows()]


def _under(run: Published, branch: Branch) -> Terms:
    """Each indicator's share among all those under a branch, at any depth."""
    names = {run.names.analysed(name) for under in branch.walk() for name in under.indicators}
    weights = enumerate(run.table("weights")["indicator", "weight_share"].rows(), 1)
    terms = [(share, f"Z{n}") for n, (name, share) in weights if name in names]
    total = sum(share for share, _ in terms) or 1.0
    return [(share / total, symbol) for share, symbol in terms]


def _lowest(run: Published) -> list[Branch]:
    return [one for one in run.settings.structure.walk() if one.name and one.indicators]


def _pillars(run: Published, names: dict[str, str]) -> Iterator[str]:
    for one in _lowest(run):
        yield _sum(names[one.name], _members(run, one, "weight_in_pillar"))


def _score(run: Published, standings: Standings, names: dict[str, str], centred: bool) -> str:
    """A linear score: of the summed components, the lowest pillars, or the indicators."""
    settings, weights = run.settings, run.table("weights")["weight"].to_numpy()
    terms, constant = _of_indicators(weights.tolist()), standings.constant
    if settings.components_in_score and settings.structure.weighting.sums_components:
        sizes = np.linalg.lstsq(spss.by_component(run, "coefficient"), weights)[0]
        sizes[np.abs(sizes) < _NOTHING * np.abs(sizes).max()] = 0
        terms = [(size, f"F{n}") for n, size in enumerate(sizes.tolist(), 1)]
        first = standings.first
        if len(first) and len(standings.components) == run.kept:
            constant = first["score"][0] - sizes @ first.select(standings.components).row(0)
    elif lowest := _lowest(run):
        of_pillar = dict(run.table("pillars")["pillar", "pillar_weight"].rows())
        terms = [(of_pillar[one.name], names[one.name]) for one in lowest]
    if constant is None:
        scale = settings.score_scale
        if settings.normalization == "zscore" and scale != "percent":
            constant = getattr(scale, "mean", 0.0)
        elif scale != "raw" or centred:
            return f"{_sum('F', terms)} + c"
    large = constant and abs(constant) > _NOTHING * np.abs(weights).sum()
    return _sum("F", [*terms, (constant, "")] if constant and large else terms)


def _steps(run: Published, branch: Branch, names: dict[str, str], bounded: bool) -> Iterator[str]:
    """A score that is no weighted sum, from below. Each `bounded` step weighs by plain shares."""
    bounded = bounded or branch.aggregate != "mean"
    for child in branch.children:
        yield from _steps(run, child, names, bounded or branch.weighting.bounded)
    if branch.weighting.standardizes and not bounded:
        return
    if branch.children and branch.aggregate == "closeness" and run.settings.weighs_once:
        terms: Terms = _under(run, branch)
    elif branch.children:
        shares = dict(run.table("pillar_weights")["pillar", "share"].rows())
        terms = [(shares[child.name], names[child.name]) for child in branch.children]
    elif branch.name:
        terms = _members(run, branch, "share_in_pillar")
    else:
        terms = _of_indicators(run.table("weights")["weight_share"])
    name = names[branch.name]
    if branch.aggregate == "mean":
        yield _sum(name, terms)
    elif branch.aggregate == "geometric":
        yield f"{name} = {' × '.join(f'{symbol}^{_size(size)}' for size, symbol in terms if size)}"
    else:
        yield f"D⁺ = √[{' + '.join(f'{_size(w)}²(1 − {symbol})²' for w, symbol in terms)}]"
        yield f"D⁻ = √[{' + '.join(f'({_size(w)}{symbol})²' for w, symbol in terms)}]"
        yield f"{name} = D⁻ / (D⁺ + D⁻)"
