"""What is said of a ranking beside its scores: groups, trust, changes and monitoring.

Each analysis is declared once, as an `Analysis` (see `analysis.py`), and listed in `registry.py`.
"""
