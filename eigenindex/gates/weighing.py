"""Weighing the faults of a trial by what they do to the ranking.

That needs the finished run. Where the fit has failed there is none, and every fault is serious.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenindex.analyses.changes import comparing
from eigenindex.analyses.changes.comparing import FittedRun, RankedPeriod
from eigenindex.gates.deciding.closer_look import Look, look_closer
from eigenindex.gates.deciding.harm import is_many_rows, weigh
from eigenindex.gates.deciding.rule import Oddity
from eigenindex.gates.diagnosing import causes
from eigenindex.gates.diagnosing.causes import Fault
from eigenindex.gates.diagnosing.wording import (
    ROWS_NAMED,
    Effect,
    effect_on_scores,
    rows_text,
)
from eigenindex.gates.measuring.of_changes import JUMP
from eigenindex.gates.measuring.readings import Count
from eigenindex.gates.measuring.steps import Step
from eigenindex.messages import msg
from eigenindex.model.index import Model
from eigenindex.model.preparation.steps import Preparation
from eigenindex.pca_ops.arrays import Mask
from eigenindex.results.periods import ranked_rows_by_period
from eigenindex.results.store.results import StoredRun
from eigenindex.sources.scan.passes import Passes


class Weight(NamedTuple):
    """What a fault does, and whether that is enough to hold the run.

    Attributes:
        effect: What it does, in words.
        is_serious: Whether it holds the run.
        move: The largest share of the ranking by which its cells move a row, if that is known.
    """

    effect: Effect
    is_serious: bool
    move: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The rows and the rankings by which faults are weighed.

    Attributes:
        passes: The way to the source's rows.
        declared: The preparation that the definition gives, before anything is learned.
        run: The run on trial, or None if its fit has failed.
        is_refitted: Whether its models were fitted on the data on trial.
        published: The current run, if there is one.
        scratch: A folder into which queries may spill.
    """

    passes: Passes
    declared: Preparation
    run: FittedRun | None
    is_refitted: bool
    published: StoredRun | None
    scratch: Path

    def model_of(self, step: Step) -> Model | None:
        """Give the model that scores the period on trial, if there is one."""
        if not self.run:
            return None
        return self.run.fitted.model_for(step.after.label)

    def periods_of(self, step: Step) -> tuple[RankedPeriod, RankedPeriod] | None:
        """Find the ranked rows before and after a step, if both can be had and be matched."""
        if not (self.run and step.earlier):
            return None
        on_trial = self.run.stored
        runs = [self.published] if step.is_reload else [on_trial, self.published]
        for run in filter(None, runs):
            has_period = step.before.label in ranked_rows_by_period(run.tables)
            if has_period and comparing.comparable(run, on_trial):
                before = RankedPeriod(run, step.before.label)
                return before, RankedPeriod(on_trial, step.after.label)
        return None


