"""The plan of a run: everything that depends on its options and its history, decided once.

`planner.py` makes one for each segment, and the stages carry it out. `check` prints it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from eigenindex.analyses.analysis import Analysis
from eigenindex.analyses.changes.comparing import FittedRun
from eigenindex.model.index import FittedIndex, Model
from eigenindex.results.incremental.standing import Periods, Standing


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Fit the models to the rows.

    Attributes:
        kept: Those of the current run's models that would come out the same, by their keys.
        freezes: Whether later runs will keep the new model.
    """

    kept: Mapping[str, Model] = field(default_factory=dict)
    freezes: bool = False


@dataclass(frozen=True, kw_only=True)
class Reuse:
    """Score with models as they are: *frozen*, *pinned* from a file, or a ledger's *base*."""

    fitted: FittedIndex
    why: Literal["frozen", "pinned", "base"] = "frozen"
    file_name: str = ""  # of a pinned model


@dataclass(frozen=True)
class FromMatrix:
    """Fit a published correlation or covariance matrix. There are no rows to score."""


@dataclass(frozen=True, kw_only=True)
class Compute:
    """Score and rank the rows of one span.

    If the current run has a span of the very same rows, `same_rows_as` is its number there. The
    totals of the first pass can then be taken over, even though the model has changed.
    """

    periods: tuple[str, ...]
    same_rows_as: int | None = None


@dataclass(frozen=True, kw_only=True)
class Share:
    """Take the results of one span from the current run, where it has the number `same_rows_as`."""

    periods: tuple[str, ...]
    same_rows_as: int


@dataclass(frozen=True, kw_only=True)
class Ledger:
    """Keep a ledger.

    Attributes:
        earlier: The run whose ledger this one continues.
        carried: That run's periods that have left the source, earliest first.
        is_trial: True for a preview, which tries another model and so continues nothing.
    """

    earlier: FittedRun | None = None
    carried: tuple[str, ...] = ()
    is_trial: bool = False


@dataclass(frozen=True, kw_only=True)
class RunPlan:
    """What to do with the rows of one segment.

    Attributes:
        model: Where the models come from.
        spans: What to do with each span of the source, in order.
        ledger: What to do under `accumulate`.
        inputs: Whether to *keep* each row's values, to *omit* them as too many, or to *withhold*
            them and all that gives them away.
        shows_components: Whether to publish each row's component scores and distances.
        analyses: Those that apply.
        previous: The run that is current now.
        run_id: The id of the new run.
        publishes: Whether the new run may be stored.
    """

    model: Fit | Reuse | FromMatrix
    spans: tuple[Compute | Share, ...]
    ledger: Ledger | None = None
    inputs: Literal["keep", "omit", "withhold"] = "omit"
    shows_components: bool = True
    analyses: tuple[Analysis, ...] = ()
    previous: FittedRun | None = None
    run_id: int = 1
    publishes: bool = False

    @property
    def known_models(self) -> Mapping[str, Model]:
        """The models that need no fitting."""
        if isinstance(self.model, Reuse):
            return self.model.fitted.models
        if isinstance(self.model, Fit):
            return self.model.kept
        return {}

    @property
    def spans_to_compute(self) -> set[int]:
        """The numbers of the spans whose rows are scored."""
        return {number for number, span in enumerate(self.spans) if isinstance(span, Compute)}

    @property
    def unchanged_spans(self) -> dict[int, int]:
        """For each span whose rows are as they were, its number in the current run."""
        return {
            number: span.same_rows_as
            for number, span in enumerate(self.spans)
            if span.same_rows_as is not None
        }

    @property
    def standing(self) -> Standing:
        """What the stages take over from the current run, before a ledger adds its periods."""
        if self.previous is None:
            return Standing()
        shared = {number: span for number, span in enumerate(self.spans) if isinstance(span, Share)}
        periods = Periods(
            labels=frozenset(period for span in shared.values() for period in span.periods),
            spans={number: span.same_rows_as for number, span in shared.items()},
        )
        return Standing(earlier=self.previous.stored.tables, shared=periods)

    def without_sharing(self) -> "RunPlan":
        """The plan that computes every span."""
        spans = (
            Compute(periods=span.periods, same_rows_as=span.same_rows_as) for span in self.spans
        )
        return replace(self, spans=tuple(spans))
