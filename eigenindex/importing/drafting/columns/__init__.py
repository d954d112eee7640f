"""Decides which columns of a table a draft proposes as indicators, and why the others are not.

`selection` is the entry. It puts each column through five tests in turn:

1. `fitness`: could the column be an indicator at all, judged by itself?
2. `bookkeeping`: is it a code (`codes`) or a part of a survey's design (`survey`), judged by its
   place in the table (`layout`)?
3. `doubtful`: could it be either, so that the user must decide (`settling`)?
4. `coverage`: does it have values for enough rows?
5. `combinations`: does it add anything to the others? A sum does not, nor does a
   count beside its rate (`products`).

A column that is left out stands in the draft as a comment, with the reason. A column that the user
names is an indicator whatever these tests say.
"""
