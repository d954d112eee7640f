"""`eigenindex serve` as a real process, and its Prefect server's REST API."""

import contextlib
import socket
import subprocess
import time
from base64 import b64encode

import httpx
import psutil

from eigenindex.flows.startup import NO_TELEMETRY
from tests.support import COMMAND, plain_environment

FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(find, seconds=180):
    """The first true value that `find` gives."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return found


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Serve:
    """The command, which can be stopped and started again."""

    def __init__(self, log, arguments, environment):
        self.log, self.arguments, self.environment = log, arguments, environment
        self.process = None

    @property
    def output(self):
        return self.log.read_text(encoding="utf-8", errors="replace")

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", *map(str, self.arguments)],
                env=self.environment,
                stdout=log,
                stderr=log,
            )
        eventually(lambda: "Press Ctrl-C" in self.output or not self.running)
        assert self.running, self.output

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self, signal):
        """Send a signal, see every process end, and give the exit code."""
        started = self.descendants()
        self.process.send_signal(signal)
        code = self.process.wait(120)
        eventually(lambda: not any(map(alive, started)), 60)
        return code

    def close(self):
        if self.running:
            for process in [*self.descendants(), self.process]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()


class _Patient(httpx.HTTPTransport):
    """The server answers 503 while SQLite is busy, and expects to be asked again."""

    def handle_request(self, request):
        send = super().handle_request

        def answered():
            response = send(request)
            return response.close() if response.status_code == 503 else response

        return eventually(answered)


class Api:
    """What the UI would show."""

    def __init__(self, port, home):
        self.port = port
        self.url = f"http://127.0.0.1:{port}/api"
        self.home = home
        self.server_home = home / "eigenindex" / str(port)
        patient = _Patient(limits=httpx.Limits(max_keepalive_connections=0))
        self.http = httpx.Client(
            base_url=self.url, timeout=60, trust_env=False, transport=patient, auth=self._log_in
        )

    @property
    def password(self):
        return (self.server_home / "password").read_text()

    def _log_in(self, request):
        request.headers["Authorization"] = f"Basic {b64encode(self.password.encode()).decode()}"
        return request

    @property
    def variables(self):
        server = {"PREFECT_API_URL": self.url, "PREFECT_API_AUTH_STRING": self.password}
        return server | {"PREFECT_HOME": str(self.home)} | NO_TELEMETRY

    @property
    def environment(self):
        return plain_environment() | self.variables

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()

    def every(self, path, **body):
        """All pages of a list."""
        found = []
        while page := self.post(path, offset=len(found), **body):
            found += page
        return found

    def deployment(self, name):
        return self.get(f"/deployments/name/eigenindex/{name}")

    def request_run(self, name, **parameters):
        path = f"/deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.post(path, parameters=parameters, state={"type": "SCHEDULED"})["id"]

    def runs(self, project):
        """The flow runs of a project's definition, oldest first."""
        runs = self.every("/flow_runs/filter", sort="EXPECTED_START_TIME_ASC")
        return [r for r in runs if r["parameters"].get("definition") == str(project.definition)]

    def state(self, run):
        return self.get(f"/flow_runs/{run}")["state"]

    def ended(self, run):
        eventually(lambda: self.state(run)["type"] in FINAL)
        return self.state(run)

    def artifacts(self, run):
        found = self.every("/artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
        return {artifact["key"]: artifact["data"] for artifact in found}

    def descriptions(self, run):
        found = self.every("/artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
        return {artifact["key"]: artifact["description"] for artifact in found}

    def tasks(self, run):
        found = self.every("/task_runs/filter", flow_runs={"id": {"any_": [run]}})
        return {task["name"]: task for task in found if task["state_type"] in FINAL}

    def links(self, run):
        """The arrows of a flow run's graph, as pairs of names of task runs."""
        names = {task["id"]: name for name, task in self.tasks(run).items()}
        nodes = self.get(f"/flow_runs/{run}/graph-v2")["nodes"]
        return {
            (names[parent["id"]], names[child])
            for child, node in nodes
            for parent in node["parents"]
        }

    def log(self, run, least_level=0):
        only = {"flow_run_id": {"any_": [run]}, "level": {"ge_": least_level}}
        found = self.every("/logs/filter", logs=only)
        return "\n".join(line["message"] for line in found)
