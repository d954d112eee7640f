"""Showing a stored run to people: its summary, `explain`, the page, the paper and the workbook.

Nothing here changes a run. `published` reads one, and `sections` turns it into the tables, charts
and paragraphs of `blocks`. `page`, `paper` and `workbook` lay those out, `drawing` draws the charts
for print, and `delivery` writes the files.
"""
