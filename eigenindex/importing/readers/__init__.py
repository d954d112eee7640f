"""A reader for each kind of file: text and sheets become a grid, typed files a table."""
