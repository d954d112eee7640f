"""Help and mistakes on the command line, in the user's language. Typer has only English."""

import re
import sys
from typing import Any

import typer

from eigenindex.cli.terminal import notify, print_table, say, speech
from eigenindex.errors import refusal, suggest
from eigenindex.messages import msg
from eigenindex.messages.language import LANGUAGES, Language
from eigenindex.messages.message import recognized

# Typer does not export it, and its home differs between versions.
_UsageError: Any = typer.BadParameter.__base__


def dispatch(app: typer.Typer) -> int:
    """Run the command, and give its exit code."""
    # Help, and a line that cannot be parsed, come before any command sets the language.
    asked = re.search(r" --lang[ =](\w+)", " ".join(sys.argv))
    if asked and asked[1] in LANGUAGES:
        speech.language = Language(asked[1])
    if speech.language.code != "en" and ("--help" in sys.argv or not sys.argv[1:]):
        _print_help(typer.main.get_command(app), sys.argv[1:])
        return 0
    try:
        return int(app(prog_name="eigenindex", standalone_mode=False) or 0)
    except typer.Abort:
        notify(msg("usage.aborted"))
        return 1
    except _UsageError as error:
        if speech.language.code == "en":
            error.show()
            return int(error.exit_code)
        command = error.ctx.command_path if error.ctx else "eigenindex"
        raise refusal("usage.see_help", fault=_fault(error), command=command) from None


def _print_help(root: Any, words: list[str]) -> None:
    name = next((word for word in words if word in root.commands), "")
    shown = root.commands.get(name, root)
    arguments = [_name(one) for one in shown.params if one.param_type_name == "argument"]
    say(msg("usage.line", line=" ".join(["eigenindex", name or "COMMAND", *arguments])))
    say(_help(shown))
    if not name:
        rows = [(own, _help(command)) for own, command in root.commands.items()]
        print_table(msg("usage.commands"), [], rows)
    print_table(msg("usage.options"), [], [(_typed(one), _help(one)) for one in shown.params])


def _help(of: Any) -> str:
    return recognized("help", getattr(of, "help", None) or "")


def _typed(parameter: Any) -> str:
    """An option with its choices or the name of its value, or an argument."""
    if parameter.param_type_name == "argument":
        return _name(parameter)
    return str(parameter.get_help_record(typer.Context(typer.core.TyperCommand("")))[0])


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
