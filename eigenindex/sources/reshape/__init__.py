"""Rearranging a source's rows before they are read: widening, filling in time, and segments."""
