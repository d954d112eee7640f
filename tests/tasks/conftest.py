"""These tests have a real Prefect server, of the same kind as those of the flow."""

import pytest

from tests.flows.conftest import _served, api, flows, served

__all__ = ["_served", "api", "flows", "served"]


@pytest.fixture
def tasks(flows):
    """`eigenindex.tasks`, with Prefect pointed at the server."""
    from eigenindex import tasks

    return tasks
