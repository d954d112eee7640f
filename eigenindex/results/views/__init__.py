"""The views through which users read results with SQL.

`publishing.py` makes them show a run. What each holds is declared in `schemas.tables`.
"""
