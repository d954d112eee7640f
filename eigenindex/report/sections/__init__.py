"""What a page and a workbook say: tables, charts and paragraphs, made from a published run."""
