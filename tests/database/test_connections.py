import subprocess
import sys

# DuckDB shows its bar only where Python has no main file, as in a notebook.
_ASK = """
import pathlib, sys
from eigenindex.database.connections import connect, in_memory, first_value
file = connect(pathlib.Path(sys.argv[1]), read_only=False)
for connection in (in_memory(), file, file.cursor()):
    print(first_value(connection, "SELECT current_setting('enable_progress_bar')"))
"""


def test_no_connection_shows_a_progress_bar_in_a_console(tmp_path):
    command = [sys.executable, "-c", _ASK, tmp_path / "a.duckdb"]
    assert subprocess.check_output(command, text=True).split() == ["False"] * 3
