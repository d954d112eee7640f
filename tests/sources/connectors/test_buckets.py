"""What an s3:// address says wins over the environment. Two servers record what they are sent."""

import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from eigenindex.sources.connectors.addresses import Address
from eigenindex.sources.connectors.buckets import Bucket
from tests.sources.servers import HOST, library, s3_variables

pytestmark = pytest.mark.long


class Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        signed = re.search(r"Credential=(\w+)/\d+/([\w-]+)", self.headers.get("authorization", ""))
        bucket = re.match(r"/(\w*)", self.path)[1]
        token = self.headers.get("x-amz-security-token")
        self.server.seen.add((bucket, signed and signed.groups(), token))
        self.send_error(403)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def recorder():
    servers = []

    def start():
        server = HTTPServer((HOST, 0), Recorder)
        server.seen = set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(params=["parquet", "delta"])
def kind(request):
    library({"parquet": "obstore", "delta": "deltalake"}[request.param])
    return request.param


@pytest.fixture
def usual(recorder, monkeypatch):
    """The server that the environment names, with temporary keys."""
    server = recorder()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = s3_variables(server.server_port) | {"AWS_ACCESS_KEY_ID": "usual"}
    variables |= {"AWS_SESSION_TOKEN": "session"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return server


def test_the_address_wins(project, kind, usual, recorder, monkeypatch):
    named = recorder()
    for name in ("AWS_ENDPOINT", "AWS_ENDPOINT_URL_S3", "aws_endpoint_url_s3"):
        monkeypatch.setenv(name, os.environ["AWS_ENDPOINT_URL"])
    for name in ("AWS_TOKEN", "SESSION_TOKEN", "AWS_DEFAULT_REGION", "AWS_BUCKET"):
        monkeypatch.setenv(name, "other")
    for name in ("AWS_SKIP_SIGNATURE", "AWS_VIRTUAL_HOSTED_STYLE_REQUEST"):
        monkeypatch.setenv(name, "true")
    address = f"s3://mine:secret@lake/t?region=here&endpoint=http://{HOST}:{named.server_port}"
    assert "S3 refuses" in project.define(source={kind: address}, indicators=["a", "b"]).refused()
    assert named.seen == {("lake", ("mine", "here"), None)}
    assert not usual.seen


def test_the_environment_has_the_rest(project, kind, usual):
    project.define(source={kind: "s3://lake/t?region=here"}, indicators=["a", "b"]).refused()
    assert usual.seen == {("lake", ("usual", "here"), "session")}


def test_the_token_of_another_program_is_not_sent(project, kind, usual, monkeypatch):
    monkeypatch.delenv("AWS_SESSION_TOKEN")
    monkeypatch.setenv("TOKEN", "of-a-chat-service")
    project.define(source={kind: "s3://lake/t"}, indicators=["a", "b"]).refused()
    assert usual.seen == {("lake", ("usual", "us-east-1"), None)}


def test_the_environment_is_put_back(usual):
    before = dict(os.environ)
    with Bucket.at(Address("s3://mine:secret@lake/t", ""), "parquet").environment():
        assert "AWS_SESSION_TOKEN" not in os.environ
    assert dict(os.environ) == before
