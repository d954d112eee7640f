"""The first pass over the rows: their totals, their faults, and the rows that are set aside."""
