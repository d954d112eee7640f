"""The wording of each kind of notice, from its facts.

A notice is stored as its kind and facts, so these names are part of the stored format. A fact
with a default is one that early runs lack.
"""

import json
from collections.abc import Callable
from typing import Any

from eigenindex.messages.message import (
    Message,
    counted,
    from_data,
    joined,
    listed,
    msg,
    plural,
    quoted,
    term,
)

_SKIPPED = {
    "changes": msg("changes"),
    "comparison_of_periods": msg("comparison of periods"),
    "contributions_and_changes": msg("contributions and changes"),
    "correlation_diagnostics": msg("correlation diagnostics"),
    "influence": msg("influence"),
    "rank_intervals": msg("rank intervals"),
    "ranks_that_depend_on_a_sign": msg("ranks that depend on a sign"),
    "scorer": msg("scorer"),
    "sensitivity": msg("sensitivity"),
    "significance_tests": msg("significance tests"),
    "suspect_cells": msg("suspect cells"),
    "trailing_eigenvalue_test": msg("trailing eigenvalue test"),
}


def worded_notice(kind: str, facts: str) -> Message | None:
    """A stored notice as a message, or None if this version cannot word it."""
    given = json.loads(facts, object_hook=from_data)
    try:
        return skipped(kind, **given) if "why" in given else NOTICES[kind](**given)
    except (KeyError, TypeError):
        return None


def skipped(kind: str, why: str) -> Message:
    """Something that a run normally gives was left out."""
    return msg("Skipped {what}: {why}", what=_SKIPPED[kind], why=why)


def effect(name: str, weight: float) -> Message:
    """Which way an indicator counts."""
    if weight > 0:
        return msg("more {name} raises the score", name=name)
    if weight < 0:
        return msg("more {name} lowers the score", name=name)
    return msg("more {name} does not move the score", name=name)


def _free_directions(weights: list[Any], more: int) -> Message:
    *first, last = (effect(name, weight) for name, weight in weights)
    effects = joined(*(msg("{clause};", clause=one) for one in first), last)
    return joined(
        msg("The data decided which way each free indicator counts: {effects}.", effects=effects),
        msg("The weights show the other {more:,}.", more=more) if more else None,
    )


def _near_duplicates(pairs: list[Any], total: int | None = None) -> Message:
    each = (msg("'{a}' with '{b}' (r = {r:.3f})", a=a, b=b, r=r) for a, b, r in pairs)
    return msg("Near-duplicates count the same thing twice: {pairs}.", pairs=listed(each, 4, total))


def _weak_signs(components: list[Any], rows: int) -> Message:
    each = (
        c if n is None else msg("{c} ({n:,} of {rows:,} ranks)", c=c, n=n, rows=rows)
        for c, n in components
    )
    return msg(
        "The data barely settle the sign of component {which}; the ranks in brackets would change "
        "with it. Fix a sign with `orient`, or declare directions and use `first_component` or "
        "`squared_loadings`.",
        which=listed(each),
    )


def _suspect_cells(count: int, cells: list[Any]) -> Message:
    each = (
        msg("'{name}' of {row} ({a:.4g}, {b:.4g}, {c:.4g})", name=name, row=row, a=a, b=b, c=c)
        for row, name, (a, b, c) in cells
    )
    return msg(
        "{cells}, far from the periods before and after: {which}. Check the source; the "
        "diagnostics list them.",
        cells=counted(count, "suspect cell"),
        which=listed(each, 5, count),
    )


def _skew(cases: list[Any], total: int | None = None) -> Message:
    each = (
        msg("'{row}' makes up {share:.0%} of the variance of '{name}'", row=r, share=s, name=name)
        for name, r, s in cases
    )
    return msg(
        "Heavy skew lets one entity dominate: {cases}. Check the value, or consider "
        "`transform: log` or `winsorize`.",
        cases=listed(each, 4, total),
    )


def _filled(cells: int, rows: int, indicators: list[Any], total: int | None = None) -> Message:
    each = (msg("'{name}' ({count:,})", name=name, count=count) for name, count in indicators)
    return msg(
        "Filled {cells} of the {rows:,} ranked rows: {which}.",
        cells=counted(cells, "cell"),
        rows=rows,
        which=listed(each, 5, total),
    )


def _revisions(run_id: int, rows: int, scores: int, ranks: int, largest: float) -> Message:
    return msg(
        "Of the {rows} also ranked in run {run_id}, this run revised {scores} and {ranks}{by}.",
        rows=counted(rows, "row"),
        run_id=run_id,
        scores=counted(scores, "score"),
        ranks=counted(ranks, "rank"),
        by=msg(", by at most {largest:.3g} in score", largest=largest) if scores else "",
    )


