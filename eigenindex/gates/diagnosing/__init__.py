"""Telling the user what odd readings probably mean. `causes` guesses, and `wording` words it."""
