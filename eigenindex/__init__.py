"""Turn a table of indicators into a ranking that you can defend."""

__version__ = "0.1.0"
