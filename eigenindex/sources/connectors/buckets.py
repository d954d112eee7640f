"""Reading an ``s3://`` address, for Parquet files and for Delta tables.

The libraries for both, obstore and deltalake, are built on the same S3 client. This module gives it
its options, keeps the environment from overriding them, and turns its errors into ours.
"""

import html
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from eigenindex.errors import EigenindexError, refusal
from eigenindex.messages import Message, msg
from eigenindex.sources.connectors.addresses import Address, address_tag, concealed, hashed_address
from eigenindex.sources.connectors.protocol import SourceOrigin
from eigenindex.sources.connectors.remote import dropped_connection

# A question mark that starts no option is part of a pattern.
_ADDRESS = re.compile(
    r"s3://(?:(?P<id>[^:/@]+):(?P<secret>[^\s@]+)@)?(?P<bucket>[\w.-]+)"
    r"(?:/(?P<key>(?:(?!\?\w+=).)*))?(?:\?(?P<options>\w+=.*))?"
)
# The options that an address may have, with the client's names for them.
_OPTIONS = {"region": "aws_region", "endpoint": "aws_endpoint_url"}
# The client resumes a download by itself. Its default of ten times would outlast our own retries.
CLIENT_RETRIES = 2
# For each thing that an address can say, the variables that the client would prefer to it or mix
# with it. Their names are given without AWS_ in front.
_RIVAL_VARIABLES = {
    "aws_access_key_id": (
        "ACCESS_KEY_ID",
        "SECRET_ACCESS_KEY",
        "SESSION_TOKEN",
        "TOKEN",
        "SKIP_SIGNATURE",
    ),
    "aws_endpoint_url": ("ENDPOINT", "ENDPOINT_URL", "ENDPOINT_URL_S3"),
    "aws_region": ("REGION", "DEFAULT_REGION"),
}
# The variables that name a server, in the order in which the client prefers them.
_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
# The client's last resort for keys is the role of a cloud machine, which it asks for at this path.
_ROLE_PATH = "/latest/api/token"
_DENYING_STATUSES = (401, 403)
# A timeout and too many requests. Like the server's own faults, from 500 on, they may pass.
_BUSY_STATUSES = (408, 429)
_changing_environment = threading.Lock()


@dataclass(frozen=True, repr=False)
class Bucket:
    """The parts of ``s3://[KEY:SECRET@]bucket/key[?region=…&endpoint=…]``.

    Attributes:
        address: The whole address.
        name: The bucket's name.
        key: The path or pattern within the bucket, without slashes at its ends.
        options: What the address says of keys, region and endpoint, under the client's names. The
            client takes the rest from the environment.
    """

    address: Address
    name: str
    key: str
    options: dict[str, str] = field(default_factory=dict)

    @classmethod
    def at(cls, address: Address, key: str) -> Self:
        """Parse the address that `source.<key>` gives, and refuse one of any other form."""
        if not address.value.startswith("s3://"):
            raise refusal("address.unsupported", key=key, address=address.shown)
        parts = _ADDRESS.fullmatch(address.value)
        if not parts:
            raise refusal("s3.bad_address", key=key)
        written_options = dict(parse_qsl(parts["options"]))
        if written_options.keys() - _OPTIONS:
            raise refusal("s3.bad_address", key=key)
        options = {_OPTIONS[name]: value for name, value in written_options.items()}
        if parts["id"]:
            options["aws_access_key_id"] = unquote(parts["id"])
            options["aws_secret_access_key"] = unquote(parts["secret"])
        path = (parts["key"] or "").strip("/")
        return cls(address, name=parts["bucket"], key=path, options=options)

    @property
    def url(self) -> str:
        """The address without credentials and options."""
        return f"s3://{self.name}/{self.key}"

    def origin(self) -> SourceOrigin:
        """Identify the data by its server too, since a test server may have the same bucket."""
        server = self._server()
        identity = hashed_address(f"{self.url} on {server}")
        name = self.url
        if self.address.stand_ins:
            name = self.address.shown
        if self.address.stand_ins or server:
            name = f"{name} {address_tag(identity)}"
        return SourceOrigin(
            [identity], part="", text=msg("phrase.quoted", name=name), former=[self.url]
        )

    def _server(self) -> str:
        """Give the endpoint's host, or nothing on AWS itself, where no two buckets share a name."""
        endpoints = [self.options.get("aws_endpoint_url"), *map(os.getenv, _ENDPOINT_VARIABLES)]
        server = urlsplit(next(filter(None, endpoints), "")).netloc.lower()
        if server.endswith(".amazonaws.com"):
            return ""
        return server

    @contextmanager
    def environment(self) -> Iterator[None]:
        """Surround the making of a client, and hide the variables that it must not follow.

        The clients always read the environment, and no option takes back a session token.
        """
        with _changing_environment:
            hidden = {name: os.environ.pop(name) for name in list(os.environ) if self._hides(name)}
            try:
                yield
            finally:
                os.environ.update(hidden)

    def _hides(self, variable: str) -> bool:
        """Whether a variable would contradict the address, or is not meant for S3 at all."""
        setting = variable.upper().removeprefix("AWS_")
        for option, rivals in _RIVAL_VARIABLES.items():
            if setting in rivals:
                # deltalake would also send S3 a plain TOKEN, which is some other program's secret.
                return option in self.options or not variable.upper().startswith("AWS_")
        endpoint = self.options.get("aws_endpoint_url")
        if endpoint and setting == "VIRTUAL_HOSTED_STYLE_REQUEST":
            # In that style only the host names the bucket. If it does not, another would be read.
            return not urlsplit(endpoint).netloc.startswith(self.name)
        return False

    def fault(self, error: Exception, place: Message) -> EigenindexError:
        """Make our error for one of the client's. It is a `DroppedError` if the fault may pass.

        A server's answer is never quoted whole, since it may echo the keys.
        """
        # deltalake joins the causes of an error with red arrows.
        text = str(error).partition("\n\nDebug source")[0]
        text = re.sub(r"\s*\x1b\[31m↳\x1b\[0m", ":", text)
        if _ROLE_PATH in text:
            return refusal("s3.no_keys", place=place)
        if "redirect" in text.lower():
            return refusal("s3.other_region", place=place)
        answer = re.search(r"status code: (?P<reason>(?P<status>\d\d\d)[\w ]*)", text)
        if answer:
            status = int(answer["status"])
            why = self._without_secrets(_server_message(text, answer["reason"]))
            if status in _DENYING_STATUSES:
                return refusal("s3.denied", place=place, reason=why)
            may_pass = status in _BUSY_STATUSES or status >= 500
        else:
            _, was_cut_off, cause = text.rpartition("HTTP error: ")
            without_urls = re.sub(r"https?://\S+", "***", cause)
            why = self._without_secrets(" ".join(without_urls.split()))
            may_pass = bool(was_cut_off)
        if may_pass:
            return dropped_connection(place, why)
        return refusal("source.cannot_read", place=place, reason=why)

    def _without_secrets(self, text: str) -> str:
        secrets = list(self.options.values())
        if self.address.stand_ins:
            secrets += [self.name, self.key]
        return str(concealed(text, dict.fromkeys(secrets, "***")))


def _server_message(text: str, status_line: str) -> str:
    """Take the message out of a server's answer in XML, or else give its status line."""
    message = re.search("<Message>(.*?)</Message>", text)
    if message:
        return html.unescape(message[1]).rstrip(". ")
    return status_line.rstrip(". ")
