"""An ``s3://`` address, and the errors of the S3 client that obstore and deltalake both use."""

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
from eigenindex.sources.connectors.addresses import Address, concealed, mark, sealed
from eigenindex.sources.connectors.protocol import SourceOrigin
from eigenindex.sources.connectors.remote import dropped

# A question mark that starts no option is part of a pattern.
_ADDRESS = re.compile(
    r"s3://(?:(?P<id>[^:/@]+):(?P<secret>[^\s@]+)@)?(?P<bucket>[\w.-]+)"
    r"(?:/(?P<key>(?:(?!\?\w+=).)*))?(?:\?(?P<options>\w+=.*))?"
)
_OPTIONS = {"region": "aws_region", "endpoint": "aws_endpoint_url"}
# The client resumes a download by itself. Its default of ten times would outlast our own retries.
CLIENT_RETRIES = 2
# For each thing that an address can say, the variables that the client would prefer to it or mix
# with it. Their names are given without AWS_ in front.
_RIVALS = {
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
_changing_environment = threading.Lock()


@dataclass(frozen=True, repr=False)
class Bucket:
    """``s3://[KEY:SECRET@]bucket/key[?region=…&endpoint=…]``. The environment has the rest."""

    address: Address
    name: str
    key: str
    options: dict[str, str] = field(default_factory=dict)

    @classmethod
    def at(cls, address: Address, key: str) -> Self:
        """The address that `source.<key>` gives."""
        if not address.value.startswith("s3://"):
            raise refusal("address.unsupported", key=key, address=address.shown)
        parts = _ADDRESS.fullmatch(address.value)
        given = dict(parse_qsl(parts["options"])) if parts else {}
        if not parts or given.keys() - _OPTIONS:
            raise refusal("s3.bad_address", key=key)
        options = {_OPTIONS[name]: value for name, value in given.items()}
        if parts["id"]:
            options["aws_access_key_id"] = unquote(parts["id"])
            options["aws_secret_access_key"] = unquote(parts["secret"])
        return cls(address, parts["bucket"], (parts["key"] or "").strip("/"), options)

    @property
    def url(self) -> str:
        """The address without credentials and options."""
        return f"s3://{self.name}/{self.key}"

    def origin(self) -> SourceOrigin:
        """Its path, bucket and server: a test server may have the same bucket as the real one."""
        variables = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
        given = [self.options.get("aws_endpoint_url"), *map(os.environ.get, variables)]
        server = urlsplit(next(filter(None, given), "")).netloc.lower()
        # On AWS itself no two buckets have one name.
        if server.endswith(".amazonaws.com"):
            server = ""
        way = sealed(f"{self.url} on {server}")
        name = self.url
        if self.address.stand_ins:
            name = self.address.shown
        if self.address.stand_ins or server:
            name = f"{name} {mark(way)}"
        return SourceOrigin([way], "", msg("phrase.quoted", name=name), former=[self.url])

    @contextmanager
    def environment(self) -> Iterator[None]:
        """Surrounds the making of a client, and hides the variables that it must not follow.

        The clients always read the environment, and no option takes back a session token.
        """
        with _changing_environment:
            hidden = {name: os.environ.pop(name) for name in list(os.environ) if self._hides(name)}
            try:
                yield
            finally:
                os.environ.update(hidden)

    def _hides(self, variable: str) -> bool:
        setting = variable.upper().removeprefix("AWS_")
        for option, rivals in _RIVALS.items():
            if setting in rivals:
                # deltalake would also send S3 a plain TOKEN, which is some other program's secret.
                return option in self.options or not variable.upper().startswith("AWS_")
        endpoint = self.options.get("aws_endpoint_url")
        if endpoint and setting == "VIRTUAL_HOSTED_STYLE_REQUEST":
            # In that style only the host names the bucket. If it does not, another would be read.
            return not urlsplit(endpoint).netloc.startswith(self.name)
        return False

    def fault(self, error: Exception, place: Message) -> EigenindexError:
        """Our error for the client's. A server's answer is not quoted whole: it may echo keys."""
        text = re.sub(r"\s*\x1b\[31m↳\x1b\[0m", ":", str(error).partition("\n\nDebug source")[0])
        hidden = dict.fromkeys(self.options.values(), "***")
        if self.address.stand_ins:
            hidden |= dict.fromkeys([self.name, self.key], "***")
        if "/latest/api/token" in text:  # its last resort, the keys of a cloud machine's role
            return refusal("s3.no_keys", place=place)
        if "redirect" in text.lower():
            return refusal("s3.other_region", place=place)
        if status := re.search(r"status code: (\d\d\d)[\w ]*", text):
            said = re.search("<Message>(.*?)</Message>", text)
            why = html.unescape(said[1]) if said else status[0].partition(": ")[2]
            why = concealed(why.rstrip(". "), hidden)
            if status[1] in ("401", "403"):
                return refusal("s3.denied", place=place, reason=why)
            passing = status[1] in ("408", "429") or status[1] >= "500"
        else:
            passing, why = "HTTP error: " in text, text.rpartition("HTTP error: ")[2]
            why = concealed(" ".join(re.sub(r"https?://\S+", "***", why).split()), hidden)
        if passing:
            return dropped(place, why)
        return refusal("source.cannot_read", place=place, reason=why)
