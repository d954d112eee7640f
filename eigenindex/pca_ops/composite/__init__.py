"""From components and indicators to one score: scales, weights, aggregation and grades."""
