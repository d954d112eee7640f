"""Deciding whether readings hold a run: they must be unlike the history, and do harm.

`rule` finds the odd readings, and `limits` those past a number that the definition gives in its
place. `closer_look` reads the period's rows again, and `harm` scores them with and without the
suspect cells.
"""
