"""Why one entity has its score, why it moved, and how it could rise."""
