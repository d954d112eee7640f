"""A plan in words, which `check` prints."""

from eigenindex.messages import joined, msg
from eigenindex.pipeline.planning.plan import Compute, Fit, FromMatrix, Reuse, RunPlan, Share


def plan_text(plan: RunPlan) -> str:
    """A sentence on the model, one on each kind of period, and one on the inputs."""
    if isinstance(plan.model, FromMatrix):
        return msg("plan.from_matrix")
    counts = {
        "compute": sum(len(span.periods) for span in plan.spans if isinstance(span, Compute)),
        "share": sum(len(span.periods) for span in plan.spans if isinstance(span, Share)),
        "carry": len(plan.ledger.carried) if plan.ledger else 0,
    }
    sentences = [_model_text(plan.model)]
    if counts["compute"]:
        sentences.append(msg("plan.compute", n=counts["compute"]))
    if counts["share"]:
        sentences.append(msg("plan.share", n=counts["share"]))
    if counts["carry"]:
        sentences.append(msg("plan.carry", n=counts["carry"]))
    inputs = {
        "keep": msg("plan.keep_inputs"),
        "omit": msg("plan.omit_inputs"),
        "withhold": msg("plan.withhold_inputs"),
    }
    return joined(*sentences, inputs[plan.inputs])


def _model_text(model: Fit | Reuse) -> str:
    if isinstance(model, Fit):
        return msg("plan.fit")
    if model.why == "pinned":
        return msg("plan.pinned", file=model.file_name)
    return msg("plan.reuse", run=model.fitted.run_id)
