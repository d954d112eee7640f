"""The sections of a report. Each is declared once, for the page, the paper and the workbook.

To add a section, write a module here that defines a `Section` (see `section.py`), and add it to
`SECTIONS`. It then works for every period and segment, and for a ledger.

The folders hold what several sections share: `prose` has sentences, and `tables` has layouts.
"""

from eigenindex.report.sections import (
    audit,
    components,
    correlations,
    exceptions,
    groups,
    methods,
    monitoring,
    obstacles,
    ranking,
    trust,
    weights,
)
from eigenindex.report.sections.section import Section

# The page has the sections in this order, findings first. The paper begins with the model, so it
# takes them stage by stage. The workbook orders sheets by the place that their views declare.
SECTIONS: list[Section] = [
    methods.SECTION,
    ranking.SECTION,
    groups.SECTION,
    monitoring.SECTION,
    obstacles.SECTION,
    trust.SECTION,
    weights.SECTION,
    audit.SECTION,
    components.SECTION,
    correlations.SECTION,
    exceptions.SECTION,
]
