"""The command line: its commands, what they print, and their exit codes.

This module lists the commands, and turns their errors into messages. The docstring of a command's
function is its help text, which the catalogue of messages repeats so that it can be translated.

The commands import the numerical libraries and Prefect inside their functions, so that each command
waits only for what it uses.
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

# By their names, in the order of the help page.
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo,
    "run": run,
    "check": check,
    "serve": serve,
    "explain": explain,
    "report": report,
    "export": export,
    "history": history,
    "rollback": rollback,
    "prune": prune,
    "import": import_files,
    "init": init,
    "schema": schema,
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Turn a table of indicators into a ranking that you can defend."""
    if version:
        typer.echo(f"eigenindex {__version__}")
        raise typer.Exit


def _with_language(action: Callable[..., None]) -> Callable[..., None]:
    """Give a command the option `--lang`. If it has a parameter of that name, it gets the value."""
    parameters = dict(signature(action).parameters)
    takes_lang = parameters.pop("lang", None) is not None

    @wraps(action)
    def in_language(lang: str | None, **named: Any) -> None:
        if lang:
            speech.language = Language(lang)
            # For the artifacts of flow runs, also in the processes that `serve` starts.
            os.environ["EIGENINDEX_LANG"] = lang
        if takes_lang:
            named["lang"] = lang
        action(**named)

    # Typer reads a command's options from its function's signature.
    option = typer.Option(help="The language. [default: EIGENINDEX_LANG, or the locale's]")
    lang_parameter = Parameter(
        "lang", Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[Lang | None, option]
    )
    with_lang = signature(action).replace(parameters=[*parameters.values(), lang_parameter])
    in_language.__signature__ = with_lang  # type: ignore[attr-defined]
    return in_language


for _name, _action in _COMMANDS.items():
    app.command(_name)(_with_language(_action))


def main() -> None:
    """Run the command in `sys.argv`, and exit with its code.

    A fault that the user can mend is printed as a message. Only a fault of ours has a traceback.
    """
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
        problem = os_reason(error)
        if error.filename:
            problem = msg("error.of_file", path=error.filename, why=problem)
        print_error(EigenindexError(problem))
        sys.exit(EigenindexError.exit_code)


def _log_in_to_own_server() -> None:
    """Give Prefect the password of this user's `serve`. It reads the environment on import."""
    if os.environ.get("PREFECT_API_URL"):
        from eigenindex.flows.serve.password import own_server_environment

        os.environ.update(own_server_environment())
