"""The notices that need more than one entry of the catalogue: lists, or optional sentences.

Each function takes a notice's stored facts as keyword arguments, so its parameters cannot be
renamed. One with a default is a fact that early runs lack. A long list is stored cut short, and
`total` is then the length of the whole.
"""

from collections.abc import Callable, Sequence
from typing import Any

from eigenindex.messages.message import Message, joined, listed, msg, period_name, quoted, term

Composer = Callable[..., Message]
# A list of cases, each a short list whose items the function that takes it names.
Cases = Sequence[Sequence[Any]]

# The function that words each kind of notice. The facts of any other kind just fill its entry.
COMPOSED: dict[str, Composer] = {}


def _composer_of(kind: str) -> Callable[[Composer], Composer]:
    """Make a decorator that enters a function in `COMPOSED`, under this kind of notice."""

    def enter(composer: Composer) -> Composer:
        COMPOSED[kind] = composer
        return composer

    return enter


def effect(name: str, weight: float) -> Message:
    """Which way an indicator counts, given its weight."""
    if weight == 0:
        return msg("direction.no_effect", name=name)
    if weight > 0:
        return msg("direction.raises", name=name)
    return msg("direction.lowers", name=name)


def _quoted_names(names: Sequence[str], total: int | None) -> Message:
    """Like `quoted`, for the first names of a longer list."""
    return listed((quoted([name]) for name in names), total=total)


def _names_with_figures(cases: Cases, total: int | None = None, style: str = ".2f") -> Message:
    """A list of names, each with a figure. The name None stands for the whole index."""
    items = []
    for name, value in cases:
        shown = quoted([name])
        if name is None:
            shown = msg("notice.the_index")
        items.append(msg("phrase.with_figure", name=shown, figure=format(value, style)))
    return listed(items, total=total)


# Of the data


@_composer_of("low_coverage")
def _low_coverage(cases: Cases, total: int | None = None) -> Message:
    return msg("notice.low_coverage", cases=_names_with_figures(cases, total, ".0%"))


@_composer_of("filled")
def _filled(cells: int, rows: int, indicators: Cases, total: int | None = None) -> Message:
    counts = (msg("phrase.name_and_count", name=name, count=count) for name, count in indicators)
    which = listed(counts, most=5, total=total)
    return msg("notice.filled", cells=msg("count.cells", n=cells), rows=rows, which=which)


@_composer_of("suspect_cells")
def _suspect_cells(count: int, cells: Cases) -> Message:
    """Each cell comes with its entity's values in three periods, its own in the middle."""
    examples = [
        msg("notice.suspect_cell", name=name, row=row, a=before, b=value, c=after)
        for row, name, (before, value, after) in cells
    ]
    which = listed(examples, most=5, total=count)
    return msg("notice.suspect_cells", cells=msg("count.suspect_cells", n=count), which=which)


@_composer_of("skew")
def _skew(
    cases: Cases,
    total: int | None = None,
    takes_log: bool = False,
    remedies: Cases = (),
    may_turn: bool = False,
) -> Message:
    """Each remedy is an indicator and its entry. Early runs have only the untried `takes_log`."""
    items = (msg("notice.skew_case", row=row, share=share, name=name) for name, row, share in cases)
    advice = msg("notice.check_outlier")
    if remedies:
        entries = (msg("notice.skew_remedy", name=name, hint=entry) for name, entry in remedies)
        advice = msg("notice.skew_remedies", cases=listed(entries, most=len(remedies)))
        if may_turn:
            advice = joined(advice, msg("notice.skew_may_turn"))
    return joined(msg("notice.skew", cases=listed(items, most=4, total=total)), advice)


@_composer_of("treated")
def _treated(capped: list[str], logged: list[str]) -> Message:
    sentences = []
    if capped:
        sentences.append(msg("notice.auto_capped", names=quoted(capped, most=20)))
    if logged:
        sentences.append(msg("notice.auto_logged", names=quoted(logged, most=20)))
    return joined(*sentences)


@_composer_of("left_out_constant")
def _left_out_constant(indicators: list[str], total: int) -> Message:
    return msg("notice.left_out_constant", n=total, names=quoted(indicators))


@_composer_of("empty_periods")
def _empty_periods(periods: list[str], total: int | None = None) -> Message:
    return msg("notice.empty_periods", periods=listed(periods, total=total))


# Of the model


@_composer_of("free_directions")
def _free_directions(weights: Cases, more: int) -> Message:
    *others, last = (effect(name, weight) for name, weight in weights)
    effects = joined(*(msg("phrase.clause", clause=clause) for clause in others), last)
    sentences = [msg("notice.free_directions", effects=effects)]
    if more:
        sentences.append(msg("notice.other_weights", more=more))
    return joined(*sentences)


