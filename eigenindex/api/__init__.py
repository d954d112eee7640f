"""The Python API: `fit`, `load`, `run` and `Index`."""
