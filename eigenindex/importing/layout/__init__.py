"""Finding the table in a grid, and bringing it into a row per entity and period."""
