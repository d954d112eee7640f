"""The command line: arguments, printing and exit codes.

Command modules import the numerical libraries and Prefect inside their functions, so that
each command pays only for what it uses.
"""

import io
import os
import sys
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from eigenindex import __version__
from eigenindex.cli.explaining import explain
from eigenindex.cli.importing import import_files
from eigenindex.cli.init import init, schema
from eigenindex.cli.reporting import export, report
from eigenindex.cli.running import check, demo, run
from eigenindex.cli.serving import serve
from eigenindex.cli.stored_runs import history, prune, rollback
from eigenindex.cli.terminal import print_error, speech
from eigenindex.cli.usage import dispatch
from eigenindex.errors import EigenindexError, os_reason
from eigenindex.memory import respect_caps
from eigenindex.messages import msg
from eigenindex.messages.language import Lang, Language

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def _root(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Turn a table of indicators into a ranking that you can defend."""
    if version:
        typer.echo(f"eigenindex {__version__}")
        raise typer.Exit


def _with_language(action: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--lang`. One that has a parameter of that name is passed it too."""
    own = dict(signature(action).parameters)
    passed = own.pop("lang", None)

    @wraps(action)
    def speaking(lang: str | None, **named: Any) -> None:
        speech.language = Language(lang) if lang else speech.language
        if lang:  # for the artifacts of flow runs, also in the processes that `serve` starts
            os.environ["EIGENINDEX_LANG"] = lang
        action(**named, **({"lang": lang} if passed else {}))

    option = typer.Option(help="The language. [default: EIGENINDEX_LANG, or the locale's]")
    kind = Annotated[Lang | None, option]
    own["lang"] = Parameter("lang", Parameter.KEYWORD_ONLY, default=None, annotation=kind)
    speaking.__signature__ = signature(action).replace(parameters=list(own.values()))  # type: ignore[attr-defined]
    return speaking


for _command in (demo, run, check, serve, explain, report, export, history, rollback, prune):
    app.command()(_with_language(_command))
app.command("import")(_with_language(import_files))
app.command()(_with_language(init))
app.command()(_with_language(schema))


def _log_in_to_own_server() -> None:
    """Give Prefect the password of this user's `serve`. It reads the environment on import."""
    if os.environ.get("PREFECT_API_URL"):
        from eigenindex.flows.serve.password import own_server_environment

        os.environ.update(own_server_environment())


def main() -> None:
    """Run a command, turning the faults that users can mend into messages and exit codes."""
    # A name that the output's encoding lacks must not fail a command that has done its work.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    speech.language = Language.usual()
    try:
        respect_caps()
        _log_in_to_own_server()
        sys.exit(dispatch(app))
    except EigenindexError as error:
        print_error(error)
        sys.exit(error.exit_code)
    except OSError as error:
        why, path = os_reason(error), error.filename
        print_error(EigenindexError(msg("error.of_file", path=path, why=why) if path else why))
        sys.exit(1)
