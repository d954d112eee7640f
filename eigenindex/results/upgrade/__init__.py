"""The one place that knows how earlier versions stored their results.

Opening stored results passes them through here, so the rest of the code sees only today's types.
`models.py` upgrades a fitted model, `tables.py` a run's tables, `gate_memory.py` what its gates
remembered, `runs.py` the list of runs, and `report_tables.py` the views that documents
are written from.

Stored files are not changed by reading them: an upgraded table is a copy in scratch.
"""
