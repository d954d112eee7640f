"""The passes in which a model learns from its rows: caps, fills, scales, grades and clusters."""
