"""The starter project that `eigenindex demo` writes."""

from importlib.resources import as_file, files
from pathlib import Path

from eigenindex.cli.pasting import command
from eigenindex.cli.terminal import say
from eigenindex.importing.samples import create_sample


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
    say()
    say("What to try next", style="bold")
    for words, purpose in [
        (("run", definition), "After you edit the indicators in it"),
        (("explain", definition, "Texas"), "Why a state has its rank"),
        (("report", definition, "--out", "states.html"), "A page to hand in"),
        (("serve", definition), "The schedule and the Prefect UI"),
        (("init", "YOUR_TABLE.xlsx"), "Start from your own data"),
    ]:
        # On a line of its own, because cmd has no comments.
        say(f"  {purpose}:")
        say(f"    {command(*words)}")
