"""Results by group: roll-ups to larger units, grades and clusters."""
