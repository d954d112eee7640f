"""What a drafted definition will say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from eigenindex.database import sql
from eigenindex.importing.databases import Profile
from eigenindex.importing.drafting.sheet import Outline
from eigenindex.messages import Message, listed, msg
from eigenindex.messages.language import Language
from eigenindex.pca_ops.statistics.missing_codes import Suspect
from eigenindex.schemas.definition.settings import fold


def _in_brackets(values: Sequence[object]) -> str:
    texts = [str(value) if isinstance(value, int) else sql.text(value) for value in values]
    return f"({', '.join(texts)})"


@dataclass
class Query:
    """The parts of `source.query`, as SQL. `unpivoted` stands for the table, if it is set."""

    unpivoted: str | None = None
    replaced: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    renames: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)

    def leave_out(self, column: str, values: Sequence[object]) -> None:
        """Drop the rows with any of these values."""
        self.conditions.append(f"{sql.name(column)} NOT IN {_in_brackets(values)}")

    def leave_out_rows(self, columns: list[str], rows: Sequence[Sequence[object]]) -> None:
        """Drop the rows with any of these combinations of values."""
        names = ", ".join(map(sql.name, columns))
        self.conditions.append(f"({names}) NOT IN ({', '.join(map(_in_brackets, rows))})")

    def unpivot(self, table: str, columns: list[str], period: str, value: str, years: bool) -> None:
        """Turn these columns of periods into rows, and any later one that is named like them."""
        like = dict.fromkeys(re.sub(r"[0-9]", r"\\d", re.escape(name)) for name in columns)
        pattern, when = sql.text(f"^({'|'.join(like)})$"), sql.name(period)
        rows = (
            f"{table} UNPIVOT INCLUDE NULLS ({sql.name(value)} FOR {when} IN (COLUMNS({pattern})))"
        )
        year = rf"regexp_extract({when}, '\d{{4}}')::INTEGER AS {when}"
        self.unpivoted = f"(SELECT * REPLACE ({year}) FROM {rows})" if years else rows

    def transpose(self, table: str, columns: list[str], entity: str, value: str) -> None:
        """Turn these columns of entities into rows."""
        each = f"{sql.name(value)} FOR {sql.name(entity)} IN ({', '.join(map(sql.name, columns))})"
        self.unpivoted = f"{table} UNPIVOT INCLUDE NULLS ({each})"

    def lines(self, table: str) -> list[str]:
        """The query, or nothing if the table serves as it is."""
        if self == Query():
            return []
        table = self.unpivoted or table
        if self.replaced:
            table = f"(SELECT * REPLACE ({', '.join(self.replaced)}) FROM {table})"
        star = f"* RENAME ({', '.join(self.renames)})" if self.renames else "*"
        conditions = (f"{'AND' if n else 'WHERE'} {one}" for n, one in enumerate(self.conditions))
        return [f"SELECT {', '.join([*self.added, star])}", f"FROM {table}", *conditions]


@dataclass
class Draft:
    """A definition in the making.

    `frame` is the table as that reads it. `indicators` maps each one to its direction, `proposed`
    could join them, and `left_out` maps each other column to the reason. `details` has the further
    keys of a column that becomes an indicator, such as `label` and `per`. `column_codes` are
    the numbers that are gaps in one column only. The columns that the query adds are named in
    `language`.
    """

    profile: Profile
    frame: pl.DataFrame
    missing_codes: list[float]
    language: Language
    column_codes: dict[str, list[float]] = field(default_factory=dict)
    repeated_rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    repeated_cells: pl.DataFrame = field(default_factory=pl.DataFrame)
    query: Query = field(default_factory=Query)
    long: tuple[str, str] | None = None
    entity: list[str] = field(default_factory=list)
    period: str | None = None
    label: str | None = None
    indicators: dict[str, str] = field(default_factory=dict)
    details: dict[str, dict[str, str | float]] = field(default_factory=dict)
    undivided: set[str] = field(default_factory=set)  # rates, which --per leaves alone
    outline: Outline | None = None
    proposed: list[str] = field(default_factory=list)
    real: dict[str, list[Suspect]] = field(default_factory=dict)
    left_out: dict[str, Message] = field(default_factory=dict)
    max_excluded: float | None = None
    source_notes: list[Message] = field(default_factory=list)
    key_notes: list[Message] = field(default_factory=list)
    gap_notes: list[Message] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        """The columns that identify a row."""
        return [*self.entity, self.period] if self.period else self.entity

    @property
    def has_repeats(self) -> bool:
        """Whether several rows share a key, which can stop a run."""
        return bool(self.repeated_rows.height or self.repeated_cells.height)

    @property
    def denominators(self) -> set[str]:
        """The columns by which indicators are divided."""
        return {self.detail(name, "per") for name in self.details} - {""}

    def describe(self, key: str, values: dict[str, str]) -> None:
        """Give some columns a further key."""
        for name, value in values.items():
            self.details.setdefault(name, {})[key] = value

    def detail(self, name: str, key: str) -> str:
        """A column's label, unit or denominator, or nothing."""
        return str(self.details.get(name, {}).get(key, ""))

    def described(self, name: str) -> str:
        """A column's label and unit."""
        return f"{self.detail(name, 'label')} {self.detail(name, 'unit')}"

    def free_name(self, wanted: str) -> str:
        """A name for a column that the query adds."""
        name = str(self.language.word(wanted))
        while name in map(fold, [*self.profile.frame.columns, *self.frame.columns]):
            name += "_"
        return name

    def remarks(self) -> list[Message]:
        """All that the user should look at."""
        remarks = [*self.source_notes, *self.key_notes]
        if self.left_out:
            each = (msg("init.name_and_why", name=n, why=why) for n, why in self.left_out.items())
            remarks.append(msg("init.left_out", columns=listed(each, 20)))
        return remarks + self.gap_notes
