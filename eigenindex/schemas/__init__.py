"""The index definition (pydantic), and the input and output tables (pandera)."""
