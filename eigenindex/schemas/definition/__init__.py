"""The index definition: the statistical settings, and how the index is operated."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Discriminator, Field, PrivateAttr, Tag, field_validator, model_validator

from eigenindex.errors import redacted, refusal
from eigenindex.messages import listed, msg
from eigenindex.pca_ops.composite.normalizations import NORMALIZATIONS
from eigenindex.schemas.definition import operation
from eigenindex.schemas.definition.fields import FilePath, Name
from eigenindex.schemas.definition.idle_keys import idle_keys
from eigenindex.schemas.definition.sections import KEEP_ROWS, Rollup
from eigenindex.schemas.definition.settings import Settings, fold
from eigenindex.schemas.definition.source import SOURCE_KINDS, SourceSettings

# These change when or where a run happens, never what it publishes.
_OPERATIONAL = {"output", "schedule", "trigger", "gates", "retention", "lock_timeout", "dask"}
_OPERATIONAL |= {"report", "workbook", "stale_after"}

_ROLLUP_COLUMNS = r"score|rank|rows|weight|coverage|k\d+|k_period|previous_period"
_WITHOUT_ROWS = {"direction", "importance", "weight", "label", "unit"}
_NEED_ROWS = (
    "period", "fit", "missing", "max_excluded", "fit_weight", "supplementary", "regress",
    "frozen", "keep_inputs", "grades", "clusters", "peer_group", "rollup", "missing_codes",
    "label", "by", "accumulate", "outcome", "on_invalid", "checks",
)  # fmt: skip


_SWITCHES = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0", "none")
_SwitchOrPath = Annotated[
    Annotated[bool, Tag("<word>")] | Annotated[FilePath, Tag("<mapping>")],
    Discriminator(lambda value: "<word>" if str(value).lower() in _SWITCHES else "<mapping>"),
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
    schedule: operation.Schedule | None = None
    trigger: operation.Trigger | None = None
    gates: operation.Gates = Field(default_factory=lambda: operation.Gates.model_validate({}))
    retention: operation.Retention | None = None
    report: operation.Report | None = None
    workbook: operation.Workbook | None = None
    dask: operation.Dask | None = None
    lock_timeout: float = Field(60.0, ge=0, description="Seconds to wait for a locked database.")

    _path: Path = PrivateAttr()
    _templates: dict[Path | str, str] = PrivateAttr()  # how each path with a variable was written

    def model_post_init(self, context: Any) -> None:
        """Remember the file that the definition came from."""
        self._path = (context or {}).get("path", Path("index.yaml"))
        self._templates = (context or {}).get("templates", {})

    @model_validator(mode="before")
    @classmethod
    def _analyse_the_given_matrix(cls, values: Any) -> Any:
        source = values.get("source") if isinstance(values, dict) else None
        holds_covariance = isinstance(source, dict) and source.get("holds") == "covariance"
        return {"matrix": "covariance"} | values if holds_covariance else values

    @field_validator("name")
    @classmethod
    def _fits_a_file_name(cls, name: str) -> str:
        if not name.isprintable() or "/" in name or "\\" in name:
            raise ValueError(msg("setting.name_slashes"))
        if os.name == "nt" and set(name) & set('<>:"|?*'):
            raise ValueError(msg("setting.name_signs"))
        return name

    def _conflicts(self) -> Iterator[str]:
        yield from super()._conflicts()
        # A kept model may have been fitted with such keys, and their removal would need a refit.
        if not self.keeps_model:
            yield from idle_keys(self)
        if self.frozen and self.fit == "per_period":
            yield msg("setting.frozen_per_period")
        if self.accumulate and not self.period:
            yield msg("ledger.needs_period")
        elif self.accumulate and not self.frozen and self.fit == "pooled":
            yield msg("ledger.needs_still_model")
        if self.accumulate and self.fills_in_time and self.keep_inputs is False:
            yield msg("ledger.fills_need_inputs", missing=self.missing)
        taken = [*self.keys, *self.indicators, *(self.rollup.by if self.rollup else ())]
        if self.by and fold(self.by) in map(fold, taken):
            yield msg("segments.column_taken", name=self.by)
        if self.outcome and self.outcome in [*self.keys, *self.indicators]:
            yield msg("setting.outcome_taken", name=self.outcome)
        for name in self.rollup.by if self.rollup else ():
            if name == self.period or re.fullmatch(_ROLLUP_COLUMNS, name.lower()):
                yield msg("setting.rollup_name_taken", name=name)
        keeps_rows = self.clusters and self.clusters.method == "sparse_subspace"
        if keeps_rows and self.keep_inputs is False:
            yield msg("setting.subspace_keeps_inputs")
        if self.keep_inputs is False and self.keeps_model and not isinstance(self.frozen, Path):
            yield from (msg("setting.model_keeps_inputs", key=k) for k in self._keys_keeping_rows())
        # Workers read the source in place, and these options need a copy of it.
        copied = ("query", "long", "holds", "delta", "postgres")
        copying = [f"`source.{k}`" for k in copied if getattr(self.source, k)]
        if self.fills_in_time:
            copying.append(f"`missing: {self.missing}`")
        if self.dask and copying:
            yield msg("dask.unspreadable_keys", keys=listed(copying))
        if self.source.holds:
            yield from self._matrix_conflicts()

    def _keys_keeping_rows(self) -> Iterator[str]:
        """The settings under which a model needs the fitted rows themselves to score new ones."""
        normalization = NORMALIZATIONS[self.normalization]
        if normalization and normalization.by_rank:
            yield f"`normalize: {self.normalization}`"
        if self.clusters and self.clusters.method in KEEP_ROWS and not self.shows_components:
            yield f"`clusters: {self.clusters.method}`"

    def _matrix_conflicts(self) -> Iterator[str]:
        fields = type(self).model_fields
        need_rows = [f"`{key}`" for key in _NEED_ROWS if getattr(self, key) != fields[key].default]
        need_rows += [
            msg("setting.of_indicator", key=key, name=name)
            for name, indicator in self.indicators.items()
            for key in sorted(indicator.model_fields_set - _WITHOUT_ROWS)
        ]
        asked = self.model_fields_set & {"intervals", "sensitivity"}
        need_rows += [f"`{key}`" for key in sorted(asked) if getattr(self, key)]
        if self.score_scale == "percent":
            need_rows.append("`score_scale: percent`")
        if self.normalization != "zscore":
            need_rows.append(f"`normalize: {self.normalization}`")
        if self.matrix == "polychoric":
            need_rows.append("`matrix: polychoric`")
        if need_rows:
            yield msg("matrix.has_no_rows", keys=listed(need_rows))
        if len(self.entity) > 1:
            yield msg("matrix.one_entity")
        if self.source.holds == "correlation" and self.matrix == "covariance":
            yield msg("matrix.no_covariances")
        if self.components in ("parallel", "bartlett") and not self.source.rows:
            yield msg("matrix.needs_rows", rule=self.components)

    def weight_columns(self) -> set[str]:
        """The side columns that must be complete and not negative."""
        own = {self.rollup.weight} if self.rollup and self.rollup.weight else set()
        return super().weight_columns() | own

    def side_columns(self) -> list[str]:
        """The numeric columns that are read beside the indicators."""
        return list(dict.fromkeys(filter(None, [*super().side_columns(), self.outcome])))

    @property
    def several_models(self) -> bool:
        """Whether the rows are divided among models."""
        return super().several_models or bool(self.by)

    @property
    def stands_still(self) -> bool:
        """Whether new periods leave the one model as it is."""
        return bool(self.frozen) or not isinstance(self.fit, str)

    @property
    def keeps_model(self) -> bool:
        """Whether runs score with a stored or exported model, and fit none unless told to."""
        return bool(self.frozen) or (self.accumulate and self.stands_still)

    @property
    def shows_components(self) -> bool:
        """Whether each row's component scores are published, from which its values can be had."""
        return self.keep_inputs is not False or "components" in self.model_fields_set

    def pinned(self) -> bytes | None:
        """The file of the exported model that `frozen` names, if it names one."""
        if not isinstance(self.frozen, Path):
            return None
        if not self.frozen.is_file():
            raise refusal("exported.no_file", path=self.frozen)
        return self.frozen.read_bytes()

    def label_columns(self) -> list[str]:
        """The columns that put rows into groups."""
        own = [self.peer_group, *(self.rollup.by if self.rollup else ())]
        return list(filter(None, [*own, *super().label_columns()]))

    @property
    def path(self) -> Path:
        """The definition file."""
        return self._path

    @property
    def results(self) -> Path:
        """The database that holds the results."""
        return self.output or (self.path.parent / f"{self.name}_results.duckdb").resolve()

    def written(self) -> dict[str, Any]:
        """The keys that the definition gives, as plain data: relative paths, no credentials."""
        context = {"folder": self.path.parent, "templates": self._templates}
        return masked(self.model_dump(mode="json", exclude_unset=True, context=context))

    def digest(self) -> str:
        """A hash of what decides the published tables. Moving the files does not change it."""
        left_out: dict[str, Any] = dict.fromkeys(_OPERATIONAL, True)
        left_out["source"] = {*SOURCE_KINDS, "attach"}
        plain = self.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
        if model := self.pinned():
            plain["frozen"] = hashlib.sha256(b"".join(model.split())).hexdigest()
        if self.keep_inputs is False and self.shows_components:
            plain["components"] = self.components  # even the default publishes more, once written
        # The same keys gave other figures before these defaults, so such a run is not current.
        if self.new_defaults() and not self.frozen:
            plain["defaults"] = sorted(self.new_defaults())
        return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def masked(keys: dict[str, Any]) -> dict[str, Any]:
    """A definition as plain data, changed in place to have no credentials."""
    for section in filter(None, map(keys.get, ("source", "dask", "trigger"))):
        section |= {key: redacted(one) for key, one in section.items() if isinstance(one, str)}
    return keys
