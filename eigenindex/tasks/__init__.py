"""The steps of a run, as Prefect shows them."""
