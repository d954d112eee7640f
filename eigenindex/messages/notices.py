"""The wording of each kind of notice, from its facts.

A notice is stored as its kind and facts, so these names are part of the stored format. A fact
with a default is one that early runs lack.
"""

from collections.abc import Callable
from typing import Any

from eigenindex.messages.message import (
    Message,
    from_json,
    joined,
    listed,
    msg,
    period_name,
    quoted,
    term,
)

# For each kind, the facts that name indicators. Such a fact is a name, a list of names, or a list
# of cases that have names at the given places. The fact `labels` pairs names with what to show.
NAMING: dict[str, dict[str, tuple[int, ...]]] = {
    "against_the_index": {"cases": (0,)},
    "beyond_scale": {"indicators": ()},
    "drift": {"cases": (0,)},
    "filled": {"indicators": (0,)},
    "free_directions": {"weights": (0,)},
    "left_out_constant": {"indicators": ()},
    "low_coverage": {"cases": (0,)},
    "near_duplicates": {"pairs": (0, 1)},
    "nearer_another_pillar": {"cases": (0,)},
    "obstacle": {"name": ()},
    "singular": {"indicators": ()},
    "skew": {"cases": (0,)},
    "suspect_cells": {"cells": (1,)},
    "target_is_worst": {"indicators": ()},
    "tiny_weights": {"indicators": ()},
    "treated": {"capped": (), "logged": ()},
    "uniqueness_at_bound": {"indicators": ()},
    "zero_scores": {"indicators": ()},
}


def indicators_in(kind: str, facts: dict[str, Any]) -> list[str]:
    """The indicators that a notice names."""
    names = []
    for fact, places in NAMING.get(kind, {}).items():
        if isinstance(facts[fact], str):
            names.append(facts[fact])
        elif places:
            names += [case[place] for case in facts[fact] for place in places]
        else:
            names += facts[fact]
    return [name for name in names if name is not None]


def _with_labels(kind: str, facts: dict[str, Any]) -> dict[str, Any]:
    """The facts with labels in place of the names."""
    shown = dict(facts)
    labels = dict(shown.pop("labels"))

    def labelled(item: Any, places: tuple[int, ...]) -> Any:
        if not places:
            return labels.get(item, item)
        return [labels.get(part, part) if n in places else part for n, part in enumerate(item)]

    for fact, places in NAMING[kind].items():
        if isinstance(facts[fact], str):
            shown[fact] = labelled(facts[fact], places)
        else:
            shown[fact] = [labelled(item, places) for item in facts[fact]]
    return shown


def notice(kind: str, facts: dict[str, Any]) -> Message:
    """A notice as a message. One with a `why` tells of something that was skipped."""
    if "why" in facts:
        return msg("notice.skipped", what=msg(f"skipped.{kind}", name=kind), why=facts["why"])
    if "labels" in facts:
        facts = _with_labels(kind, facts)
    return COMPOSED[kind](**facts) if kind in COMPOSED else Message(f"notice.{kind}", facts)


def worded_notice(kind: str, facts: str) -> Message | None:
    """A stored notice as a message, or None if this version cannot word it."""
    try:
        return notice(kind, from_json(facts))
    except (KeyError, TypeError):
        return None


def effect(name: str, weight: float) -> Message:
    """Which way an indicator counts."""
    if weight == 0:
        return msg("direction.no_effect", name=name)
    return msg("direction.raises" if weight > 0 else "direction.lowers", name=name)


def _free_directions(weights: list[Any], more: int) -> Message:
    *first, last = (effect(name, weight) for name, weight in weights)
    effects = joined(*(msg("phrase.clause", clause=one) for one in first), last)
    others = msg("notice.other_weights", more=more) if more else None
    return joined(msg("notice.free_directions", effects=effects), others)


def _near_duplicates(pairs: list[Any], total: int | None = None) -> Message:
    each = (msg("notice.pair", a=a, b=b, r=r) for a, b, r in pairs)
    return msg("notice.near_duplicates", pairs=listed(each, 4, total))


def _weak_signs(components: list[Any], rows: int) -> Message:
    each = (
        c if n is None else msg("notice.ranks_moved", c=c, n=n, rows=rows) for c, n in components
    )
    return msg("notice.weak_signs", which=listed(each))


