"""The report as one HTML page. `document.render` writes it, and `scripts` make it interactive."""