@dataclass(frozen=True)
class Weighing:
    """Weighs the faults of one trial, which share a closer look at its rows.

    Attributes:
        step: The step on trial.
        faults: All its faults.
        evidence: The rows and the rankings.
        sensitivity: That of the gates.
    """

    step: Step
    faults: Sequence[Fault]
    evidence: Evidence
    sensitivity: float

    def weight_of(self, fault: Fault) -> Weight:
        """Weigh a fault by its own signs first, and then by all that it may have caused."""
        witness = fault.witness
        if witness.measure.about == "ranks":
            return self._of_leaps()
        weights = []
        has_grown = 0 < self.step.before.rows < self.step.after.rows
        may_be_extra = has_grown and witness.measure.name == "twin_rows"
        if may_be_extra or witness.measure.about == "entities":
            weights.append(self._of_other_entities(fault))
        shown = [oddity for oddity in fault.oddities if oddity.measure.about != "entities"]
        are_extra = fault.cause == causes.EXTRA_ROWS and weights[0].is_serious
        if shown and not are_extra:
            # A few wild cells may do more harm by themselves than among all their column's changes.
            plainest = [oddity for oddity in shown if oddity.measure == witness.measure]
            weights += [self._of_values(found, witness) for found in (plainest, shown) if found]
        if fault.echoes and not any(weight.is_serious for weight in weights):
            weights.append(self._of_values([*shown, *fault.echoes], witness))
        serious = [weight for weight in weights if weight.is_serious]
        return max(serious, key=lambda weight: weight.move, default=weights[0])

    @cached_property
    def _of_columns(self) -> list[Oddity]:
        """The odd readings of single columns, whichever fault they belong to."""
        found = [oddity for fault in self.faults for oddity in (*fault.oddities, *fault.echoes)]
        return [oddity for oddity in found if oddity.measure.is_by_column]

    @cached_property
    def _look(self) -> Look | None:
        columns = list(dict.fromkeys(oddity.column for oddity in self._of_columns))
        model = self.evidence.model_of(self.step)
        preparation = model.preparation if model else self.evidence.declared
        return look_closer(self.evidence.passes, self.step, columns, preparation)

    def _of_values(self, found: Sequence[Oddity], witness: Oddity) -> Weight:
        """Weigh the cells that some odd measures point to. What cannot be weighed is serious."""
        look = self._look
        if not look:
            return Weight(Effect(), is_serious=True)
        suspects = _suspects(found, look.step)
        plainest = suspects
        if witness.measure.about != "entities":
            plainest = _suspects([witness], look.step)
        model = self.evidence.model_of(self.step)
        if not model:
            return Weight(effect_on_scores(look, plainest, None, witness), is_serious=True)
        # A row that is wild in several columns stays at an end of the ranking until all are mended.
        is_wild = _suspects(self._of_columns, look.step) & (look.step.jump_sizes > JUMP)
        to_mend = suspects | (is_wild & suspects.any(axis=0))
        harm = weigh(look, model, to_mend, self.sensitivity, is_refitted=self.evidence.is_refitted)
        effect = effect_on_scores(look, plainest, harm, witness)
        return Weight(effect, harm.is_serious(self.sensitivity), move=float(harm.moves.max()))

    def _of_other_entities(self, fault: Fault) -> Weight:
        """Weigh rows that have come or gone. Each may move all those below it by one place."""
        step = self.step
        fewer_rows, more_rows = sorted([step.before.rows, step.after.rows])
        rows = more_rows - fewer_rows
        if fault.cause == causes.NEW_KEYS:
            rows = round(fault.witness.figure * fewer_rows)
        harm = ""
        if rows:
            harm = msg("gate.places_taken", n=rows, total=more_rows)
        # Rows may also have come as others went, which the difference of the counts hides.
        shares = [oddity.figure for oddity in fault.oddities if isinstance(oddity.reading, Count)]
        share = max([rows / step.before.rows, *shares])
        are_many = is_many_rows(share, step.before.rows, self.sensitivity)
        effect = Effect(harm, rows_text(self._come_or_gone(fault)))
        return Weight(effect, is_serious=are_many or fault.cause == causes.GROUP_GONE)

    def _come_or_gone(self, fault: Fault) -> list[str]:
        """Name some of the entities that only one side of the step has."""
        periods = self.evidence.periods_of(self.step)
        if not periods:
            return []
        before, after = periods
        if fault.cause == causes.EXTRA_ROWS:
            return comparing.gone_rows(after, before, ROWS_NAMED, self.evidence.scratch)
        return comparing.gone_rows(before, after, ROWS_NAMED, self.evidence.scratch)

    def _of_leaps(self) -> Weight:
        periods = self.evidence.periods_of(self.step)
        assert periods  # or else no leaps would have been counted
        movers = comparing.furthest_movers(*periods, ROWS_NAMED, self.evidence.scratch)
        harm = msg("gate.ranks_leap", n=movers[0][1], total=self.step.after.rows)
        return Weight(Effect(harm, rows_text([name for name, _ in movers])), is_serious=True)


def _suspects(found: Sequence[Oddity], step: Step) -> Mask:
    """Mark the cells of a step's sample that some odd measures point to."""
    suspects = np.zeros(step.values.shape, bool)
    measures = {oddity.measure for oddity in found}
    cells_by_measure = {measure: measure.read(step).suspects for measure in measures}
    for oddity in found:
        cells = cells_by_measure[oddity.measure]
        marked = True if cells is None else cells[oddity.column]
        if oddity.measure.is_by_column:
            suspects[oddity.column] |= marked
        else:
            suspects |= marked
    return suspects
