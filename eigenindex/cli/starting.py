"""The starter project that `eigenindex demo` writes."""

import shlex
from importlib.resources import as_file, files
from pathlib import Path

from eigenindex.cli.terminal import say
from eigenindex.storage.samples import create_sample


def write_demo(folder: Path) -> Path:
    """Write the files that are not there yet, and give the definition's path."""
    folder.mkdir(parents=True, exist_ok=True)
    starter = files("eigenindex.cli") / "starter"
    definition, database = folder / "states.yaml", folder / "states.duckdb"
    if not definition.exists():
        definition.write_bytes((starter / "states.yaml").read_bytes())
    if not database.exists():
        with as_file(starter / "state_x77.csv") as table:
            create_sample(database, "states", table)
    return definition


def print_next_steps(definition: Path) -> None:
    """Print what to try."""
    path = shlex.quote(str(definition))
    say()
    say("What to try next", style="bold")
    for command, purpose in [
        (f"run {path}", "after you edit the indicators in it"),
        (f"explain {path} Texas", "why a state has its rank"),
        (f"report {path} --out states.html", "a page to hand in"),
        (f"serve {path}", "the schedule and the Prefect UI"),
        ("init YOUR_TABLE.xlsx", "start from your own data"),
    ]:
        say(f"  eigenindex {command}   # {purpose}")
