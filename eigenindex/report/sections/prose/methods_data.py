"""The first paragraph of the methods: the data, and how its values were prepared.

Every sentence comes from the run's stored definition and its own figures, so it stays true after
the definition has been edited. The sentences are in the order in which the steps were applied.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from eigenindex.messages import listed, msg, written
from eigenindex.messages.language import Language, Number
from eigenindex.report.blocks import width
from eigenindex.report.published import Published
from eigenindex.report.sections.prose import treatments
from eigenindex.report.sections.prose.periods import absent_periods

# A sentence with more names, letters or periods than these could not be read.
MOST_NAMES = 30
_MOST_LETTERS = 400
_MOST_PERIODS = 15
# The keys of an indicator that change its values or its role, in the order of application.
_TREATMENTS = ("per", "target", "transform", "winsorize", "categorical", "direction", "importance")


def data_sentences(run: Published, say: Language) -> Iterator[str]:
    """Describe the rows and the indicators, the treatments, the gaps, the scale and the signs."""
    if run.setting("source").get("holds"):
        yield _matrix_source(run, say)
    else:
        yield _rows_source(run, say)
        yield absent_periods(run, say)
    for treatment in _TREATMENTS:
        yield from _treatment_sentences(run, treatment, say)
    yield from _fills(run, say)
    yield from _exclusions(run, say)
    yield from _scaling(run, say)
    if treatments.are_reversed(run):
        yield say("treatments.turned")
    elif treatments.any_lower_the_score(run):
        yield say("methods.not_turned")


def matrix_name(kind: str) -> str:
    """Give the words for a matrix of the kind "covariance", or else for one of correlations."""
    if kind == "covariance":
        return msg("methods.covariances")
    return msg("methods.correlations")


def _indicator_names(run: Published, say: Language) -> str:
    """A phrase that lists the indicators, or nothing if that would be too long."""
    names = [run.names.in_source(name) for name in run.settings.indicators]
    if len(names) > MOST_NAMES or sum(map(width, names)) > _MOST_LETTERS:
        return ""
    return say("methods.names", names=listed(names, MOST_NAMES))


def _matrix_source(run: Published, say: Language) -> str:
    source = run.setting("source")
    size = ""
    if source.get("rows"):
        size = say("methods.matrix_size", rows=source["rows"])
    matrix = matrix_name(source["holds"])
    count = len(run.settings.indicators)
    which = _indicator_names(run, say)
    if run.settings.components_in_score:
        return say("methods.from_matrix", matrix=matrix, size=size, count=count, which=which)
    return say("methods.with_matrix", matrix=matrix, size=size, count=count, which=which)


def _rows_source(run: Published, say: Language) -> str:
    rows = run.stored.rows_ranked
    if run.periods:
        whom = say(
            "methods.observations", n=len(run.periods), rows=rows, span=_periods_covered(run)
        )
    else:
        whom = say("methods.entities", n=rows)
    count = len(run.settings.indicators)
    which = _indicator_names(run, say)
    if run.settings.components_in_score:
        return say("methods.built", whom=whom, count=count, which=which)
    return say("methods.built_plainly", whom=whom, count=count, which=which)


def _periods_covered(run: Published) -> str:
    """The periods by their ends if none between is absent, or if they are too many to list."""
    periods = run.periods
    unbroken = not (run.gaps or run.unranked_periods)
    if run.ordered and len(periods) > 2 and (unbroken or len(periods) > _MOST_PERIODS):
        return msg("methods.span", first=periods[0], last=periods[-1])
    return listed(periods, _MOST_PERIODS)


def _treatment_sentences(run: Published, treatment: str, say: Language) -> Iterator[str]:
    """A sentence for each value of a treatment's key, with the indicators that have that value."""
    names_by_value = _names_by_value(run, treatment)

    def reading_order(value: Any) -> tuple[bool, str]:
        # Stated directions come before free ones. Otherwise any steady order will do.
        return value == "free", _treatment_sentence(run, treatment, value, "", say)

    for value in sorted(names_by_value, key=reading_order):
        names = names_by_value[value]
        are_all = len(names) == len(run.settings.indicators)
        if treatment == "direction" and value == "free" and are_all:
            yield say("methods.all_free")
        else:
            which = treatments.some_or_all(run, names, say)
            yield _treatment_sentence(run, treatment, value, which, say)


