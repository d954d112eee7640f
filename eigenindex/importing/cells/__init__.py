"""The third step of an import: decide what the text in each column means.

`columns` chooses each column's type, with the help of `numbers`, `dates` and `marks`. `strays`
words the refusal for cells that are no numbers in a column of numbers. `missing_codes` comes later,
once the table has its final shape, and deals with numbers such as -999.
"""
