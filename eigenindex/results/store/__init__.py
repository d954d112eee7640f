"""Where runs are kept: the results database, the files beside it, its locks and its history."""
