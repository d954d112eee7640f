"""Writing files to hand in, without overwriting the work of anyone."""
