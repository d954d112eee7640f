"""Finding out where a source is, and naming that place without giving away a secret.

An address may come from the environment, as ``${NAME}``, or from a Prefect Secret block. Its value
may then hold a password. So messages show the name in its place, its *stand-in*, and a stored run
keeps only a hash of it.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from eigenindex.errors import redacted, refusal
from eigenindex.messages import Message
from eigenindex.schemas.definition import Definition
from eigenindex.schemas.definition.source import Block
from eigenindex.schemas.definition.variables import URL, expanded, variables

_HASH_PREFIX = "sha256:"
# Enough of a hash for a reader to see that two addresses differ.
_TAG_DIGITS = 6
# A text of up to this length is likely to be part of other words, and is hidden only as a word.
_SHORT_TEXT = 3


class StoredAddress(NamedTuple):
    """An address as a run stores it.

    Attributes:
        forms: The ways to write it by which a later run can recognize it.
        name: How a message names it.
    """

    forms: list[str]
    name: str


@dataclass(frozen=True)
class Address:
    """A path or a URL.

    Attributes:
        value: The real address. It must not reach a message or a stored run.
        shown: The address as the definition writes it, without any password.
        stand_ins: What to write in place of each text that came from a variable or a block.
    """

    value: str = field(repr=False)
    shown: str
    stand_ins: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def is_url(self) -> bool:
        """Whether it has a scheme, such as ``s3://``."""
        return bool(URL.match(self.value))

    def path(self, key: str) -> Path:
        """Give the file or folder that `source.<key>` names, and refuse a URL."""
        if self.is_url:
            raise refusal("address.unsupported", key=key, address=self.shown)
        return Path(self.value)

    def stored(self, forms: list[str]) -> StoredAddress:
        """Prepare some forms of the address, none of which holds a credential, for storing.

        If the address came from a variable or a block, the forms are hashed. The variable may have
        another value in the next run, so a tag from the hash is added to the name to tell the two
        apart.
        """
        if not self.stand_ins:
            return StoredAddress(forms, forms[0])
        hashed_forms = list(map(hashed_address, forms))
        return StoredAddress(hashed_forms, f"{self.shown} {address_tag(hashed_forms[0])}")

    def stored_path(self, results: Path) -> StoredAddress:
        """Prepare a file's path for storing, both absolute and relative to the results database.

        The absolute path still matches if the results are moved, and the relative one if both are
        moved together. The relative one is empty if the file is the results database itself.
        """
        file = Path(self.value)
        forms = [self.value]
        if file == results:
            forms.append("")
        elif file.anchor == results.anchor:  # No relative path leads to another drive.
            forms.append(Path(os.path.relpath(file, results)).as_posix())
        return self.stored(list(map(redacted, forms)))


def located(definition: Definition, location: Path | str | Block | None = None) -> Address:
    """Look up what a location of the source stands for now, by default its main one.

    A relative path starts at the definition's folder.

    Raises:
        InputError: If a variable is unset, or a block has not been read.
    """
    location = location or definition.source.location
    if isinstance(location, Path):
        return Address(str(location), str(location))
    if isinstance(location, Block):
        return _resolved(_from_block(location), definition.path.parent)
    return _resolved(_from_text(location), definition.path.parent)


def _resolved(address: Address, folder: Path) -> Address:
    """Make a path absolute. If it has a secret part, the whole of it gets a stand-in too."""
    value = address.value
    if not address.is_url:
        value = str((folder / Path(value).expanduser()).resolve())
    stand_ins = dict(address.stand_ins)
    if stand_ins:
        stand_ins[value] = address.shown
    return Address(value, address.shown, stand_ins)


def _from_block(block: Block) -> Address:
    if block.secret is None:
        raise refusal("address.block_needs_server", name=block.block)
    shown = f"{{block: {block.block}}}"
    return Address(block.secret, shown, {block.secret: shown})


def _from_text(written: str) -> Address:
    try:
        value = expanded(written)
    except ValueError as error:
        raise refusal("address.unusable", address=written, why=error.args[0]) from None
    stand_ins = {text: name for name, text in variables(written).items()}
    return Address(value, redacted(written), stand_ins)


def hashed_address(address: str) -> str:
    """Hash an address, so that it can be recognized but not read. A hashed one stays as it is."""
    if address.startswith(_HASH_PREFIX):
        return address
    return _HASH_PREFIX + hashlib.sha256(address.encode()).hexdigest()


def address_tag(hashed: str) -> str:
    """Shorten a hashed address to a tag like ``#3fa9c1``."""
    return f"#{hashed.removeprefix(_HASH_PREFIX)[:_TAG_DIGITS]}"


def concealed(fact: Any, stand_ins: Mapping[str, str]) -> Any:
    """Put stand-ins in place of secret texts, throughout a message, a list, a text or a path.

    >>> concealed("Cannot reach db7.internal", {"db7.internal": "${HOST}"})
    'Cannot reach ${HOST}'
    """
    if isinstance(fact, Message):
        facts = {name: concealed(inner, stand_ins) for name, inner in fact.facts.items()}
        return Message(fact.code, facts)
    if isinstance(fact, list):
        return [concealed(item, stand_ins) for item in fact]
    # The longest comes first, since one secret may be a part of another.
    secrets = sorted(filter(None, stand_ins), key=len, reverse=True)
    if not (secrets and isinstance(fact, str | Path)):
        return fact
    any_secret = "|".join(map(_pattern_for, secrets))
    return re.sub(any_secret, lambda match: stand_ins[match[0]], str(fact))


def _pattern_for(secret: str) -> str:
    if len(secret) > _SHORT_TEXT:
        return re.escape(secret)
    return rf"(?<!\w){re.escape(secret)}(?!\w)"