def _suspect_cells(count: int, cells: list[Any]) -> Message:
    each = (msg("notice.suspect_cell", name=n, row=r, a=a, b=b, c=c) for r, n, (a, b, c) in cells)
    which = listed(each, 5, count)
    return msg("notice.suspect_cells", cells=msg("count.suspect_cells", n=count), which=which)


def _skew(cases: list[Any], total: int | None = None, takes_log: bool = False) -> Message:
    each = (msg("notice.skew_case", row=row, share=share, name=name) for name, row, share in cases)
    advice = msg("notice.log_or_winsorize" if takes_log else "notice.winsorize")
    return joined(msg("notice.skew", cases=listed(each, 4, total)), advice)


def _zero_scores(n: int, rows: list[str], indicators: list[str], total: int) -> Message:
    names = listed((quoted([name]) for name in indicators), total=total)
    return msg("notice.zero_scores", n=n, examples=listed(rows, total=n), indicators=names)


def _beyond_scale(n: int, rows: list[str], indicators: list[str], total: int) -> Message:
    names = listed((quoted([name]) for name in indicators), total=total)
    return msg("notice.beyond_scale", n=n, examples=listed(rows, total=n), indicators=names)


def _filled(cells: int, rows: int, indicators: list[Any], total: int | None = None) -> Message:
    each = (msg("phrase.name_and_count", name=name, count=count) for name, count in indicators)
    which = listed(each, 5, total)
    return msg("notice.filled", cells=msg("count.cells", n=cells), rows=rows, which=which)


def _revisions(run_id: int, rows: int, scores: int, ranks: int, largest: float) -> Message:
    return msg(
        "notice.revisions",
        rows=msg("count.rows", n=rows),
        run_id=run_id,
        scores=msg("count.scores", n=scores),
        ranks=msg("count.ranks", n=ranks),
        by=msg("notice.revised_by", largest=largest) if scores else "",
    )


def _regression(kept: int = 0, **facts: Any) -> Message:
    components = msg("count.components", n=kept) if kept else msg("notice.kept_components")
    return msg("notice.regression", components=components, **facts)


def _clusters(method: str, count: int, noise: int) -> Message:
    clusters = msg("count.clusters", n=count)
    outside = msg("notice.noise", rows=msg("count.rows", n=noise)) if noise else ""
    return msg("notice.clusters", method=term(method), clusters=clusters, noise=outside)


def _verdict(
    top: int,
    methods: int,
    borrowing: Any = (),
    repeating: Any = (),
    panel: bool = False,
    of_period: str | None = None,
    **facts: Any,
) -> Message:
    when = ""
    if of_period is not None:
        when = msg("notice.of_period", period=period_name(of_period))
    elif panel:
        when = msg("notice.of_latest_period")
    sentences = [msg("notice.unconfirmed")]
    if methods:
        others = msg("count.other_methods", n=methods)
        sentences = [msg("notice.verdict", n=top, when=when, methods=others, **facts)]
    if repeating:
        sentences.append(msg("notice.repeated_scores", which=listed(map(term, repeating))))
    if borrowing:
        sentences.append(msg("notice.borrowed_signs", which=listed(map(term, borrowing))))
    return joined(*sentences)


def _choices(varied: Any) -> Message:
    """What the uncertainty analysis varied. Early runs do not say."""
    if not varied:
        return msg("choice.unknown")
    words = {
        "fills": msg("choice.fills"),
        "scales": msg("choice.scales"),
        "methods": msg("choice.methods"),
        "weights": msg("choice.weights"),
    }
    return listed(words[choice] for choice in varied)


def _tiny_weights(indicators: list[str], total: int = 0) -> Message:
    names = listed((quoted([name]) for name in indicators), total=total or None)
    return msg("notice.tiny_weights", n=len(indicators), names=names)


def _cases(cases: list[Any], total: int | None = None, style: str = ".2f") -> Message:
    """Names with a figure each. None is the whole index."""
    names = (msg("notice.the_index") if name is None else quoted([name]) for name, _ in cases)
    figures = (format(value, style) for _, value in cases)
    each = (
        msg("phrase.with_figure", name=n, figure=f) for n, f in zip(names, figures, strict=True)
    )
    return listed(each, total=total)


