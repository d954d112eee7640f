"""A real Postgres and a real S3 server on loopback, and a proxy that cuts their connections."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest

from tests.flows.harness import eventually, free_port

HOST = "127.0.0.1"
USER, PASSWORD = "annabel", "hunter2-hunter2"


def _lacking(what):
    stop = pytest.fail if os.environ.get("EIGENINDEX_TEST_SERVERS") == "required" else pytest.skip
    stop(f"{what} is not installed")


def library(name):
    """The module of an extra."""
    if not find_spec(name.partition(".")[0]):
        _lacking(f"the library {name}")
    return import_module(name)


def _program(name, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return shutil.which(name, path=path) or _lacking(f"the program {name}")


@contextlib.contextmanager
def _running(command, log, ready, **options):
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output, **options) as process,
    ):
        try:
            eventually(lambda: process.poll() is not None or ready(), 60)
            assert process.poll() is None, log.read_text()
            yield
        finally:
            process.send_signal(signal.SIGINT)


@contextlib.contextmanager
def postgres_server(language=None):
    """Gives the port. `language` is a locale for its messages, such as zh_CN.UTF-8."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs, port = Path(_program("initdb", *debian)).resolve().parent, free_port()
    # Postgres refuses to run as root, and pytest's folders are closed to other accounts.
    with tempfile.TemporaryDirectory() as name:
        folder, options = Path(name), {"cwd": name}
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        (folder / "password").write_text(PASSWORD)
        create = ["-U", USER, "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8"]
        create += ["--no-locale", "--no-sync", "data"]
        subprocess.run([programs / "initdb", *create], check=True, capture_output=True, **options)
        command = [
            programs / "postgres",
            "-D",
            "data",
            "-F",
            "-N",
            "20",
            "-h",
            HOST,
            "-p",
            str(port),
            "-k",
            "",
        ]
        if language:
            name, _, charset = language.partition(".")
            make = [_program("localedef"), "-i", name, "-f", charset, folder / language]
            if subprocess.run(make, capture_output=True).returncode:
                _lacking(f"the locale {name}")
            command += ["-c", f"lc_messages={language}"]
            options["env"] = {"LOCPATH": str(folder), "LC_CTYPE": language}
        ask = [programs / "pg_isready", "-q", "-h", HOST, "-p", str(port)]
        with _running(command, folder / "log", lambda: not subprocess.call(ask), **options):
            yield port


@contextlib.contextmanager
def s3_server(folder):
    """Gives the port. It has the bucket `lake`."""
    program, port = _program("minio"), free_port()
    (folder / "data" / "lake").mkdir(parents=True)
    variables = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD, "HOME": str(folder)}
    variables |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "MINIO_CI_CD": "on"}

    def ready():
        with contextlib.suppress(httpx.TransportError):
            address = f"http://{HOST}:{port}/minio/health/cluster"
            return httpx.get(address, trust_env=False).is_success

    command = [program, "server", "--quiet", "--address", f"{HOST}:{port}", folder / "data"]
    with _running(command, folder / "log", ready, env=variables):
        yield port


def s3_variables(port):
    """What points a client at a server on loopback, and nowhere else."""
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": USER,
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": HOST,
        "NO_PROXY": HOST,
    }


class Proxy:
    """Passes connections on to a port, and interferes once a server has sent `after` bytes on one.

    It then calls `midway`, and cuts that connection while `cuts` are left.
    """

    def __init__(self, target, after):
        self.target, self.after, self.cuts, self.cut = target, after, 0, 0
        self.midway = lambda: None
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, socket.create_connection((HOST, self.target)) as server:
            asking = threading.Thread(target=self._pump, args=[client, server, False], daemon=True)
            asking.start()
            self._pump(server, client, True)
            asking.join()

    def _pump(self, origin, target, watched):
        sent = 0
        with contextlib.suppress(OSError):
            while data := origin.recv(8192):
                target.sendall(data)
                sent += len(data)
                if watched and sent > self.after:
                    watched = False
                    self.midway()
                    if self.cut < self.cuts:
                        self.cut += 1
                        break
        for end in (origin, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
