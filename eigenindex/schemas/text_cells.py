"""How a cell of text is read, alike by a run's SQL and by the schemas for frames."""

# What is trimmed from text cells. The last two are the no-break and the full-width space.
SPACES = " \t\r\n\u00a0\u3000"
