"""Ways to find clusters of rows, and to assign any row to one."""
