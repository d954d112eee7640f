"""The definition of an index: its statistical settings, its source, and how it is operated.

A user writes one in YAML, `loading` reads it, and every stage of a run is given it. It is valid as
a whole and cannot be changed. docs/definition.md describes each key.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PrivateAttr, Tag, field_validator, model_validator

from eigenindex.errors import redacted, refusal
from eigenindex.messages import msg
from eigenindex.schemas.definition import conflicts, operation
from eigenindex.schemas.definition.fields import LONG_FORM, SHORT_FORM, FilePath, Name, by_shape
from eigenindex.schemas.definition.idle_keys import idle_keys
from eigenindex.schemas.definition.sections import Rollup
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.schemas.definition.source import SOURCE_KINDS, SourceSettings

# These keys change when or where a run happens, and never what it publishes.
_OPERATIONAL_KEYS = (
    "output", "schedule", "trigger", "gates", "retention", "lock_timeout", "dask", "report",
    "workbook", "stale_after",
)  # fmt: skip
# The sections that may have an address with a password in it.
_SECTIONS_WITH_ADDRESSES = ("source", "dask", "trigger")
_NOT_IN_WINDOWS_NAMES = set('<>:"|?*')

# `frozen` is a switch if it is one of these words, and otherwise the path of an exported model.
_SWITCHES = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0", "none")
_SwitchOrPath = Annotated[
    Annotated[bool, Tag(SHORT_FORM)] | Annotated[FilePath, Tag(LONG_FORM)],
    by_shape(lambda value: str(value).lower() in _SWITCHES),
]


class Definition(Settings):
    """An eigenindex definition."""

    name: Name = Field(max_length=60, description="The prefix of every output view.")
    title: Name | None = Field(None, description="What reports call the index.")
    source: SourceSettings
    label: Name | None = Field(None, description="A column shown beside the entity's key.")
    output: FilePath | None = Field(None, description="<name>_results.duckdb by default.")
    frozen: _SwitchOrPath = Field(
        False, description="Keep the stored model until --refit, or use an exported one."
    )
    by: Name | None = Field(None, description="A separate model and ranking for each value.")
    accumulate: bool = Field(False, description="Keep the periods that have left the source.")
    outcome: Name | None = Field(None, description="A later fact, to test the score against.")
    stale_after: operation.Duration | None = Field(
        None, description="Hold input that has not changed for this long, such as 35d."
    )
    keep_inputs: bool | None = Field(
        None, description="Store each row's values, for contributions and explanations."
    )
    peer_group: Name | None = Field(None, description="Also rank within this column's groups.")
    rollup: Rollup | None = None
    intervals: bool = Field(True, description="Give each rank a 90% bootstrap interval.")
    sensitivity: bool = Field(True, description="Compare with other methods.")

    # When and where runs happen, and what they keep and deliver.
    schedule: operation.Schedule | None = None
    trigger: operation.Trigger | None = None
    gates: operation.Gates = Field(default_factory=lambda: operation.Gates.model_validate({}))
    retention: operation.Retention | None = None
    report: operation.Report | None = None
    workbook: operation.Workbook | None = None
    dask: operation.Dask | None = None
    lock_timeout: float = Field(60.0, ge=0, description="Seconds to wait for a locked database.")

    # These come from the context of validation, which `fields` describes.
    _path: Path = PrivateAttr()
    _templates: dict[Path | str, str] = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        """Remember the definition's file, and how each path with a variable was written."""
        self._path = (context or {}).get("path", Path("index.yaml"))
        self._templates = (context or {}).get("templates", {})

    @model_validator(mode="before")
    @classmethod
    def _analyse_the_given_matrix(cls, values: Any) -> Any:
        """Make `matrix: covariance` the default for a source that holds covariances."""
        if not isinstance(values, dict):
            return values
        source = values.get("source")
        if isinstance(source, dict) and source.get("holds") == "covariance":
            return {"matrix": "covariance"} | values
        return values

    @field_validator("name")
    @classmethod
    def _fits_a_file_name(cls, name: str) -> str:
        if not name.isprintable() or "/" in name or "\\" in name:
            raise ValueError(msg("setting.name_slashes"))
        if os.name == "nt" and set(name) & _NOT_IN_WINDOWS_NAMES:
            raise ValueError(msg("setting.name_signs"))
        return name

    def _conflicts(self) -> Iterator[str]:
        yield from super()._conflicts()
        # A kept model may have been fitted with such keys, and their removal would need a refit.
        if not self.keeps_model:
            yield from idle_keys(self)
        yield from conflicts.model_keeping_conflicts(self)
        taken = [*self.key_names, *self.indicators, *self.rollup_columns]
        if self.by and fold(self.by) in map(fold, taken):
            yield msg("segments.column_taken", name=self.by)
        yield from conflicts.taken_column_conflicts(self)
        yield from conflicts.privacy_conflicts(self)
        yield from conflicts.dask_conflicts(self)
        yield from conflicts.matrix_conflicts(self)

    # The columns of the source that a run reads.

    @property
    def rollup_columns(self) -> tuple[str, ...]:
        """The columns that name the larger units of `rollup`, if there is one."""
        if self.rollup is None:
            return ()
        return self.rollup.by

    def weight_columns(self) -> set[str]:
        """Name the side columns that must be complete and not negative."""
        names = super().weight_columns()
        if self.rollup and self.rollup.weight:
            names.add(self.rollup.weight)
        return names

    def side_columns(self) -> list[str]:
        """Name the numeric columns that are read beside the indicators."""
        return list(dict.fromkeys(filter(None, [*super().side_columns(), self.outcome])))

    def label_columns(self) -> list[str]:
        """Name the columns that put rows into groups."""
        return list(filter(None, [self.peer_group, *self.rollup_columns, *super().label_columns()]))

    # Which model a run uses, and what it shows of it.

    @property
    def several_models(self) -> bool:
        """Whether the rows are divided among models, by period or by segment."""
        return super().several_models or bool(self.by)

    @property
    def stands_still(self) -> bool:
        """Whether new periods leave the one model as it is: it is frozen, or has base periods."""
        return bool(self.frozen) or not isinstance(self.fit, str)

    @property
    def keeps_model(self) -> bool:
        """Whether runs score with a stored or exported model, and fit none unless told to."""
        return bool(self.frozen) or (self.accumulate and self.stands_still)

    @property
    def shows_components(self) -> bool:
        """Whether each row's component scores are published.

        A row's values can be had from them, so `keep_inputs: false` withholds them unless the
        definition gives `components` itself.
        """
        return self.keep_inputs is not False or "components" in self.model_fields_set

    def pinned(self) -> bytes | None:
        """Read the file of the exported model that `frozen` names, if it names one.

        Raises:
            InputError: If that file is not there.
        """
        if not isinstance(self.frozen, Path):
            return None
        if not self.frozen.is_file():
            raise refusal("exported.no_file", path=self.frozen)
        return self.frozen.read_bytes()

    # Its files, and what is stored of it.

    @property
    def path(self) -> Path:
        """The definition's file."""
        return self._path

    @property
    def results(self) -> Path:
        """The database that holds the results."""
        return self.output or (self.path.parent / f"{self.name}_results.duckdb").resolve()

    def written(self) -> dict[str, Any]:
        """Give the keys that were written, as plain data with relative paths and no credentials."""
        context = {"folder": self.path.parent, "templates": self._templates}
        return masked(self.model_dump(mode="json", exclude_unset=True, context=context))

    def digest(self) -> str:
        """Hash all that decides the published tables, but for the rows.

        A run with the digest and the rows of the current one has nothing to do. Moving the files
        does not change it, and nor does a key that a later version adds with a default.
        """
        left_out: dict[str, Any] = dict.fromkeys(_OPERATIONAL_KEYS, True)
        left_out["source"] = {*SOURCE_KINDS, "attach"}
        keys = self.model_dump(mode="json", exclude=left_out, exclude_defaults=True)

        pinned_model = self.pinned()
        if pinned_model:
            # Its content counts, and not its path or its line endings.
            keys["frozen"] = hashlib.sha256(b"".join(pinned_model.split())).hexdigest()
        if self.keep_inputs is False and self.shows_components:
            keys["components"] = self.components  # even the default publishes more, once written
        # The same keys gave other figures before these defaults, so such a run is not current.
        if self.earlier_defaults() and not self.frozen:
            keys["defaults"] = sorted(self.earlier_defaults())
        return hashlib.sha256(json.dumps(keys, sort_keys=True).encode()).hexdigest()


def masked(keys: dict[str, Any]) -> dict[str, Any]:
    """Give a definition's plain data without the credentials in its addresses."""
    without_credentials = dict(keys)
    for name in _SECTIONS_WITH_ADDRESSES:
        section = keys.get(name)
        if section:
            texts = {key: value for key, value in section.items() if isinstance(value, str)}
            without_credentials[name] = section | {
                key: redacted(text) for key, text in texts.items()
            }
    return without_credentials
