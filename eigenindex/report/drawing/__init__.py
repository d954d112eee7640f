"""Charts, and the canvas and fonts that they are drawn with."""
