"""Where a source is, and how that is said without what a variable or a block stands for."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eigenindex.errors import redacted, refusal
from eigenindex.messages import Message
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.source import Block
from eigenindex.schemas.definition.variables import URL, expanded, variables

_SEAL = "sha256:"


@dataclass(frozen=True)
class Address:
    """A path or a URL. Only `shown` may reach a message or a stored run."""

    value: str = field(repr=False)
    shown: str
    # What to write in place of each text that came from a variable or a block.
    stand_ins: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def is_url(self) -> bool:
        """Whether it has a scheme, such as ``s3://``."""
        return bool(URL.match(self.value))

    def path(self, key: str) -> Path:
        """The file or folder that `source.<key>` names."""
        if self.is_url:
            raise refusal("address.unsupported", key=key, address=self.shown)
        return Path(self.value)

    def stored(self, ways: list[str]) -> tuple[list[str], str]:
        """Some ways to say it, which hold no credential, as a run stores them; and its name there.

        A variable may point elsewhere in the next run, so its name gets a mark of where it did.
        """
        if not self.stand_ins:
            return ways, ways[0]
        ways = list(map(sealed, ways))
        return ways, f"{self.shown} {mark(ways[0])}"

    def stored_path(self, results: Path) -> tuple[list[str], str]:
        """`stored` for a file, in each way that survives some move of it or of the results."""
        file, ways = Path(self.value), [self.value]
        if file.anchor == results.anchor:
            ways.append("" if file == results else Path(os.path.relpath(file, results)).as_posix())
        return self.stored(list(map(redacted, ways)))


def located(definition: Definition, location: Path | str | Block | None = None) -> Address:
    """What a location of the source stands for now, by default its main one."""
    location = location or definition.source.location
    if isinstance(location, Path):
        return Address(str(location), str(location))
    if isinstance(location, Block):
        if location.secret is None:
            raise refusal("address.block_needs_server", name=location.block)
        value, shown = location.secret, f"{{block: {location.block}}}"
        stand_ins = {value: shown}
    else:
        try:
            value, shown = expanded(location), redacted(location)
        except ValueError as error:
            raise refusal("address.unusable", address=location, why=error.args[0]) from None
        stand_ins = {text: name for name, text in variables(location).items()}
    if not URL.match(value):
        value = str((definition.path.parent / Path(value).expanduser()).resolve())
    return Address(value, shown, stand_ins and {**stand_ins, value: shown})


def sealed(way: str) -> str:
    """An address as a hash, by which it can be recognized but not read."""
    return way if way.startswith(_SEAL) else _SEAL + hashlib.sha256(way.encode()).hexdigest()


def mark(sealed_way: str) -> str:
    """Enough of a sealed address for a reader to see that it is not another."""
    return f"#{sealed_way.removeprefix(_SEAL)[:6]}"


def concealed(fact: Any, stand_ins: Mapping[str, str]) -> Any:
    """A message, or a fact of one, with a stand-in for each of some texts."""
    if isinstance(fact, Message):
        facts = {name: concealed(one, stand_ins) for name, one in fact.facts.items()}
        return Message(fact.code, facts)
    if isinstance(fact, list):
        return [concealed(one, stand_ins) for one in fact]
    texts = sorted(filter(None, stand_ins), key=len, reverse=True)
    if not (texts and isinstance(fact, str | Path)):
        return fact
    # A short one only as a word, so that the value `a` leaves other words whole.
    each = (re.escape(one) if len(one) > 3 else rf"(?<!\w){re.escape(one)}(?!\w)" for one in texts)
    return re.sub("|".join(each), lambda found: stand_ins[found[0]], str(fact))
