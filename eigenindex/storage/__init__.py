"""All DuckDB and SQL: sources, results and file import."""