def _regression(target: str, r_squared: float, cv_rmse: float, kept: int = 0) -> Message:
    return msg(
        "Regression of '{target}' on {components}: R² {r_squared:.3f}, cross-validated RMSE "
        "{cv_rmse:.4g}.",
        target=target,
        components=counted(kept, "component") if kept else msg("the kept components"),
        r_squared=r_squared,
        cv_rmse=cv_rmse,
    )


def _clusters(method: str, count: int, noise: int) -> Message:
    return msg(
        "{method} found {clusters}{noise}.",
        method=term(method),
        clusters=counted(count, "cluster"),
        noise=msg(", and {rows} in none", rows=counted(noise, "row")) if noise else "",
    )


def _verdict(
    top: int, agreeing: int, methods: int, lowest: float, borrowing: Any = (), panel: bool = False
) -> Message:
    found = plural(
        "The top {n}{when} is the same under {agreeing} of {methods}; the lowest rank "
        "correlation is {lowest:.2f}.",
        "The top {n}{when} are the same under {agreeing} of {methods}; the lowest rank "
        "correlation is {lowest:.2f}.",
        top,
        when=msg(" of the latest period") if panel else "",
        agreeing=agreeing,
        methods=counted(methods, "other method"),
        lowest=lowest,
    )
    borrowed = msg(
        "Not counted, because they borrow this ranking's signs for the free indicators: {which}.",
        which=listed(map(term, borrowing)),
    )
    return joined(
        found if methods else msg("No other method can confirm the ranking."),
        borrowed if borrowing else None,
    )


NOTICES: dict[str, Callable[..., Message]] = {
    "accepted": lambda reason, worded=None: msg(
        "Accepted past a gate: {reason}", reason=worded or reason
    ),
    "bartlett_keeps_all": lambda: msg(
        "Bartlett's test rejects equal trailing eigenvalues at every step, so all components are "
        "kept."
    ),
    "close_eigenvalues": lambda components: msg(
        "The eigenvalues of components {pairs} are close, so a small change in the data can mix "
        "or swap them and move the ranking.",
        pairs=listed(f"{c}-{c + 1}" for c in components),
    ),
    "clusters": _clusters,
    "empty_periods": lambda periods, total=None: msg(
        "No row of period {periods} could be ranked.", periods=listed(periods, total=total)
    ),
    "filled": _filled,
    "free_directions": _free_directions,
    "freezing": lambda: msg("This run fitted a new model, which is now frozen."),
    "frozen": lambda **facts: msg("Scored with the model frozen in run {run_id}.", **facts),
    "influence": lambda **facts: msg(
        "Removing '{entity}' moves the others most: by {mean:.2g} places on average, and by "
        "{largest:,} at most.",
        **facts,
    ),
    "latest_period": lambda **facts: msg(
        "The latest period is unlike the earlier ones. {reason}", **facts
    ),
    "low_kmo": lambda **facts: msg(
        "KMO is {kmo:.3f}, under the usual 0.5: the indicators share little.", **facts
    ),
    "low_share": lambda **facts: msg(
        "The score, the first component, holds only {share:.1%} of the indicators' variance, so "
        "entities with like scores can differ widely.",
        **facts,
    ),
    "mixed_correlations": lambda **facts: msg(
        "{pairs} of {of} pairs of indicators do not correlate positively. The directions hold "
        "now, but new data is not guaranteed to keep them.",
        **facts,
    ),
    "near_duplicates": _near_duplicates,
    "rank_intervals": lambda width: plural(
        "The median 90% rank interval is {n:g} place wide. It shows how much a rank depends on "
        "the estimated weights, not measurement error in the data.",
        "The median 90% rank interval is {n:g} places wide. It shows how much a rank depends on "
        "the estimated weights, not measurement error in the data.",
        width,
    ),
    "regression": _regression,
    "revisions": _revisions,
    "rollup_without_unit": lambda rows, by=("rollup.by",): msg(
        "The roll-up leaves out {rows} with no {by}.",
        rows=counted(rows, "ranked row"),
        by=quoted(by),
    ),
    "singular": lambda indicators: msg(
        "KMO and the sphericity test are not defined, because {names} can be computed from one "
        "another. The index itself is not affected.",
        names=quoted(indicators),
    ),
    "skew": _skew,
    "spherical": lambda **facts: msg(
        "Bartlett's test cannot tell the indicators from uncorrelated ones (p = {p:.3f}), so the "
        "weights may be chance.",
        **facts,
    ),
    "suspect_cells": _suspect_cells,
    "tiny_weights": lambda indicators, total=0: plural(
        "Almost no weight falls on {names}, so the index ignores it.",
        "Almost no weight falls on {names}, so the index ignores them.",
        len(indicators),
        names=listed((quoted([name]) for name in indicators), total=total or None),
    ),
    "verdict": _verdict,
    "weak_signs": _weak_signs,
    "withheld": lambda: msg(
        "Some values look suspect or extreme. Under `keep_inputs: false` they are not stored; "
        "`eigenindex check` shows them."
    ),
}