def _nearer(cases: list[Any], total: int) -> Message:
    each = (msg("notice.nearer", name=name, pillar=pillar) for name, pillar in cases)
    return msg("notice.nearer_another_pillar", cases=listed(each, 6, total))


def _influence(entity: str, mean: float, largest: int, tried: int = 0) -> Message:
    rounded = round(mean) if mean >= 10 else float(f"{mean:.2g}")
    places = msg("count.places", n=int(rounded) if rounded % 1 == 0 else rounded)
    found = msg("notice.influence", entity=entity, places=places, largest=largest)
    if not tried:
        return found
    return joined(found, msg("notice.entities_tried", count=tried))


def _empty_grades(grades: list[str], always: bool) -> Message:
    return msg(
        "notice.empty_grades" if always else "notice.grades_empty_at_times", names=quoted(grades)
    )


def _treated(capped: list[str], logged: list[str]) -> Message:
    return joined(
        msg("notice.auto_capped", names=quoted(capped, 20)) if capped else None,
        msg("notice.auto_logged", names=quoted(logged, 20)) if logged else None,
    )


# The facts of any other kind go as they are into the entry of that name.
COMPOSED: dict[str, Callable[..., Message]] = {
    "accepted": lambda reason, worded=None: msg("notice.accepted", reason=worded or reason),
    "against_the_index": lambda **facts: msg("notice.against_the_index", cases=_cases(**facts)),
    "drift": lambda **facts: msg("notice.drift", cases=_cases(**facts)),
    "grades_out_of_order": lambda name, pairs: msg(
        "notice.grades_out_of_order", name=name, pairs=listed(f"{a}–{b}" for a, b in pairs)
    ),
    "last_copy": lambda periods, total, run: msg(
        "notice.last_copy", n=total, periods=listed(periods, total=total), run=run
    ),
    "ledger_refitted": lambda periods, total: msg(
        "notice.ledger_refitted", periods=listed(periods, total=total)
    ),
    "left_out_constant": lambda indicators, total: msg(
        "notice.left_out_constant", n=total, names=quoted(indicators)
    ),
    "low_alpha": lambda cases: msg("notice.low_alpha", cases=_cases(cases)),
    "low_coverage": lambda **facts: msg("notice.low_coverage", cases=_cases(**facts, style=".0%")),
    "nearer_another_pillar": _nearer,
    "treated": _treated,
    "uniqueness_at_bound": lambda indicators: msg(
        "notice.uniqueness_at_bound", names=quoted(indicators)
    ),
    "close_eigenvalues": lambda components: msg(
        "notice.close_eigenvalues", pairs=listed(f"{c}-{c + 1}" for c in components)
    ),
    "beyond_scale": _beyond_scale,
    "clusters": _clusters,
    "empty_periods": lambda periods, total=None: msg(
        "notice.empty_periods", periods=listed(periods, total=total)
    ),
    "empty_grades": _empty_grades,
    "filled": _filled,
    "influence": _influence,
    "low_kmo": lambda kmo, duplicates=False: msg(
        "notice.low_kmo_of_duplicates" if duplicates else "notice.low_kmo", kmo=kmo
    ),
    "free_directions": _free_directions,
    "near_duplicates": _near_duplicates,
    "rank_intervals": lambda width: msg("notice.rank_intervals", n=width),
    "regression": _regression,
    "revisions": _revisions,
    "rollup_without_unit": lambda rows, by=("rollup.by",): msg(
        "notice.rollup_without_unit", rows=msg("count.ranked_rows", n=rows), by=quoted(by)
    ),
    "singular": lambda indicators: msg("notice.singular", names=quoted(indicators)),
    "skew": _skew,
    "suspect_cells": _suspect_cells,
    "target_is_worst": lambda indicators: msg("notice.target_is_worst", names=quoted(indicators)),
    "tiny_weights": _tiny_weights,
    "uncertain": lambda n, varied=(): msg("notice.uncertain", n=n, choices=_choices(varied)),
    "uncertainty": lambda n, varied=(): msg("notice.uncertainty", n=n, choices=_choices(varied)),
    "verdict": _verdict,
    "weak_signs": _weak_signs,
    "zero_scores": _zero_scores,
}
