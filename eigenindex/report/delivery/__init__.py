"""Writing the current run as files to hand in, without overwriting the work of anyone.

`files` makes each kind of file. `replacing` puts one in its place safely, and asks `marks` whether
what lies there is an unedited file of our own.
"""
