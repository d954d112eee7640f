"""The report as a paper: `outline` says what it holds, and `word` and `figures` write it."""
