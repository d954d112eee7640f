"""The run as a paper for Word, and its figures as files."""
