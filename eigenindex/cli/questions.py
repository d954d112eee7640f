"""Asking at the terminal: about a table's shape, its totals and its indicators' directions."""

import sys
import unicodedata

import typer

from eigenindex.cli.terminal import say
from eigenindex.importing.doubts import Choice, DoubtError
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.totals.settling import SuspectedRow
from eigenindex.messages import Message, msg, quoted, written
from eigenindex.messages.language import Language
from eigenindex.model.batch import row_label
from eigenindex.schemas.definition.sections import UNSET

_OUT = "leave out"
_ANSWERS = {
    **dict.fromkeys(("h", "high", "higher", "正向"), "higher"),
    **dict.fromkeys(("l", "low", "lower", "逆向", "负向"), "lower"),
    **dict.fromkeys(("f", "free", "自由"), "free"),
    **dict.fromkeys(("x", "out", "leave", "不用", _OUT), _OUT),
    **dict.fromkeys(("", "u", UNSET), UNSET),
}
_RULINGS = {
    **dict.fromkeys(("d", "drop", "去掉"), "drop"),
    **dict.fromkeys(("k", "keep", "保留"), "keep"),
}
_ALL = ("all", "全部")


def at_terminal() -> bool:
    """Whether somebody is there to answer."""
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def ask_shape(doubt: DoubtError, language: Language) -> Choice:
    """The reading of the table that the user means."""
    say(doubt.question, "bold")
    numbers = {}
    for number, choice in enumerate(doubt.choices, 1):
        say(msg("ask.choice", number=number, aim=choice.aim, options=choice.typed))
        numbers[str(number)] = str(number)
    prompt = language.word(msg("ask.which"))
    answer, _ = _answer(prompt, numbers, msg("ask.a_number", last=len(numbers)))
    say()
    return doubt.choices[int(answer) - 1]


def ask_totals(suspects: list[SuspectedRow], language: Language) -> list[str]:
    """The names of the suspected rows that the user leaves out."""
    say(msg("ask.totals", names=quoted((suspect.name for suspect in suspects), 20)))
    prompt = language.word(msg("ask.drop_or_keep"))
    answers: list[str] = []
    for suspect in suspects:
        say(msg("totals.suspected", names=quoted([suspect.name]), reason=suspect.reason), "bold")
        answer, for_all = _answer(prompt, _RULINGS, msg("ask.d_or_k"))
        if for_all:
            answers += [answer] * (len(suspects) - len(answers))
            break
        answers.append(answer)
    say()
    return [row.name for row, answer in zip(suspects, answers, strict=True) if answer == "drop"]


def ask_directions(draft: Draft, proposed: list[str], language: Language) -> dict[str, str]:
    """The direction of each proposed column that the user keeps."""
    say(msg("ask.introduction"))
    prompt = language.word(msg("ask.prompt"))
    answers = {}
    for number, name in enumerate(proposed, 1):
        say()
        shown = " · ".join(filter(None, [name, draft.detail(name, "label")]))
        say(msg("ask.column", name=shown, number=number, total=len(proposed)), "bold")
        say(msg("ask.highest", rows=_ends(draft, name, highest=True)))
        say(msg("ask.lowest", rows=_ends(draft, name, highest=False)))
        answers[name], for_all = _answer(prompt, _ANSWERS, msg("ask.a_direction"))
        if for_all:
            answers |= dict.fromkeys(proposed[number:], answers[name])
            break
    say()
    return {name: answer for name, answer in answers.items() if answer != _OUT}


def _answer(prompt: str, meanings: dict[str, str], hint: Message) -> tuple[str, bool]:
    """What an answer means, and whether it is for all further questions too."""
    while True:
        typed = typer.prompt(prompt, "", show_default=False)
        words = unicodedata.normalize("NFKC", typed).lower().split()
        said = " ".join(word for word in words if word not in _ALL)
        if said in meanings and (said or not words):
            return meanings[said], any(word in _ALL for word in words)
        say(msg("ask.no_answer", typed=typed, hint=hint))


def _ends(draft: Draft, name: str, highest: bool) -> str:
    frame, column = draft.frame, draft.frame[name]
    if per := draft.detail(name, "per"):
        column = column / frame[per].replace(0, None)
    rows = column.arg_sort(descending=highest, nulls_last=True).head(min(3, column.count()))
    keys = [draft.label, *draft.keys[1:]] if draft.label else draft.keys
    return ", ".join(
        f"{row_label([frame[key][row] for key in keys])} ({written(column[row], ',.10g')})"
        for row in rows
    )
