"""How scores moved between two periods or two runs, and the ledger of all that were published."""
