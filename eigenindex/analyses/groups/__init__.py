"""Results by group: peers, roll-ups, grades and clusters."""
