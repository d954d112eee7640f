"""A run from start to end. Begin reading at `order.py`.

A run loads its source, decides everything once in a plan (`planning/`), and carries that out in
stages (`stages/`), once for each segment (`segments/`). Nothing here knows Prefect or a report.
"""
