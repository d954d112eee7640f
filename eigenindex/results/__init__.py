"""Stored runs: their files and tables, publishing them, and their views."""
