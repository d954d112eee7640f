"""General statistics that the rest builds on: ranks, quantiles, spreads and checksums."""
