"""What the text in a column means: numbers, dates, periods, units and gaps."""
