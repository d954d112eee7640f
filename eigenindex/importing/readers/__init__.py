"""The first step of an import: a reader for each format of file.

`delimited` reads text files and `workbooks` reads sheets, each into a `Grid` of text in which the
table has yet to be found. `typed` reads Parquet, SPSS and Stata files, which are tables already.
"""
