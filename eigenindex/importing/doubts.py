"""Questions about a table's shape, each with the options that would answer it.

When a table can be read in several ways, the code that finds its shape does not guess. It raises a
`DoubtError`, which holds a question and its `Choice`s. The command then checks with `tried` which
choices lead anywhere, and asks the user at a terminal or else prints them as advice.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from eigenindex.errors import InputError, argument
from eigenindex.importing.options import NO_ENTITY, NO_PERIOD, ReadingOptions
from eigenindex.messages import Message, joined, msg, quoted

# A question may list many levels or columns. Only this many are offered, to keep the advice short.
_MOST_ALTERNATIVES = 6
# A choice may lead to another question. This many are followed, since each reads the file again.
_FURTHER_QUESTIONS = 2
# The options of a choice that may be given several times, in the order in which they are shown.
_REPEATABLE = ("entity", "period", "series", "where")

# Reads the files with some options, and raises `InputError` if that fails.
Attempt = Callable[[ReadingOptions], object]


@dataclass(frozen=True)
class Choice:
    """One answer to a question about a table's shape.

    Attributes:
        options: The options that give this answer. All other fields have their defaults.
        aim: What the user achieves with it, in words.
    """

    options: ReadingOptions
    aim: Message

    @property
    def typed(self) -> str:
        """The choice as it is typed in a shell: `--entity 'state' --entity 'county'`."""
        typed = []
        for name in _REPEATABLE:
            typed += [f"--{name} {argument(value)}" for value in getattr(self.options, name)]
        if self.options.value:
            typed.append(f"--value {argument(self.options.value)}")
        if self.options.years_to_rows:
            typed.append("--years-to-rows")
        return " ".join(typed)

    def added_to(self, options: ReadingOptions) -> ReadingOptions:
        """Return the options that the same command has once this choice is pasted at its end."""
        added = self.options
        return replace(
            options,
            entity=options.entity + added.entity,
            period=options.period + added.period,
            series=options.series + added.series,
            where=options.where + added.where,
            value=added.value or options.value,
            years_to_rows=added.years_to_rows or options.years_to_rows,
        )


def to_rank(*names: str) -> Choice:
    """Offer to rank what these columns name."""
    return Choice(ReadingOptions(entity=names), msg("aim.entity", names=quoted(names)))


def numbered_rows() -> Choice:
    """Offer to rank each row as it is, under a number."""
    return Choice(ReadingOptions(entity=(NO_ENTITY,)), msg("aim.no_entity"))


def within_periods(name: str) -> Choice:
    """Offer to rank the rows of each level of this column apart."""
    return Choice(ReadingOptions(period=(name,)), msg("aim.period", name=name))


def all_together() -> Choice:
    """Offer one ranking of all rows, without periods."""
    return Choice(ReadingOptions(period=(NO_PERIOD,)), msg("aim.no_period"))


def years_as_rows() -> Choice:
    """Offer to turn the periods in the columns' names into rows."""
    return Choice(ReadingOptions(years_to_rows=True), msg("aim.years_to_rows"))


def as_series(*names: str) -> Choice:
    """Offer to make an indicator of each level of these columns."""
    return Choice(ReadingOptions(series=names), msg("aim.series", names=quoted(names)))


def as_values(names: Sequence[str]) -> list[Choice]:
    """Offer each of these columns as the one that holds the values of a long table."""
    return [
        Choice(ReadingOptions(value=name), msg("aim.value", name=name))
        for name in names[:_MOST_ALTERNATIVES]
    ]


def at_levels(name: str, levels: Sequence[str]) -> list[Choice]:
    """Offer, for each of these levels of a column, to take only the rows at that level."""
    return [
        Choice(ReadingOptions(where=(f"{name}={level}",)), msg("aim.where", level=level))
        for level in levels[:_MOST_ALTERNATIVES]
    ]


class DoubtError(InputError):
    """The table can be read in several ways, and nothing in it says which is meant.

    Its message is the `question`, followed by a sentence of advice for each of the `choices`.
    """

    def __init__(self, question: Message, choices: Iterable[Choice]) -> None:
        self.question = question
        self.choices = list(choices)
        advice = [
            msg("aim.advice", aim=choice.aim, options=choice.typed) for choice in self.choices
        ]
        super().__init__(joined(question, *advice))


def tried(doubt: DoubtError, attempt: Attempt, options: ReadingOptions) -> InputError:
    """Try each choice of a doubt, so that no advice is given that fails when it is pasted.

    Args:
        doubt: What `attempt` raised with `options`.
        attempt: Reads the files again.
        options: The options that the user gave.

    Returns:
        The doubt with only the choices that work. If none does, a plain `InputError` that says
        what stands in the way of the first.
    """
    working = []
    obstacles = []
    for choice in doubt.choices:
        obstacle = _obstacle(attempt, choice.added_to(options), _FURTHER_QUESTIONS)
        if obstacle:
            obstacles.append(obstacle)
        else:
            working.append(choice)
    if working:
        return DoubtError(doubt.question, working)
    dead_end = msg("aim.dead_end", options=doubt.choices[0].typed, problem=obstacles[0])
    return InputError(joined(doubt.question, dead_end))


def tried_or_numbered(doubt: DoubtError, attempt: Attempt, options: ReadingOptions) -> InputError:
    """Do as `tried` does, and offer to number the rows if no answer is left that keeps them all."""
    error = tried(doubt, attempt, options)
    working = []
    if isinstance(error, DoubtError):
        working = error.choices
    if any(choice.options.entity or choice.options.period for choice in working):
        return error
    numbered = numbered_rows()
    if _obstacle(attempt, numbered.added_to(options), _FURTHER_QUESTIONS):
        return error
    return DoubtError(doubt.question, [*working, numbered])


def _obstacle(attempt: Attempt, options: ReadingOptions, questions_left: int) -> str | None:
    """Find what stops an attempt, however its further questions are answered.

    Returns None if some answers succeed, or if it still asks after `questions_left` questions.
    """
    try:
        attempt(options)
    except DoubtError as doubt:
        if not questions_left:
            return None
        obstacle = None
        for choice in doubt.choices:
            obstacle = _obstacle(attempt, choice.added_to(options), questions_left - 1)
            if not obstacle:
                break
        return obstacle
    except InputError as error:
        problem: str = error.problems[0]
        return problem
    return None
