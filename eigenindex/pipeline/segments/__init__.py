"""Segments, which `by` asks for. Only this package and storage know about them.

`ranking.py` takes one segment through the stages, and `combining.py` makes one run of them all.
An index without `by` is a single segment, whose label is None.
"""
