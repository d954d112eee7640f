"""Record all that some sequences of commands publish and print, to compare two versions.

A change that should keep every result, such as a refactoring, is checked like this:

    python -m tools.recording record /tmp/before      # on the old commit
    python -m tools.recording record /tmp/after       # on the new one
    python -m tools.recording compare /tmp/before /tmp/after

Both commands take `--only TEXT`, for the scenarios with that text in their names. The scenarios use
only the command line and SQL, so they hold whatever becomes of the code behind those.
"""
