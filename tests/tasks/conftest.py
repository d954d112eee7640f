"""These tests have a real Prefect server, of the same kind as those of the flow."""

from tests.flows.conftest import _served, api, flows, served

__all__ = ["_served", "api", "flows", "served"]
