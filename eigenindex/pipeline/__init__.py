"""A run from start to end. Begin reading at `order.py`, which calls the stages."""
