"""A fitted model as SQL, which scores new rows without eigenindex."""
