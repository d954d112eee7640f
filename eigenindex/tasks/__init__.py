"""The stages of a run, one to a file. `order` calls them, and is the place to start reading."""
