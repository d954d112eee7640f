"""The command `explain`: why one entity has its score, why it moved, and what would improve it.

`explanation` finds the entity in the stored runs and gathers the figures, as an `EntityProfile`
for each of the two moments that are compared. `explanation_text` puts them into sentences and
small tables, which the command prints.
"""
