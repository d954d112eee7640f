"""The sentences that several sections share, and the paragraph that describes the methods."""
