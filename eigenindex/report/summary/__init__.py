"""What a run shows when it ends, on the terminal and in Prefect's artifacts.

`summarise` reads a stored run into a `Summary`: a headline, a few small tables and the notices. All
its texts are messages, so that whoever prints it chooses the language.
"""

from eigenindex.report.summary.contents import TOP_ROWS, Status, Summary, SummaryTable, headings
from eigenindex.report.summary.reading import summarise

__all__ = ["TOP_ROWS", "Status", "Summary", "SummaryTable", "headings", "summarise"]
