"""Where the rows come from, and the passes over them."""
