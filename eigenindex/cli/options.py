"""The arguments and options that several commands share, as annotations for Typer."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DefinitionFile = Annotated[Path, Argument(metavar="DEF.yaml", help="The index definition.")]
DefinitionFiles = Annotated[list[Path], Argument(metavar="DEF.yaml...", help="The definitions.")]

Accept = Annotated[bool, Option("--accept", help="Publish past the reasons of the last hold.")]
AsJson = Annotated[bool, Option("--json", help="Print only a line of JSON for each.")]
Refit = Annotated[bool, Option("--refit", help="Fit the model of a frozen index.")]
Replace = Annotated[
    bool, Option("--replace", help="Overwrite a file that is yours, or has your edits.")
]
Segment = Annotated[str | None, Option(help="One value of the definition's `by`.")]
Start = Annotated[bool, Option("--start", help="Begin a ledger where there are no results.")]
