"""Whether a rating holds up over time: drift, migration and the test against an outcome."""
