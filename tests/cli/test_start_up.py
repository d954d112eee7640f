import json
import subprocess
import sys

from tests.support import factor_data, plain_environment

SCRIPT = """
import json, sys
from eigenindex.cli import app

loaded = {}
for command in sys.argv[1:]:
    app(command.split(), standalone_mode=False)
    loaded[command] = list(sys.modules)
print(json.dumps(loaded))
"""

# Each command, in the order of what it needs, and the libraries that it is the first to load.
FIRST_LOADED = {
    "--help": set(),
    "history index.yaml": {"duckdb", "numpy", "pydantic"},
    "run index.yaml": {"filelock", "polars", "psutil", "pyarrow"},  # on unchanged input
    "prune index.yaml --keep 1": set(),
    "run index.yaml --force": {"scipy"},
    "rollback index.yaml": set(),
}
NEVER = {"babel", "jinja2", "matplotlib", "prefect", "sklearn", "xlsxwriter", "numpy.f2py.f2py2e"}


def test_a_command_loads_only_the_libraries_that_it_needs(project):
    project.index(factor_data()).run()
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *FIRST_LOADED],
        cwd=project.folder,
        capture_output=True,
        env=plain_environment(),
    )
    assert done.returncode == 0, done.stderr
    loaded, expected = json.loads(done.stdout.splitlines()[-1]), set()
    watched = NEVER.union(*FIRST_LOADED.values())
    for command, libraries in FIRST_LOADED.items():
        expected |= libraries
        assert watched.intersection(loaded[command]) == expected, command


def test_the_quick_exit_keeps_the_code_the_output_and_other_exit_handlers():
    script = (
        "import atexit; from eigenindex import cli, __main__ as process\n"
        "def command(): atexit.register(print, 'late', end=''); raise SystemExit(3)\n"
        "cli.main = command; process.main()"
    )
    buffered = {k: v for k, v in plain_environment().items() if k != "PYTHONUNBUFFERED"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=buffered)
    assert (done.returncode, done.stdout) == (3, b"late")
