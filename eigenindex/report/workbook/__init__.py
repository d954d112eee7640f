"""The report as an xlsx workbook."""
