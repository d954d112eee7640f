"""The gates that judge each column of a step on its own.

`evidence` has the measures that they share, and the gates are in four modules by the kind of fault.
`not_loaded` finds columns whose new values did not arrive, `levels` those that changed their unit
or base, `swaps` those that changed places, and `order` those that are reversed or scrambled.
"""

from eigenindex.gates.columns import levels, not_loaded, order, swaps
from eigenindex.gates.columns.evidence import Leniency, StepEvidence
from eigenindex.gates.reasons import Reason

__all__ = ["Leniency", "StepEvidence", "column_reasons"]

# The checks by their gates. One fault trips several: a swapped column has also shifted, and lost
# its order. So the more specific causes come first.
_CHECKS = {
    "empty": not_loaded.emptied,
    "swapped": swaps.swapped,
    "negated": order.negated,
    "zeros": not_loaded.zeroed,
    "sd_ratio": levels.rescaled,
    "shift": levels.shifted,
    "copied": not_loaded.copied,
    "wrong_keys": order.misjoined,
}


def column_reasons(evidence: StepEvidence) -> list[Reason]:
    """Give at most one reason for each column of a step: its likeliest cause.

    A check runs even if its gate is off. A column that it explains then has no reason at all, so
    that turning a gate off lets its fault through.
    """
    reasons = []
    explained = set()
    for gate, check in _CHECKS.items():
        for fault in check(evidence):
            if fault.column in explained:
                continue
            explained.add(fault.column)
            if fault.holds and getattr(evidence.gates, gate):
                reason = Reason(
                    gate=gate,
                    subject=evidence.names[fault.column],
                    period=evidence.step.after.label,
                    size=fault.size,
                    text=fault.text,
                    rising=fault.rising,
                )
                reasons.append(reason)
    return reasons
