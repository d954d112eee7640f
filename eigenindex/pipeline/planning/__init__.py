"""Deciding once what a run will do. `plan.py` has the plan, and `planner.py` makes it."""
