"""The faults that users are told about, each with its exit code."""

import errno
import re
import sys
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

from eigenindex.messages import Message, msg

_SECRET_NAME = r"passwd|pwd|secret|token|signature|\bsig|(?:api|access|account)[_-]?key"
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


def redacted(text: str) -> str:
    """Text with ``***`` for the credentials of any address in it."""
    for pattern in _CREDENTIALS:
        text = pattern.sub(r"\1***", text)
    return text


def _without_credentials(fact: Any) -> Any:
    """A problem or one of its facts, redacted. A message stays one if its facts can be redacted."""
    if isinstance(fact, list):
        return [_without_credentials(item) for item in fact]
    safe = redacted(str(fact))
    if safe == str(fact):
        return fact
    if isinstance(fact, Message):
        facts = {name: _without_credentials(inner) for name, inner in fact.facts.items()}
        rebuilt = Message(fact.code, facts)
        if rebuilt == safe:
            return rebuilt
    return safe


class EigenindexError(Exception):
    """A fault outside the definition and the data, such as a full disk."""

    exit_code = 1

    def __init__(self, *problems: str) -> None:
        self.problems = tuple(map(_without_credentials, problems))
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return self.worded(str)

    def worded(self, word: Callable[[str], str]) -> str:
        """All the problems, each as `word` gives it."""
        if len(self.problems) == 1:
            return word(self.problems[0])
        return "\n- ".join(map(word, [msg("error.problems", n=len(self.problems)), *self.problems]))


class InputError(EigenindexError):
    """The definition or the data is at fault. Each problem names its cause and the way out."""

    exit_code = 2


def refusal(code: str, /, **facts: object) -> InputError:
    """An `InputError` with one problem, which is given as to `msg`."""
    return InputError(Message(code, facts))


class HeldError(EigenindexError):
    """A gate held the run, so the published ranking stays as it was."""

    exit_code = 3

    def worded(self, word: Callable[[str], str]) -> str:
        """The reasons, between what happened and what to do."""
        reasons = "\n- ".join(map(word, [msg("error.held"), *self.problems]))
        return f"{reasons}\n{word(msg('error.accept'))}"


class LockedError(EigenindexError):
    """Another process kept a database locked for longer than the run may wait."""


def os_reason(error: OSError) -> str:
    """What the operating system says, as a message if it is a common fault."""
    return msg(f"os.{errno.errorcode.get(error.errno or 0)}", text=error.strerror or str(error))


def argument(text: object) -> str:
    """Text in the quotes that the user's shell takes. cmd and PowerShell share only double ones."""
    if sys.platform == "win32":
        return '"' + str(text).replace('"', '""') + '"'
    return "'" + str(text).replace("'", r"'\''") + "'"


def sized(count: float) -> str:
    """A number of bytes: ``15.0 GB``, ``20.0 MB``."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e10 else f"{count / 1e6:,.1f} MB"


def suggest(name: str, known: Iterable[str]) -> str:
    """`` Did you mean 'x'?`` when a known name is near, otherwise nothing."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    near = get_close_matches(name.lower(), by_lower, n=1)
    return msg("phrase.did_you_mean", name=by_lower[near[0]]) if near else ""