@_composer_of("against_the_index")
def _against_the_index(cases: Cases, total: int | None = None) -> Message:
    return msg("notice.against_the_index", cases=_names_with_figures(cases, total))


@_composer_of("target_is_worst")
def _target_is_worst(indicators: list[str]) -> Message:
    return msg("notice.target_is_worst", names=quoted(indicators))


@_composer_of("near_duplicates")
def _near_duplicates(pairs: Cases, total: int | None = None) -> Message:
    items = (msg("notice.pair", a=first, b=second, r=r) for first, second, r in pairs)
    return msg("notice.near_duplicates", pairs=listed(items, most=4, total=total))


@_composer_of("singular")
def _singular(indicators: list[str]) -> Message:
    return msg("notice.singular", names=quoted(indicators))


@_composer_of("low_kmo")
def _low_kmo(kmo: float, duplicates: bool = False) -> Message:
    if duplicates:
        return msg("notice.low_kmo_of_duplicates", kmo=kmo)
    return msg("notice.low_kmo", kmo=kmo)


@_composer_of("low_alpha")
def _low_alpha(cases: Cases) -> Message:
    style = ".2f"
    if any(format(alpha, style) == "0.70" for _, alpha in cases):
        style = ".4f"  # Two decimals would show the very limit that it is said to be under.
    return msg("notice.low_alpha", cases=_names_with_figures(cases, style=style))


@_composer_of("nearer_another_pillar")
def _nearer_another_pillar(cases: Cases, total: int) -> Message:
    items = (msg("notice.nearer", name=name, pillar=pillar) for name, pillar in cases)
    return msg("notice.nearer_another_pillar", cases=listed(items, most=6, total=total))


@_composer_of("tiny_weights")
def _tiny_weights(indicators: list[str], total: int = 0) -> Message:
    names = _quoted_names(indicators, total or None)
    return msg("notice.tiny_weights", n=len(indicators), names=names)


@_composer_of("uniqueness_at_bound")
def _uniqueness_at_bound(indicators: list[str]) -> Message:
    return msg("notice.uniqueness_at_bound", names=quoted(indicators))


@_composer_of("close_eigenvalues")
def _close_eigenvalues(components: list[int]) -> Message:
    """Each of the components is close to the next one."""
    pairs = listed(f"{component}-{component + 1}" for component in components)
    return msg("notice.close_eigenvalues", pairs=pairs)


@_composer_of("weak_signs")
def _weak_signs(components: Cases, rows: int) -> Message:
    """Each component comes with the number of ranks that its other sign would move, if known."""
    items = []
    for component, moved in components:
        if moved is None:
            items.append(component)
        else:
            items.append(msg("notice.ranks_moved", c=component, n=moved, rows=rows))
    return msg("notice.weak_signs", which=listed(items))


@_composer_of("regression")
def _regression(kept: int = 0, **figures: Any) -> Message:
    components = msg("notice.kept_components")
    if kept:
        components = msg("count.components", n=kept)
    return msg("notice.regression", components=components, **figures)


# Of the scores, and the groups made from them


@_composer_of("zero_scores")
def _zero_scores(n: int, rows: list[str], indicators: list[str], total: int) -> Message:
    """`n` counts the rows, and `total` the indicators."""
    names = _quoted_names(indicators, total)
    return msg("notice.zero_scores", n=n, examples=listed(rows, total=n), indicators=names)


@_composer_of("beyond_scale")
def _beyond_scale(n: int, rows: list[str], indicators: list[str], total: int) -> Message:
    """`n` counts the rows, and `total` the indicators."""
    names = _quoted_names(indicators, total)
    return msg("notice.beyond_scale", n=n, examples=listed(rows, total=n), indicators=names)


@_composer_of("clusters")
def _clusters(method: str, count: int, noise: int) -> Message:
    outside = ""
    if noise:
        outside = msg("notice.noise", rows=msg("count.rows", n=noise))
    clusters = msg("count.clusters", n=count)
    return msg("notice.clusters", method=term(method), clusters=clusters, noise=outside)


@_composer_of("empty_grades")
def _empty_grades(grades: list[str], always: bool) -> Message:
    if always:
        return msg("notice.empty_grades", names=quoted(grades))
    return msg("notice.grades_empty_at_times", names=quoted(grades))


@_composer_of("grades_out_of_order")
def _grades_out_of_order(name: str, pairs: Cases) -> Message:
    items = listed(f"{first}–{second}" for first, second in pairs)
    return msg("notice.grades_out_of_order", name=name, pairs=items)


@_composer_of("rollup_without_unit")
def _rollup_without_unit(rows: int, by: Sequence[str] = ("rollup.by",)) -> Message:
    return msg("notice.rollup_without_unit", rows=msg("count.ranked_rows", n=rows), by=quoted(by))


