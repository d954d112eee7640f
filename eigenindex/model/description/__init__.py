"""What is said about a fitted model: its tables, diagnostics and notices."""
