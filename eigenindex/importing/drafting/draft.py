"""A definition in the making, which every step of drafting reads and adds to."""

from dataclasses import dataclass, field

import polars as pl

from eigenindex.importing.databases import Profile
from eigenindex.importing.drafting.query import Query
from eigenindex.importing.drafting.sheet.outline import IndexOutline
from eigenindex.messages import Message, listed, msg
from eigenindex.messages.language import Language
from eigenindex.pca_ops.statistics.missing_codes import Suspect
from eigenindex.schemas.definition.sections import UNSET
from eigenindex.schemas.definition.settings import fold

# A remark lists this many columns, and counts the rest. The definition has them all.
_MOST_LISTED = 20


@dataclass(frozen=True)
class LongColumns:
    """The two columns of `source.long`: that of the indicators' names, and that of their values."""

    indicator: str
    value: str


@dataclass(kw_only=True)
class Draft:
    """What a drafted definition will say, and the table as that definition will read it.

    A step that changes `frame` must record the same change in `query`, and say why in a note.

    Attributes:
        profile: The table as it is stored.
        frame: The table after `query` and `long`, with a row for each entity and period.
        language: The language in which the query's new columns are named.
        missing_codes: The numbers that are gaps in every column.
        column_codes: The further numbers that are gaps, by column.
        real_codes: The numbers that look like such codes but are real values, by column.
        query: What is done to the stored table.
        long: Set if each stored row holds one indicator.
        entity: The columns that identify an entity.
        period: The column of periods, if there is one.
        label: The column that names the entities, if their key is a code.
        repeated_cells: The keys and the series of a long table's rows that repeat an earlier row's.
        outline: The index that an indicator sheet describes, if one was given.
        indicators: The direction of each column that is an indicator so far.
        proposed: The columns that could join them.
        yes_or_no: The columns of 0 and 1 that were let pass without a question.
        left_out: The reason for each other column.
        details: The further keys that a column has as an indicator, such as `label` and `per`.
        undivided: The rates, which `--per` leaves alone.
        max_excluded: That setting, if the default is too low.
        source_notes: Remarks on the query.
        key_notes: Remarks on the keys and the choice of indicators.
        gap_notes: Remarks on missing values.
    """

    profile: Profile
    frame: pl.DataFrame
    language: Language
    missing_codes: list[float]
    column_codes: dict[str, list[float]] = field(default_factory=dict)
    real_codes: dict[str, list[Suspect]] = field(default_factory=dict)
    query: Query = field(default_factory=Query)
    long: LongColumns | None = None
    entity: list[str] = field(default_factory=list)
    period: str | None = None
    label: str | None = None
    repeated_cells: pl.DataFrame = field(default_factory=pl.DataFrame)
    outline: IndexOutline | None = None
    indicators: dict[str, str] = field(default_factory=dict)
    proposed: list[str] = field(default_factory=list)
    yes_or_no: list[str] = field(default_factory=list)
    left_out: dict[str, Message] = field(default_factory=dict)
    details: dict[str, dict[str, str | float]] = field(default_factory=dict)
    undivided: set[str] = field(default_factory=set)
    max_excluded: float | None = None
    source_notes: list[Message] = field(default_factory=list)
    key_notes: list[Message] = field(default_factory=list)
    gap_notes: list[Message] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """The columns that identify a row."""
        if self.period:
            return [*self.entity, self.period]
        return self.entity

    @property
    def unset_indicators(self) -> list[str]:
        """The indicators that have no direction yet."""
        return [name for name, direction in self.indicators.items() if direction == UNSET]

    @property
    def denominators(self) -> set[str]:
        """The columns by which indicators are divided."""
        return {self.detail(name, "per") for name in self.details} - {""}

    def set_details(self, key: str, values: dict[str, str]) -> None:
        """Give each column in `values` a further key, such as its `unit`."""
        for name, value in values.items():
            self.details.setdefault(name, {})[key] = value

    def detail(self, name: str, key: str) -> str:
        """A column's `label`, `unit` or `per`, or an empty text."""
        return str(self.details.get(name, {}).get(key, ""))

    def description(self, name: str) -> str:
        """A column's label and unit together."""
        return f"{self.detail(name, 'label')} {self.detail(name, 'unit')}"

    def codes_of(self, name: str) -> list[float]:
        """All the numbers that are gaps in a column."""
        return [*self.missing_codes, *self.column_codes.get(name, [])]

    def free_name(self, preferred: str) -> str:
        """A name for a new column: `preferred`, in the draft's language, and unlike any other."""
        taken = set(map(fold, [*self.profile.frame.columns, *self.frame.columns]))
        name = str(self.language.word(preferred))
        while name in taken:
            name += "_"
        return name

    def remarks(self) -> list[Message]:
        """All that the user should look at, in the order of the definition."""
        remarks = [*self.source_notes, *self.key_notes]
        if self.left_out:
            columns = listed(self.left_out_with_reasons(), _MOST_LISTED)
            remarks.append(msg("init.left_out", columns=columns))
        return remarks + self.gap_notes

    def left_out_with_reasons(self) -> list[Message]:
        """A phrase like `'id' (a code)` for each column that is left out."""
        return [msg("init.name_and_why", name=name, why=why) for name, why in self.left_out.items()]
