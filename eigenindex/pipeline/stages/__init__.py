"""The stages that rank one segment's rows, one to a file."""
