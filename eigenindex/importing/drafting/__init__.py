"""Proposes a definition for a table, with the reason for every choice. This is `eigenindex init`.

One principle holds throughout: a guess is not a decision. What the table proves is done, and said.
What it only suggests is put to the user, or left out where the user can see it.

A `Draft` (in `draft`) is filled in step by step, in three stages:

1. `proposing` finds the table's shape (`source`), its keys (`identifying`), its `totals`, and the
   `columns` that could be indicators. It follows an indicator `sheet` if there is one.
2. The user chooses among those columns, and `finishing` completes the draft with the choice.
3. `documents` writes it as YAML.
"""
