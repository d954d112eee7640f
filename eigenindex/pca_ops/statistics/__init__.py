"""General statistics that a run needs beside the index itself.

They are ranks and quantiles, summaries of columns that merge batch by batch, the measures of drift
and agreement that monitoring and the gates use, and the bootstrap behind rank intervals.
"""
