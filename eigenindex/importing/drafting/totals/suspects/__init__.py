"""Searches for rows that resemble totals or averages, where the figures cannot prove it.

A table of rates has no sums, so its groups show only by their names, their form, their place and
their nearness to a mean. Any one of these is common in ordinary tables, so each search asks for two
signs together, or for one that chance would rarely give. A suspect is never left out unasked.

Every search takes the `Entities` and a mask of those that are `noted` as totals or suspects
already. It looks among the others, and yields a `Suspicion` for what it finds.
"""
