"""What is learned and said beside the score. Each module owns one analysis."""
