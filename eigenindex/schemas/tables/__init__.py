"""Every table of a run, declared once, under its name. `spec.py` says what the fields mean.

These declarations are part of the stored format. A table or an optional column may be added
freely, but any other change needs a new format version and an upgrade in `results/upgrade`.
"""

from eigenindex.schemas.tables.internal import INTERNAL_TABLES
from eigenindex.schemas.tables.of_analyses import ANALYSIS_TABLES
from eigenindex.schemas.tables.of_model import MODEL_TABLES
from eigenindex.schemas.tables.of_rows import ROW_TABLES

TABLES = ROW_TABLES | MODEL_TABLES | ANALYSIS_TABLES | INTERNAL_TABLES
VIEWS = {name: table for name, table in TABLES.items() if table.view}
