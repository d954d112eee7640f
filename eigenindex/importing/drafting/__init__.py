"""Proposing a definition for a table, with the reason for every choice."""
