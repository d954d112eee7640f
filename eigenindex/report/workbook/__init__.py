"""The report as an xlsx workbook: `contents` chooses the sheets, and `sheets` writes them."""
