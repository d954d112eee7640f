"""The faults that users are told about, each with its exit code, and helpers for wording them.

Any part of the program may raise these. The command line prints their problems without a
traceback, and ends with their exit code. Any other exception is a fault of our own.
"""

import errno
import re
import sys
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

from eigenindex.messages import Message, msg

_SECRET_NAME = r"passwd|pwd|secret|token|signature|\bsig|(?:api|access|account)[_-]?key"
# In doubled quotes as SQL has them, in either kind of quotes, in braces as ODBC has them, or bare.
_SECRET_VALUE = r"""''.*?''|'[^']*'|".*?"|\{.*?\}|[^\s&;'"]+"""
# In each, group 1 stays and the rest is the secret.
_CREDENTIALS = [
    # scheme://user:password@host, also once a path has folded its slashes. One letter is a drive.
    re.compile(r"(\w\w:[/\\]{1,2})[^\s/\\:@]*:(?:[^\s']|'(?![\s,)]))*(?=@)"),
    # scheme://token@host
    re.compile(r"(\w://)[^\s/'\"]+(?=@)"),
    # user:password@host:port
    re.compile(r"((?<![\w:/\\.-]))[\w.-]+:(?![/\\])\S+(?=@[\w.-]+:\w)"),
    # password=… in an address or a connection string
    re.compile(rf"(password\s*:?=\s*|(?:{_SECRET_NAME})=)(?:{_SECRET_VALUE})", re.I),
]

# Smaller sizes are given in megabytes, so that two which a message compares seldom look equal.
_GIGABYTES_FROM = 1e10


class EigenindexError(Exception):
    """A fault that the user can mend. As it is, one outside the input, such as a full disk.

    Attributes:
        problems: One message for each thing that is wrong. Credentials in any address that they
            quote are taken out here, so that no caller has to remember to.
        exit_code: What the command ends with.
    """

    exit_code = 1

    def __init__(self, *problems: str) -> None:
        self.problems = tuple(map(_without_credentials, problems))
        super().__init__(*self.problems)

    def __str__(self) -> str:
        """All the problems, in English."""
        return self.worded(str)

    def worded(self, word: Callable[[str], str]) -> str:
        """All the problems as one text, each as `word` gives it. Several make a list."""
        if len(self.problems) == 1:
            return word(self.problems[0])
        heading = msg("error.problems", n=len(self.problems))
        return "\n- ".join(map(word, [heading, *self.problems]))


class InputError(EigenindexError):
    """The definition or the data is at fault. Each problem names its cause and the way out."""

    exit_code = 2


class HeldError(EigenindexError):
    """A gate held the run, so the published ranking stays as it was."""

    exit_code = 3

    def worded(self, word: Callable[[str], str]) -> str:
        """The reasons, between what happened and what to do."""
        reasons = "\n- ".join(map(word, [msg("error.held"), *self.problems]))
        way_out = word(msg("error.accept"))
        return f"{reasons}\n{way_out}"


class LockedError(EigenindexError):
    """Another process kept a database locked for longer than the run may wait."""


def refusal(code: str, /, **facts: object) -> InputError:
    """An `InputError` to raise, with one problem, which is given as to `msg`."""
    return InputError(Message(code, facts))


def redacted(text: str) -> str:
    """Text with ``***`` for the credentials of any address in it.

    >>> redacted("postgresql://ann:hunter2@db/sales")
    'postgresql://***@db/sales'
    """
    for pattern in _CREDENTIALS:
        text = pattern.sub(r"\1***", text)
    return text


def _without_credentials(fact: Any) -> Any:
    """A problem or one of its facts, redacted. A message stays one if its facts can be redacted."""
    if isinstance(fact, list):
        return [_without_credentials(item) for item in fact]
    safe_text = redacted(str(fact))
    if safe_text == str(fact):
        return fact
    if isinstance(fact, Message):
        facts = {name: _without_credentials(inner) for name, inner in fact.facts.items()}
        rebuilt = Message(fact.code, facts)
        # A secret that spans two facts shows only in the whole text.
        if rebuilt == safe_text:
            return rebuilt
    return safe_text


def os_reason(error: OSError) -> str:
    """What the operating system says of a fault. The common ones can be translated."""
    name = errno.errorcode.get(error.errno or 0)
    return msg(f"os.{name}", text=error.strerror or str(error))


def argument(text: object) -> str:
    """Text in the quotes that the user's shell takes, for advice that is to be pasted."""
    if sys.platform == "win32":
        # cmd and PowerShell have only double quotes in common.
        return '"' + str(text).replace('"', '""') + '"'
    return "'" + str(text).replace("'", r"'\''") + "'"


def sized(count: float) -> str:
    """A number of bytes, as people read it.

    >>> sized(1.3e9), sized(15e9)
    ('1,300.0 MB', '15.0 GB')
    """
    if count >= _GIGABYTES_FROM:
        return f"{count / 1e9:,.1f} GB"
    return f"{count / 1e6:,.1f} MB"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, if a known name is near a mistaken one. Else empty.

    >>> suggest("incme", ["Income", "Age"])
    " Did you mean 'Income'?"
    """
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    if not nearest:
        return ""
    return msg("phrase.did_you_mean", name=by_lower_case[nearest[0]])
