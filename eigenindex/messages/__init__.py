"""Messages as data: a code with its facts, worded in any language on output.

A `Message` is also its English text, so it can be stored, compared and printed as it is. Build
one from others only with `msg` and `joined`: `+` and f-strings give English alone.
"""

from eigenindex.messages.message import Message, joined, listed, msg, quoted, written

__all__ = ["Message", "joined", "listed", "msg", "quoted", "written"]
