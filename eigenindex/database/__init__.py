"""Connections to DuckDB, and names and values as SQL."""
