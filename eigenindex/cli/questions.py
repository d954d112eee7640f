"""The questions that `init` asks at a terminal: on a table's shape, totals, columns and directions.

Each question has options that answer it in advance. Without a terminal nothing here runs, and
`init` stops and names those options instead.
"""

import sys
import unicodedata
from dataclasses import dataclass

import polars as pl
import typer

from eigenindex.cli.terminal import say
from eigenindex.importing.doubts import Choice, DoubtError
from eigenindex.importing.drafting.columns.settling import ColumnDoubts, doubt_about
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.totals.settling import MOST_NAMED, SuspectedRow, doubt_about_rows
from eigenindex.messages import Message, msg, quoted, written
from eigenindex.messages.language import Language
from eigenindex.model.batch import row_label
from eigenindex.schemas.definition.sections import UNSET

# These say what each answer that may be typed means.
_LEAVE_OUT = "leave out"
_DIRECTIONS = {
    **dict.fromkeys(("h", "high", "higher", "正向"), "higher"),
    **dict.fromkeys(("l", "low", "lower", "逆向", "负向"), "lower"),
    **dict.fromkeys(("f", "free", "自由"), "free"),
    **dict.fromkeys(("x", "out", "leave", "不用", _LEAVE_OUT), _LEAVE_OUT),
    **dict.fromkeys(("", "u", UNSET), UNSET),
}
_RULINGS = {
    **dict.fromkeys(("d", "drop", "去掉"), "drop"),
    **dict.fromkeys(("k", "keep", "保留"), "keep"),
}
_WORDS_FOR_ALL = ("all", "全部")
# This many rows at each end of a column remind the user what it measures.
_ROWS_SHOWN = 3


@dataclass(frozen=True)
class _Answer:
    """The `meaning` of what was typed, and whether it `is_for_all` later questions too."""

    meaning: str
    is_for_all: bool


def at_terminal() -> bool:
    """Whether somebody is there to answer."""
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def ask_shape(doubt: DoubtError, language: Language) -> Choice:
    """List the ways in which a table can be read, and give the one that the user means."""
    say(doubt.question, "bold")
    numbers = {}  # the answers that `_ask` accepts, each of which means itself
    for number, choice in enumerate(doubt.choices, 1):
        say(msg("ask.choice", number=number, aim=choice.aim, options=choice.typed))
        numbers[str(number)] = str(number)
    prompt = language.word(msg("ask.which"))
    answer = _ask(prompt, numbers, hint=msg("ask.a_number", last=len(numbers)))
    say()
    return doubt.choices[int(answer.meaning) - 1]


def ask_totals(suspects: list[SuspectedRow], language: Language) -> list[str]:
    """Ask about each row that may be a total, and give the names of those to leave out."""
    names = [suspect.name for suspect in suspects]
    say(msg("ask.totals", names=quoted(names, MOST_NAMED)))
    doubts = {row.name: doubt_about_rows([row.name], row.reason) for row in suspects}
    return _ask_drop_or_keep(doubts, language.word(msg("ask.drop_or_keep")))


def ask_columns(doubtful: ColumnDoubts, language: Language) -> list[str]:
    """Ask about each column that may be no indicator, and give the names of those to leave out."""
    say(msg("ask.columns", names=quoted(doubtful.reasons, MOST_NAMED)))
    doubts = {name: doubt_about([name], reason) for name, reason in doubtful.reasons.items()}
    return _ask_drop_or_keep(doubts, language.word(msg("ask.drop_or_keep_column")))


def _ask_drop_or_keep(doubts: dict[str, Message], prompt: str) -> list[str]:
    """State the doubt about each name in turn, and give the names that the user drops."""
    names = list(doubts)
    rulings: dict[str, str] = {}
    for position, name in enumerate(names):
        say(doubts[name], "bold")
        answer = _ask(prompt, _RULINGS, hint=msg("ask.d_or_k"))
        if answer.is_for_all:
            rulings |= dict.fromkeys(names[position:], answer.meaning)
            break
        rulings[name] = answer.meaning
    say()
    return [name for name, ruling in rulings.items() if ruling == "drop"]


def ask_directions(draft: Draft, names: list[str]) -> dict[str, str]:
    """Show who is at each end of these columns, and give the direction of each that is kept."""
    say(msg("ask.introduction"))
    prompt = draft.language.word(msg("ask.prompt"))
    directions: dict[str, str] = {}
    for position, name in enumerate(names):
        heading = " · ".join(filter(None, [name, draft.detail(name, "label")]))
        say()
        say(msg("ask.column", name=heading, number=position + 1, total=len(names)), "bold")
        say(msg("ask.highest", rows=_extreme_rows(draft, name, highest=True)))
        say(msg("ask.lowest", rows=_extreme_rows(draft, name, highest=False)))
        answer = _ask(prompt, _DIRECTIONS, hint=msg("ask.a_direction"))
        if answer.is_for_all:
            directions |= dict.fromkeys(names[position:], answer.meaning)
            break
        directions[name] = answer.meaning
    say()
    return {name: direction for name, direction in directions.items() if direction != _LEAVE_OUT}


def _ask(prompt: str, meanings: dict[str, str], hint: Message) -> _Answer:
    """Prompt until the answer is one of `meanings`. Full-width letters count as plain ones."""
    while True:
        typed = typer.prompt(prompt, "", show_default=False)
        words = unicodedata.normalize("NFKC", typed).lower().split()
        is_for_all = any(word in _WORDS_FOR_ALL for word in words)
        said = " ".join(word for word in words if word not in _WORDS_FOR_ALL)
        # Enter alone may be an answer, but `all` alone is none.
        if said in meanings and (said or not is_for_all):
            return _Answer(meanings[said], is_for_all)
        say(msg("ask.no_answer", typed=typed, hint=hint))


def _extreme_rows(draft: Draft, name: str, *, highest: bool) -> str:
    """The rows at one end of a column, like `Georgia (17.4), Mississippi (16.1)`."""
    values = _as_ranked(draft, name)
    order = values.arg_sort(descending=highest, nulls_last=True)
    keys = [draft.label or draft.keys[0], *draft.keys[1:]]
    shown = []
    for row in order.head(min(_ROWS_SHOWN, values.count())):
        label = row_label([draft.frame[key][row] for key in keys])
        shown.append(f"{label} ({written(values[row], ',.10g')})")
    return ", ".join(shown)


def _as_ranked(draft: Draft, name: str) -> pl.Series:
    """A column, divided by its denominator if it has one."""
    denominator = draft.detail(name, "per")
    if not denominator:
        return draft.frame[name]
    return draft.frame[name] / draft.frame[denominator].replace(0, None)
