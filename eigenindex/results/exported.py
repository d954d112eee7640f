"""A fitted model as a file of its own: JSON to review, to keep in git, and to pin elsewhere."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eigenindex.errors import InputError, refusal
from eigenindex.model.index import FittedIndex
from eigenindex.results.model_json import from_plain, to_plain
from eigenindex.results.privacy import without_rows
from eigenindex.schemas.definition.loading import validated
from eigenindex.schemas.definition.settings import Settings
from eigenindex.version import VERSION

KIND, FORMAT_VERSION = "eigenindex model", 1
_LIST_OF_VALUES = re.compile(r"\[\n\s*([^\[\]{}]*?)\n\s*\]")


@dataclass(frozen=True)
class Exported:
    """The settings, and the model of each segment. Without `by`, the only segment is None."""

    settings: Settings
    by: str | None
    fitted: Mapping[str | None, FittedIndex]


def _checksum(content: dict[str, Any]) -> str:
    """Of what the file says, however it is laid out."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def exported_text(model: Exported) -> str:
    """The file. The same model always gives the same text."""
    keys = model.settings.model_dump(
        mode="json", exclude_unset=True, include=set(Settings.model_fields)
    )
    segments = []
    for label, fitted in model.fitted.items():
        for fitted_model in fitted.models.values():
            fitted_model.require_whole()
        models = {
            key: replace(one, findings=without_rows(one.findings))
            for key, one in fitted.models.items()
        }
        shares = {
            key: dict(zip(one.names, one.solution.weight_shares, strict=True))
            for key, one in models.items()
        }
        segments.append({"segment": label, "weight_shares": shares, "models": models})
    content: dict[str, Any] = {
        "format": KIND,
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
    }
    content |= {"settings": keys, "by": model.by, "segments": to_plain(segments)}
    text = json.dumps(content | {"sha256": _checksum(content)}, ensure_ascii=False, indent=1)
    return (
        _LIST_OF_VALUES.sub(lambda found: "[" + re.sub(r"\n\s*", " ", found[1]) + "]", text) + "\n"
    )


def _content(file: bytes, path: Path) -> dict[str, Any]:
    try:
        content = json.loads(file)
    except ValueError:
        content = None
    if not (isinstance(content, dict) and content.get("format") == KIND):
        raise refusal("exported.no_model", path=path)
    if (version := content.get("format_version")) != FORMAT_VERSION:
        raise refusal("exported.newer", path=path, version=version, own=FORMAT_VERSION)
    if content.pop("sha256", None) != _checksum(content):
        raise refusal("exported.edited", path=path)
    return content


def is_exported(path: Path) -> bool:
    """Whether a file is a model as we wrote it."""
    try:
        return bool(_content(path.read_bytes(), path))
    except InputError:
        return False


def read_exported(file: bytes, path: Path) -> Exported:
    """The model in a file."""
    content = _content(file, path)
    try:
        settings = validated(Settings, content["settings"])
        recipe = json.dumps(settings.recipe())
        each = (
            (one["segment"], {"models": one["models"], "recipe": recipe, "run_id": 1})
            for one in content["segments"]
        )
        return Exported(
            settings, content["by"], {label: from_plain(FittedIndex, own) for label, own in each}
        )
    except (InputError, KeyError):  # whole, and yet with keys that are unknown here
        raise refusal("exported.later_keys", path=path, version=content["written_by"]) from None
