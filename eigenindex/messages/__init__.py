"""Everything that the program says, kept as data until it is shown.

A message is a code, such as ``count.rows``, with its facts, such as ``n=3``. It is made where
something is found, and put into the reader's language only on output:

>>> from eigenindex.messages.language import Language
>>> message = msg("excluded.missing", names=listed(["income", "schooling"]))
>>> message
'missing income and schooling'
>>> Language("zh").word(message)
'缺失：income、schooling'

A `Message` is also its English text, so it can be stored, compared and printed as it is. Build one
from others only with `msg`, `listed` and `joined`: `+` and f-strings give English alone.

The English is in locales/en/, and each translation in a folder beside it. `discretion` takes the
values of rows out of a message, and `renaming` puts the labels of indicators into one.
"""

from eigenindex.messages.message import Message, joined, listed, msg, quoted, written

__all__ = ["Message", "joined", "listed", "msg", "quoted", "written"]
