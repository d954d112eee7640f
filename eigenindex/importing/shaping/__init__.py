"""Bringing typed tables to a row per entity and period: long ones, and several files."""
