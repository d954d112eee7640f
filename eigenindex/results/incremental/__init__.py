"""Taking over the work of an earlier run, for any table, by what its spec says it depends on.

`standing.py` shares what has not changed, and `carrying.py` keeps a ledger's departed periods.
"""
