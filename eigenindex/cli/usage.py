"""Mistakes on the command line, in the user's language. Typer words them only in English."""

import re
import sys
from typing import Any

import typer

from eigenindex.cli.terminal import notify, speech
from eigenindex.errors import refusal, suggest
from eigenindex.messages import msg
from eigenindex.messages.language import LANGUAGES, Language

# Typer does not export it, and its home differs between versions.
_UsageError: Any = typer.BadParameter.__base__


def dispatch(app: typer.Typer) -> int:
    """Run the command, and give its exit code."""
    try:
        return int(app(prog_name="eigenindex", standalone_mode=False) or 0)
    except typer.Abort:
        notify(msg("usage.aborted"))
        return 1
    except _UsageError as error:
        # A line that cannot be parsed has not set the language yet.
        asked = re.search(r" --lang[ =](\w+)", " ".join(sys.argv))
        if asked and asked[1] in LANGUAGES:
            speech.language = Language(asked[1])
        if speech.language.code == "en" or not sys.argv[1:]:
            error.show()
            return int(error.exit_code)
        command = error.ctx.command_path if error.ctx else "eigenindex"
        raise refusal("usage.see_help", fault=_fault(error), command=command) from None


def _fault(error: Any) -> str:
    match type(error).__name__:
        case "NoSuchOption":
            hint = suggest(error.option_name, error.possibilities or ())
            return msg("usage.no_option", name=error.option_name, hint=hint)
        case "BadOptionUsage":
            return msg("usage.option_value", name=error.option_name)
        case "MissingParameter":
            return msg("usage.missing", name=_name(error.param))
    if getattr(error, "param", None):
        return msg("usage.bad_value", name=_name(error.param))
    if commands := getattr(error.ctx and error.ctx.command, "commands", None):
        return msg("usage.no_command", name=sys.argv[1], hint=suggest(sys.argv[1], commands))
    return msg("usage.unexpected")


def _name(parameter: Any) -> str:
    option = parameter.param_type_name == "option"
    return str(parameter.opts[0] if option else parameter.metavar or parameter.name.upper())
