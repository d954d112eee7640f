"""The explain command."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from eigenindex.cli.running import DefinitionFile
from eigenindex.cli.terminal import notify, print_table, say
from eigenindex.messages import listed, msg

if TYPE_CHECKING:
    from eigenindex.report.explanations import Explanation, Standing

_MOST_INDICATORS = 30
_NOTHING = 1e-10


def explain(
    definition: DefinitionFile,
    entity: Annotated[
        list[str], typer.Argument(metavar="ENTITY...", help="A value for each entity column.")
    ],
    from_period: Annotated[
        str | None, typer.Option("--from", help="The earlier period. [default: the one before]")
    ] = None,
    to_period: Annotated[
        str | None, typer.Option("--to", help="The later period. [default: the latest]")
    ] = None,
    from_run: Annotated[int | None, typer.Option(help="The earlier run.")] = None,
    to_run: Annotated[int | None, typer.Option(help="The later run. [default: current]")] = None,
) -> None:
    """Say why an entity has its score, and why it moved."""
    from eigenindex.report import explanations
    from eigenindex.schemas.definition.loading import load_definition
    from eigenindex.tasks.history import stored_results

    since, until = (from_run, from_period), (to_run, to_period)
    with stored_results(load_definition(definition), notify) as results:
        found = explanations.explain(results, entity, since, until)
    after = found.after
    if found.before and found.change and found.parts:
        _print_change(found, found.before, found.change, found.parts)
        say()
    say(
        f"{found.entity} is {ordinal(after.rank)} of {after.ranked:,} in {_when(after)}, with a "
        f"score of {after.score:.4g}. The median is {after.median:.4g}."
    )
    rows = [(n, _value(after.values.get(n, "")), p) for n, p in _largest(after.contributions)]
    if after.constant:
        rows.append(("(constant)", "", after.constant))
    print_table("What makes up the score", ["indicator", "value", "contribution"], rows)
    if found.note:
        say()
        say(found.note)


def _print_change(
    found: "Explanation", before: "Standing", change: dict[str, Any], parts: dict[str, float]
) -> None:
    after = found.after
    moved = f"stayed {ordinal(after.rank)}"
    if after.rank != before.rank:
        verb = "fell" if after.rank > before.rank else "rose"
        moved = f"{verb} from {ordinal(before.rank)} to {ordinal(after.rank)}"
    own, median = change["score_change"], after.median - before.median
    # "But" marks a rank that went against the entity's own score.
    link = "but" if own * (before.rank - after.rank) < 0 or own * median < 0 else "and"
    sentences = [
        f"{found.entity} {moved} between {_when(before, after)} and {_when(after, before)}.",
        f"Its score {_moved(own)}, {link} the median {_moved(median)}.",
    ]
    worst, best = min(parts, key=parts.__getitem__), max(parts, key=parts.__getitem__)
    gains = [(worst, min(parts[worst], 0)), (best, max(parts[best], 0))]
    for cause, gain in [*gains, ("The change of model", model := change["score_from_model"])]:
        if abs(gain) > _NOTHING:
            sentences.append(f"{cause} {'gained' if gain > 0 else 'cost'} it {_amount(gain)}.")
    say(" ".join(sentences), style="bold")
    causes = {"own": "its own data", "others": "the others' data", "model": "the model"}
    if steps := [
        f"{'down' if places > 0 else 'up'} {msg('count.places', n=abs(places))} through {cause}"
        for key, cause in causes.items()
        if (places := change[f"rank_from_{key}"])
    ]:
        say(f"It went {listed(steps)}.")
    rows = [
        (name, _value(before.values.get(name, "")), _value(after.values.get(name, "")), part)
        for name, part in _largest(parts)
    ]
    rows += [("(model)", "", "", model), ("(total)", "", "", own)]
    print_table("What changed the score", ["indicator", "before", "after", "change"], rows)


def ordinal(number: int) -> str:
    """1st, 2nd, 11th."""
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10)
    return f"{number:,}{suffix or 'th'}"


def _when(standing: "Standing", other: "Standing | None" = None) -> str:
    if not standing.period:
        return f"run {standing.run_id}"
    two_runs = other is not None and other.run_id != standing.run_id
    return f"{standing.period} (run {standing.run_id})" if two_runs else standing.period


def _amount(value: float) -> str:
    return f"{abs(value):,.2f}" if abs(value) >= 0.01 else f"{abs(value):.2g}"


def _moved(value: float) -> str:
    if abs(value) <= _NOTHING:
        return "did not change"
    return f"{'rose' if value > 0 else 'fell'} {_amount(value)}"


def _value(value: float | str | None) -> str:
    return "missing" if value is None else value if isinstance(value, str) else f"{value:,.8g}"


def _largest(parts: dict[str, float]) -> list[tuple[str, float]]:
    ordered = sorted(parts.items(), key=lambda part: -abs(part[1]))
    shown, rest = ordered[:_MOST_INDICATORS], ordered[_MOST_INDICATORS:]
    return [*shown, (f"({len(rest):,} others)", sum(p for _, p in rest))] if rest else shown
