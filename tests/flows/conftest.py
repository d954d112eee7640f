"""One real Prefect server for these tests: the one that `eigenindex serve` starts."""

import os
from types import SimpleNamespace
from unittest import mock

import pytest

from tests.flows.harness import Api, Serve, free_port
from tests.support import Project, factor_data, plain_environment


@pytest.fixture(scope="package")
def _served(tmp_path_factory):
    """`serve` with two sound definitions, a broken one, and two that share a name."""
    folder = tmp_path_factory.mktemp("served")

    def index(place, **keys):
        return Project(folder / place).index(factor_data(), **keys)

    july = {"cron": "0 0 1 7 *", "timezone": "Etc/GMT-8"}
    load = {"event": "load.done", "resource": "t"}
    loaded = index("loaded", name="loaded", schedule=july, trigger=load)
    yearly = index("yearly", name="地区 & co", schedule=july, trigger="year.ended")
    others = [
        index("broken", name="broken", metod="x"),
        index("a", name="tw"),
        index("b", name="TW"),
    ]
    api = Api(free_port(), folder / "home")
    files = [project.definition for project in [*others, loaded, yearly]]
    environment = plain_environment() | {"PREFECT_HOME": str(folder / "home")}
    environment.pop("DO_NOT_TRACK", None)
    serve = Serve(folder / "serve.log", [*files, "--port", api.port], environment)
    try:
        yield SimpleNamespace(api=api, serve=serve, loaded=loaded, yearly=yearly)
    finally:
        serve.close()


@pytest.fixture
def served(_served):
    """The same, running, even if an earlier test stopped it."""
    if not _served.serve.running:
        _served.serve.start()
    return _served


@pytest.fixture
def api(served):
    return served.api


@pytest.fixture
def flows(api):
    """`eigenindex.flows.index`, with Prefect in this process pointed at the server."""
    with mock.patch.dict(os.environ, api.variables):
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

        from eigenindex.flows import index

        server = {PREFECT_API_URL: api.url, PREFECT_API_AUTH_STRING: api.password}
        with temporary_settings(server):
            yield index
            EventsWorker.drain_all()
            APILogWorker.drain_all()
