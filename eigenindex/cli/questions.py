"""Asking at the terminal which way each indicator points."""

import unicodedata

import typer

from eigenindex.cli.terminal import say
from eigenindex.importing.drafting.draft import Draft
from eigenindex.messages import msg, written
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
_ALL = ("all", "全部")


def ask_directions(draft: Draft, proposed: list[str], language: Language) -> dict[str, str]:
    """The direction of each proposed column that the user keeps."""
    say(msg("ask.introduction"))
    answers = {}
    for number, name in enumerate(proposed, 1):
        say()
        shown = " · ".join(filter(None, [name, draft.detail(name, "label")]))
        say(msg("ask.column", name=shown, number=number, total=len(proposed)), "bold")
        say(msg("ask.highest", rows=_ends(draft, name, highest=True)))
        say(msg("ask.lowest", rows=_ends(draft, name, highest=False)))
        answers[name], for_all = _answer(language)
        if for_all:
            answers |= dict.fromkeys(proposed[number:], answers[name])
            break
    say()
    return {name: answer for name, answer in answers.items() if answer != _OUT}


def _answer(language: Language) -> tuple[str, bool]:
    while True:
        typed = typer.prompt(language.word(msg("ask.prompt")), "", show_default=False)
        words = unicodedata.normalize("NFKC", typed).lower().split()
        said = " ".join(word for word in words if word not in _ALL)
        if said in _ANSWERS and (said or not words):
            return _ANSWERS[said], any(word in _ALL for word in words)
        say(msg("ask.no_answer", typed=typed))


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
