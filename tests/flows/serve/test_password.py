"""The password of the server that `serve` starts."""

import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from eigenindex.flows.serve.password import own_server_environment
from tests.flows.harness import Api, Serve, free_port
from tests.report.conftest import browser  # noqa: F401
from tests.support import factor_data, plain_environment, posix_only

pytestmark = pytest.mark.xdist_group("prefect")


def status(api, password=None):
    login = tuple(password.split(":")) if password else None
    return httpx.post(f"{api.url}/flows/filter", auth=login, trust_env=False).status_code


def without_password(api, **variables):
    environment = api.environment
    del environment["PREFECT_API_AUTH_STRING"]
    return environment | variables


@contextmanager
def other_server():
    """A mock that refuses everything. Gives its port, and the headers that it was sent."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(str(self.headers).lower())
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, heard
        server.shutdown()


def test_the_server_wants_its_password(api):
    assert [status(api), status(api, "eigenindex:x"), status(api, api.password)] == [401, 401, 200]
    events = f"ws://127.0.0.1:{api.port}/api/events/out"
    with connect(events, subprotocols=["prefect"], proxy=None) as socket:
        socket.send('{"type": "auth", "token": null}')
        with pytest.raises(ConnectionClosed, match="policy violation"):
            socket.recv(30)


def test_the_password_is_in_no_output_command_line_or_other_file(served, api):
    secret = api.password.partition(":")[2]
    assert len(secret) >= 32
    assert str(api.server_home / "password") in served.serve.output
    commands = [process.cmdline() for process in served.serve.descendants()]
    assert secret not in f"{served.serve.output} {commands} {api.get('/admin/settings')}"
    files = [file for file in api.server_home.iterdir() if file.is_file()]
    assert [file.name for file in files if secret.encode() in file.read_bytes()] == ["password"]


@posix_only
def test_only_the_owner_can_read_the_servers_files(api):
    paths = [api.server_home, *(file for file in api.server_home.iterdir() if file.is_file())]
    assert {"password", "prefect.db", "server.log"} <= {path.name for path in paths}
    assert [path.name for path in paths if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize(
    ("address", "is_found"),
    [
        ("http://127.0.0.1:{port}/api", True),
        ("http://localhost:{port}/api/", True),
        ("http://example.org:{port}/api", False),
        ("http://127.0.0.1:{port}@example.org/api", False),
        ("http://[::1]:{port}/api", False),
        ("http://ann:hers@127.0.0.1:{port}/api", False),
        ("http://127.0.0.1:port/api", False),
    ],
)
def test_it_is_looked_up_only_for_its_own_address(api, monkeypatch, address, is_found):
    monkeypatch.setenv("PREFECT_HOME", str(api.home))
    monkeypatch.setenv("PREFECT_API_URL", address.format(port=api.port))
    monkeypatch.delenv("PREFECT_API_AUTH_STRING", raising=False)
    found = own_server_environment()
    assert bool(found) == is_found
    if is_found:
        assert (found["PREFECT_API_URL"], found["PREFECT_API_AUTH_STRING"]) == (
            api.url,
            api.password,
        )


@pytest.mark.long
def test_commands_find_it_past_a_proxy_unless_the_user_gives_one(api, project):
    project.index(factor_data())
    with other_server() as (port, heard):
        proxy = f"http://127.0.0.1:{port}"
        variables = {"http_proxy": proxy, "HTTP_PROXY": proxy, "no_proxy": "", "NO_PROXY": ""}
        out, err = project.start(env=without_password(api, **variables)).communicate()
    assert "Published run 1" in out, err
    assert api.runs(project)[0]["state_name"] == "Completed"
    assert heard == []
    wrong = api.environment | {"PREFECT_API_AUTH_STRING": "ann:wrong"}
    assert "status 401" in project.start(env=wrong).communicate()[1]


@pytest.mark.long
def test_it_is_not_sent_to_whoever_has_the_port_while_serve_is_down(api, project, tmp_path):
    project.index(factor_data())
    with other_server() as (port, heard):
        stopped = Api(port, tmp_path / "home")
        stopped.server_home.mkdir(parents=True)
        for name in ("password", "server.pid"):  # the id is now that of some other process
            shutil.copy(api.server_home / name, stopped.server_home)
        assert "status 401" in project.start(env=without_password(stopped)).communicate()[1]
    assert heard
    assert "authorization" not in str(heard)


@posix_only
@pytest.mark.long
def test_the_printed_line_lets_prefects_own_commands_in(served, api):
    (line,) = [line for line in served.serve.output.splitlines() if "export " in line]
    script = f"{line}; '{sys.executable}' -m prefect deployment inspect eigenindex/loaded"
    listed = subprocess.run(["sh", "-c", script], env=without_password(api), capture_output=True)
    assert listed.returncode == 0, listed.stderr


@posix_only
@pytest.mark.long
def test_a_password_of_the_users_wins_and_an_open_folder_is_closed(project, tmp_path):
    api = Api(free_port(), tmp_path / "home")
    api.server_home.mkdir(parents=True)
    api.server_home.chmod(0o755)
    profile = 'active = "mine"\n[profiles.mine]\nPREFECT_SERVER_API_AUTH_STRING = "ann:profile"\n'
    (api.home / "profiles.toml").write_text(profile)
    arguments = [project.index(factor_data()).definition, "--port", api.port]
    environment = plain_environment() | {"PREFECT_HOME": str(api.home)}
    variable = {"PREFECT_SERVER_API_AUTH_STRING": "ann:variable"}
    for password, variables in [("ann:profile", {}), ("ann:variable", variable)]:
        with closing(Serve(tmp_path / "serve.log", arguments, environment | variables)) as serve:
            serve.start()
            assert [status(api), status(api, password)] == [401, 200]
            assert serve.stop(signal.SIGINT) == 0
        assert password not in serve.output
    assert not (api.server_home / "password").exists()
    assert api.server_home.stat().st_mode & 0o777 == 0o700


@pytest.mark.long
def test_the_ui_asks_for_it_and_then_shows_a_run(api, project, browser):  # noqa: F811
    project.index(factor_data(), name="browsed").start(env=api.environment).communicate()
    with closing(browser.new_page()) as page:
        page.set_default_timeout(90_000)
        page.goto(f"http://127.0.0.1:{api.port}/")
        page.locator("input[type=password]").fill(api.password)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Deployments").first.click()
        page.get_by_text("loaded").first.wait_for()
        page.goto(f"http://127.0.0.1:{api.port}/v2/runs/flow-run/{api.runs(project)[0]['id']}")
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("browsed-ranking").first.wait_for()
        assert "Published run 1" in page.inner_text("body")
