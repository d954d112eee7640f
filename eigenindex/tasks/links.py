"""Keeping the links in Prefect's graph of a flow run true.

Prefect notes the `id()` of a task's result, and of each field or item of a result that is a
dataclass or a collection. It links the task to any later one that is given an object with such an
id. That makes false links in two ways:

- A field may be shared, like the settings. It then counts as made by the last task that held it.
- Prefect cannot tell when a list, tuple, dict or string is freed, and Python soon gives its id to
  another object.

So Prefect never sees the results of a run's stages, and `Origins` supplies their links. The public
tasks have to return their results. Each gives a new object that Prefect does not look into, or else
one that `keep_for_flow_run` keeps from being freed.
"""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext


@dataclass(frozen=True)
class _Origin:
    result: weakref.ref[Any]  # weak, so that a segment's arrays are freed before the next one's
    state: State[Any]


class Origins:
    """Which task run made each result. Only a whole result counts, and only while it lives."""

    def __init__(self) -> None:
        self._by_id: dict[int, _Origin] = {}

    def record(self, result: object, state: State[Any]) -> None:
        """Note the final state of the task run that made a result.

        None, and any other built-in value that cannot be weakly referenced, gets no links.
        """
        if type(result).__weakrefoffset__:
            self._by_id[id(result)] = _Origin(weakref.ref(result), state)

    def of(self, inputs: Iterable[object]) -> list[State[Any]]:
        """The states of the task runs that made any of these inputs, for Prefect's `wait_for`."""
        states = []
        for value in inputs:
            origin = self._by_id.get(id(value))
            if origin and value is not None and origin.result() is value:
                states.append(origin.state)
        return states


def keep_for_flow_run(result: list[Any]) -> None:
    """Keep a small list and its items alive while the flow run lasts, so that no id is reused."""
    context = FlowRunContext.get()
    if context:
        # A finalizer holds its arguments until its object is gone.
        weakref.finalize(context, list.clear, [result, *result])
