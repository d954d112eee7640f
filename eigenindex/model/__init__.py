"""The fitted model: what a run learns from the data, and how it scores a row."""