# Of how far the ranking can be trusted


@_composer_of("verdict")
def _verdict(
    top: int,
    methods: int,
    borrowing: Sequence[str] = (),
    repeating: Sequence[str] = (),
    panel: bool = False,
    of_period: str | None = None,
    **figures: Any,
) -> Message:
    """Say how many other methods agree on the best entities, and which methods are not counted.

    Args:
        top: How many of the best entities were compared.
        methods: How many other methods are counted.
        borrowing: The methods that are not counted because they take this ranking's signs for the
            free indicators.
        repeating: The methods that are not counted because they repeat another one's scores.
        panel: Whether the table has periods.
        of_period: The period that was compared. Without it, that is a panel's latest.
        **figures: The number of `agreeing` methods, and the `lowest` rank correlation.
    """
    when = ""
    if of_period is not None:
        when = msg("notice.of_period", period=period_name(of_period))
    elif panel:
        when = msg("notice.of_latest_period")
    sentences = [msg("notice.unconfirmed")]
    if methods:
        others = msg("count.other_methods", n=methods)
        sentences = [msg("notice.verdict", n=top, when=when, methods=others, **figures)]
    if repeating:
        sentences.append(msg("notice.repeated_scores", which=listed(map(term, repeating))))
    if borrowing:
        sentences.append(msg("notice.borrowed_signs", which=listed(map(term, borrowing))))
    return joined(*sentences)


@_composer_of("rank_intervals")
def _rank_intervals(width: float) -> Message:
    return msg("notice.rank_intervals", n=width)


@_composer_of("uncertainty")
def _uncertainty(n: float, varied: Sequence[str] = ()) -> Message:
    return msg("notice.uncertainty", n=n, choices=_choices(varied))


@_composer_of("uncertain")
def _uncertain(n: float, varied: Sequence[str] = ()) -> Message:
    return msg("notice.uncertain", n=n, choices=_choices(varied))


def _choices(varied: Sequence[str]) -> Message:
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


@_composer_of("influence")
def _influence(entity: str, mean: float, largest: int, tried: int = 0) -> Message:
    """How far the others' ranks move without one entity: on average, and at most."""
    places = msg("count.places", n=_rounded_places(mean))
    sentence = msg("notice.influence", entity=entity, places=places, largest=largest)
    if not tried:
        return sentence
    return joined(sentence, msg("notice.entities_tried", count=tried))


def _rounded_places(places: float) -> float:
    """Round to two significant digits, or from 10 upwards to a whole number.

    >>> _rounded_places(0.456), _rounded_places(2.98), _rounded_places(123.4)
    (0.46, 3, 123)
    """
    if places >= 10:
        return round(places)
    rounded = float(f"{places:.2g}")
    if rounded.is_integer():
        return int(rounded)  # so that it is written as 3, and not as 3.0
    return rounded


# Of the run beside earlier ones


@_composer_of("accepted")
def _accepted(reason: str, worded: str | None = None) -> Message:
    """A gate's reason is stored twice: in plain English, for SQL, and as a message."""
    return msg("notice.accepted", reason=worded or reason)


@_composer_of("oddity")
def _oddity(reason: str, worded: str) -> Message:
    """It is stored twice, as an accepted reason is."""
    return msg("notice.oddity", reason=worded)


@_composer_of("drift")
def _drift(cases: Cases, total: int | None = None) -> Message:
    return msg("notice.drift", cases=_names_with_figures(cases, total))


@_composer_of("revisions")
def _revisions(run_id: int, rows: int, scores: int, ranks: int, largest: float) -> Message:
    by = ""
    if scores:
        by = msg("notice.revised_by", largest=largest)
    return msg(
        "notice.revisions",
        rows=msg("count.rows", n=rows),
        run_id=run_id,
        scores=msg("count.scores", n=scores),
        ranks=msg("count.ranks", n=ranks),
        by=by,
    )


@_composer_of("last_copy")
def _last_copy(periods: list[str], total: int, run: int) -> Message:
    """These periods have left the source, and the stored `run` is the last one that has them."""
    return msg("notice.last_copy", n=total, periods=listed(periods, total=total), run=run)


@_composer_of("ledger_lacks_views")
def _ledger_lacks_views(views: list[str]) -> Message:
    return msg("notice.ledger_lacks_views", views=listed(f"`{view}`" for view in views))


@_composer_of("ledger_refitted")
def _ledger_refitted(periods: list[str], total: int) -> Message:
    """The model is new, but these carried periods keep the scores of an earlier one."""
    return msg("notice.ledger_refitted", periods=listed(periods, total=total))
