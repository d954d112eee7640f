"""What `eigenindex serve` runs: the deployments, and a Prefect server of its own."""
