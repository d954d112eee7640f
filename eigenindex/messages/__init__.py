"""Messages as data: a template with its facts, worded in any language on output.

A `Message` is also its English text, so it can be stored, compared and printed as it is. Build
one from others only with `msg` and `joined`: `+` and f-strings give English alone.
"""

from eigenindex.messages.message import Message, counted, joined, listed, msg, plural, quoted

__all__ = ["Message", "counted", "joined", "listed", "msg", "plural", "quoted"]
