"""Making a message say which segment it is about. A label of None stands for the whole index."""

from collections.abc import Iterator
from contextlib import contextmanager

from eigenindex.errors import InputError
from eigenindex.messages import msg


def in_segment(by: str | None, label: str | None, message: str) -> str:
    """A message that says which segment it is about, if there are segments."""
    if by is None or label is None:
        return message
    return msg("segments.says", by=by, segment=label, message=message)


@contextmanager
def naming_segment(by: str | None, label: str | None) -> Iterator[None]:
    """Make each problem of an `InputError` say which segment it is in."""
    try:
        yield
    except InputError as error:
        if by is None or label is None:
            raise
        raise InputError(*(in_segment(by, label, problem) for problem in error.problems)) from None
