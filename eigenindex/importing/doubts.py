"""Questions about a table's shape, each with the options that would answer it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from eigenindex.errors import InputError, argument
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages import Message, joined, msg, quoted

# The question lists a column's levels. The advice spells out the option for this many.
_MOST_LEVELS = 6
# How many further questions are followed to see whether a choice leads anywhere.
_FURTHER_QUESTIONS = 2


@dataclass(frozen=True)
class Choice:
    """One answer: an `option` with its `values`, and the `aim` that it serves."""

    option: Literal["entity", "series", "value", "where"]
    values: tuple[str, ...]
    aim: Message

    @property
    def typed(self) -> str:
        """The choice as it is typed in a shell."""
        return " ".join(f"--{self.option} {argument(value)}" for value in self.values)

    def added_to(self, options: ReadingOptions) -> ReadingOptions:
        """The options of the same command with this choice pasted in."""
        if self.option == "value":
            return replace(options, value=self.values[0])
        return replace(options, **{self.option: getattr(options, self.option) + self.values})


def to_rank(*names: str) -> Choice:
    """These columns name what is ranked."""
    return Choice("entity", names, msg("aim.entity", names=quoted(names)))


def as_series(*names: str) -> Choice:
    """These columns name the indicators."""
    return Choice("series", names, msg("aim.series", names=quoted(names)))


def as_values(names: Sequence[str]) -> list[Choice]:
    """One of these columns holds the values."""
    return [Choice("value", (name,), msg("aim.value", name=name)) for name in names[:_MOST_LEVELS]]


def at_levels(name: str, levels: Sequence[str]) -> list[Choice]:
    """Only the rows at one of these levels of a column are taken."""
    return [
        Choice("where", (f"{name}={level}",), msg("aim.where", level=level))
        for level in levels[:_MOST_LEVELS]
    ]


class DoubtError(InputError):
    """The table can be read in several ways, and nothing in it says which is meant."""

    def __init__(self, question: Message, choices: Iterable[Choice]) -> None:
        self.question = question
        self.choices = list(choices)
        advice = (msg("aim.advice", aim=c.aim, options=c.typed) for c in self.choices)
        super().__init__(joined(question, *advice))


def tried(
    doubt: DoubtError, attempt: Callable[[ReadingOptions], object], options: ReadingOptions
) -> InputError:
    """The doubt with only the choices with which `attempt` succeeds.

    If there is none, it is a plain error, which says what would have stopped the first.
    """
    obstacles = [
        _obstacle(attempt, choice.added_to(options), _FURTHER_QUESTIONS) for choice in doubt.choices
    ]
    working = [choice for choice, fault in zip(doubt.choices, obstacles, strict=True) if not fault]
    if working:
        return DoubtError(doubt.question, working)
    dead_end = msg("aim.dead_end", options=doubt.choices[0].typed, problem=obstacles[0])
    return InputError(joined(doubt.question, dead_end))


def _obstacle(
    attempt: Callable[[ReadingOptions], object], options: ReadingOptions, questions: int
) -> str | None:
    """What stops an attempt with these options, however the next `questions` are answered."""
    try:
        attempt(options)
    except DoubtError as doubt:
        fault = None
        for choice in doubt.choices if questions else ():
            fault = _obstacle(attempt, choice.added_to(options), questions - 1)
            if not fault:
                break
        return fault
    except InputError as error:
        problem: str = error.problems[0]
        return problem
    return None
