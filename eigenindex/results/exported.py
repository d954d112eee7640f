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

KIND = "eigenindex model"
FORMAT_VERSION = 1

# An indented list that holds no other list or object.
_LIST_OF_VALUES = re.compile(r"\[\n\s*([^\[\]{}]*?)\n\s*\]")


@dataclass(frozen=True)
class Exported:
    """What the file holds.

    Attributes:
        settings: The statistical keys of the definition.
        by: The column of the segments, if there is one.
        fitted: The models of each segment, by its label. Without `by`, the only label is None.
    """

    settings: Settings
    by: str | None
    fitted: Mapping[str | None, FittedIndex]


def exported_text(exported: Exported) -> str:
    """The text of the file. The same model always gives the same text, so git shows real changes.

    Raises `InputError` if `keep_inputs: false` has taken out of the model what it needs to score.
    """
    segments = [_segment(label, fitted) for label, fitted in exported.fitted.items()]
    content: dict[str, Any] = {
        "format": KIND,
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
        "settings": exported.settings.model_dump(
            mode="json", exclude_unset=True, include=set(Settings.model_fields)
        ),
        "by": exported.by,
        "segments": to_plain(segments),
    }
    text = json.dumps(content | {"sha256": _checksum(content)}, ensure_ascii=False, indent=1)
    return _LIST_OF_VALUES.sub(_on_one_line, text) + "\n"


def read_exported(file: bytes, path: Path) -> Exported:
    """The model in a file's bytes. Raises `InputError`, naming `path`, unless it is one of ours."""
    content = _content(file, path)
    try:
        settings = validated(Settings, content["settings"])
        of_every_segment = {"recipe": json.dumps(settings.recipe()), "run_id": 1}
        fitted = {}
        for segment in content["segments"]:
            plain = of_every_segment | {"models": segment["models"]}
            fitted[segment["segment"]] = from_plain(FittedIndex, plain)
    except (InputError, KeyError):
        # The checksum is right, so a later version must have written keys that are unknown here.
        raise refusal("exported.later_keys", path=path, version=content["written_by"]) from None
    return Exported(settings, content["by"], fitted)


def is_exported(path: Path) -> bool:
    """Whether a file is a model just as we wrote it, and so may be written over."""
    try:
        return bool(_content(path.read_bytes(), path))
    except InputError:
        return False


def _segment(label: str | None, fitted: FittedIndex) -> dict[str, Any]:
    """One segment's models, without any finding that names a row. The shares are for reviewers."""
    models = {}
    shares = {}
    for key, model in fitted.models.items():
        model.require_whole()
        models[key] = replace(model, findings=without_rows(model.findings))
        shares[key] = dict(zip(model.names, model.solution.weight_shares, strict=True))
    return {"segment": label, "weight_shares": shares, "models": models}


def _on_one_line(list_of_values: re.Match[str]) -> str:
    return "[" + re.sub(r"\n\s*", " ", list_of_values[1]) + "]"


def _checksum(content: dict[str, Any]) -> str:
    """A hash of what the file says, however it is laid out."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _content(file: bytes, path: Path) -> dict[str, Any]:
    """The parsed file, once its kind, its version and its checksum have been checked."""
    try:
        content = json.loads(file)
    except ValueError:
        content = None
    if not (isinstance(content, dict) and content.get("format") == KIND):
        raise refusal("exported.no_model", path=path)
    version = content.get("format_version")
    if version != FORMAT_VERSION:
        raise refusal("exported.newer", path=path, version=version, own=FORMAT_VERSION)
    if content.pop("sha256", None) != _checksum(content):
        raise refusal("exported.edited", path=path)
    return content
