"""Asking at the terminal which way each indicator points."""

import unicodedata

import typer

from eigenindex.cli.terminal import say
from eigenindex.importing.drafting.draft import Draft
from eigenindex.model.batch import row_label
from eigenindex.schemas.definition.sections import UNSET

_OUT = "leave out"
_ANSWERS = {
    **dict.fromkeys(("h", "high", "higher", "正向"), "higher"),
    **dict.fromkeys(("l", "low", "lower", "逆向", "负向"), "lower"),
    **dict.fromkeys(("f", "free"), "free"),
    **dict.fromkeys(("x", "out", "leave", _OUT), _OUT),
    **dict.fromkeys(("", "u", UNSET), UNSET),
}
_INTRODUCTION = """\
The data cannot tell which way is better, so say it for each column:
  h  higher: more raises the score      f  free: the data decide
  l  lower: more lowers the score       x  leave it out
Write `all` first, as in `all h`, to answer for this column and every later one.
Enter alone leaves it unset, to be filled in before a run."""


def ask_directions(draft: Draft) -> dict[str, str]:
    """The direction of each proposed column that the user keeps."""
    say(_INTRODUCTION)
    proposed, answers = draft.proposed, {}
    for number, name in enumerate(proposed, 1):
        say()
        say(f"{name} ({number} of {len(proposed)})", "bold")
        say(f"  highest: {_ends(draft, name, highest=True)}")
        say(f"  lowest:  {_ends(draft, name, highest=False)}")
        answers[name], for_all = _answer()
        if for_all:
            answers |= dict.fromkeys(proposed[number:], answers[name])
            break
    say()
    return {name: answer for name, answer in answers.items() if answer != _OUT}


def _answer() -> tuple[str, bool]:
    while True:
        typed = typer.prompt(
            "  higher, lower, free or leave out? [h/l/f/x]", "", show_default=False
        )
        words = unicodedata.normalize("NFKC", typed).lower().split()
        answer = _ANSWERS.get(" ".join(word for word in words if word != "all"))
        if answer and words != ["all"]:
            return answer, "all" in words
        say(f"  '{typed}' is no answer. Type h, l, f or x, or `all h` and the like.")


def _ends(draft: Draft, name: str, highest: bool) -> str:
    frame, column = draft.frame, draft.frame[name]
    rows = column.arg_sort(descending=highest, nulls_last=True).head(min(3, column.count()))
    return ", ".join(
        f"{row_label([frame[key][row] for key in draft.keys])} ({column[row]:,.10g})"
        for row in rows
    )