def _names_by_value(run: Published, treatment: str) -> dict[Any, list[str]]:
    """The indicators that get a treatment, under the names that they have before it."""
    names_by_value = defaultdict(list)
    for name, keys in run.setting("indicators").items():
        value = keys.get(treatment)
        if not value:
            continue
        if treatment == "direction" and (keys.get("categorical") or keys.get("target")):
            continue  # the sentences on categories and targets say how those count
        if treatment == "target":
            value = (*value, keys.get("distance", "lower"))
        if treatment == "per":
            names_by_value[value].append(run.names.in_source(name))
        else:
            names_by_value[value].append(run.names.observed(name))
    return names_by_value


def _treatment_sentence(
    run: Published, treatment: str, value: Any, names: str, say: Language
) -> str:
    """What one value of a treatment's key did to some indicators. Empty for a default."""
    match treatment, value:
        case "per", _:
            return say("methods.divided", names=names, by=run.names.in_source(value))
        case "target", (low, high, distance):
            return _target_sentence(low, high, distance, names, say)
        case "transform", _:
            return say(f"transformed.{value}", name=say.term(value), names=names)
        case "winsorize", "auto":
            outcome = treatments.skew_sentences(run, say) or [say("methods.none_treated")]
            return say.joined(say("methods.treated", names=names), *outcome)
        case "winsorize", _:
            return say("methods.winsorized", names=names, tail=100 * value)
        case "categorical", _:
            return say("methods.categories", names=names)
        case "direction", "free":
            return say("methods.free", names=names)
        case "direction", "lower":
            return say("methods.lower", names=names)
        case "importance", _ if value != 1:
            return say("methods.importance", names=names, factor=value)
    return ""


def _target_sentence(low: float, high: float, distance: str, names: str, say: Language) -> str:
    """`distance` is the direction of the distance from the target."""
    best = say("methods.range", low=low, high=high)
    if low == high:
        best = Number(written(low, "g"))
    if distance == "higher":
        return say("methods.target_raises", names=names, best=best)
    return say("methods.target", names=names, best=best)


def _fills(run: Published, say: Language) -> Iterator[str]:
    missing = run.setting("missing")
    if missing == "exclude":
        return
    if not run.figures("filled_cells"):
        if not run.has_notice("ledger"):
            yield say("methods.nothing_filled")
            return
        # The count leaves out the periods that a ledger keeps from earlier runs.
        yield say("methods.nothing_newly_filled")
    yield say(f"filled.{missing}", n=run.settings.max_age, name=say.term(missing))
    if run.settings.fill_by:
        yield say("methods.fill_by", name=run.names.in_source(run.settings.fill_by))


def _exclusions(run: Published, say: Language) -> Iterator[str]:
    if run.left_out.gaps:
        yield say("methods.excluded", n=run.left_out.gaps)
    if run.left_out.new_categories:
        yield say("methods.new_category", n=run.left_out.new_categories)
    if run.left_out.invalid:
        yield say("methods.invalid", n=run.left_out.invalid)
    if run.unranked_periods:
        yield say("methods.with_absent", n=len(run.unranked_periods))


def _scaling(run: Published, say: Language) -> Iterator[str]:
    settings = run.settings
    decomposes = any(
        branch.indicators and branch.weighting.components for branch in settings.structure.walk()
    )
    of_covariances = settings.matrix == "covariance" and decomposes
    # Where the score comes from the components of all indicators, the paragraph on the model
    # says whether they were standardized or only centred.
    said_later = bool(settings.components_in_score)
    if settings.normalization != "zscore" or not (said_later or of_covariances):
        yield say(f"normalized.{settings.normalization}", name=settings.normalization)
    if of_covariances and not said_later:
        yield say("methods.of_covariances")
    if settings.matrix == "polychoric":
        yield say("methods.polychoric")
