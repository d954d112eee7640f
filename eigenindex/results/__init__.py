"""Stored runs: their tables, where they are kept, and the views over them.

Begin with `tables.py`, which reads a run, and `store/results.py`, which opens and publishes runs.
"""
