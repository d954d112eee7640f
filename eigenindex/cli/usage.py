"""Handing the command line to Typer, with help and mistakes in the user's language.

Typer speaks only English. In English its own help pages and errors are shown. In any other language
this module prints them instead, from Typer's description of the commands and our catalogue.
"""

import re
import sys
from typing import Any

import typer

from eigenindex.cli.terminal import notify, print_table, say, speech
from eigenindex.errors import refusal, suggest
from eigenindex.messages import msg
from eigenindex.messages.language import LANGUAGES, Language
from eigenindex.messages.message import recognized

# The base class of all mistakes on the command line. Typer does not export it, and its home differs
# between versions.
_UsageError: Any = typer.BadParameter.__base__


def dispatch(app: typer.Typer) -> int:
    """Run the command in `sys.argv`, and give its exit code.

    Raises:
        InputError: For a mistake on the command line, unless the language is English.
    """
    _take_language_from_arguments()
    arguments = sys.argv[1:]
    wants_help = "--help" in arguments or not arguments
    if wants_help and speech.language.code != "en":
        _print_help(typer.main.get_command(app), arguments)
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
        raise refusal("usage.see_help", fault=_mistake(error), command=command) from None


def _take_language_from_arguments() -> None:
    """Heed `--lang` now. Help, and a line that cannot be parsed, come before any command does."""
    option = re.search(r" --lang[ =](?P<code>\w+)", " ".join(sys.argv))
    if option and option["code"] in LANGUAGES:
        speech.language = Language(option["code"])


def _print_help(root: Any, arguments: list[str]) -> None:
    """Print the help page of the first command among the arguments, or else the main one."""
    name = next((argument for argument in arguments if argument in root.commands), "")
    command = root.commands.get(name, root)
    positional = [_name(parameter) for parameter in command.params if _is_argument(parameter)]
    say(msg("usage.line", line=" ".join(["eigenindex", name or "COMMAND", *positional])))
    say(_help_text(command))
    if not name:
        rows = [(other, _help_text(root.commands[other])) for other in root.commands]
        print_table(msg("usage.commands"), [], rows)
    rows = [(_as_typed(parameter), _help_text(parameter)) for parameter in command.params]
    print_table(msg("usage.options"), [], rows)


def _help_text(command_or_parameter: Any) -> str:
    """Find the English help text in the catalogue, so that it can be translated."""
    return recognized("help", getattr(command_or_parameter, "help", None) or "")


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _name(parameter: Any) -> str:
    """An option's flag, or the placeholder of an argument."""
    if _is_argument(parameter):
        return str(parameter.metavar or parameter.name.upper())
    return str(parameter.opts[0])


def _as_typed(parameter: Any) -> str:
    """An argument's placeholder, or an option with its choices or the name of its value."""
    if _is_argument(parameter):
        return _name(parameter)
    any_context = typer.Context(typer.core.TyperCommand(""))
    usage, _ = parameter.get_help_record(any_context)
    return str(usage)


def _mistake(error: Any) -> str:
    """One of Typer's errors as our own message. Typer does not export their classes either."""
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
    # Only the root has commands, so a mistake there is in the command's name.
    if error.ctx and getattr(error.ctx.command, "commands", None):
        hint = suggest(sys.argv[1], error.ctx.command.commands)
        return msg("usage.no_command", name=sys.argv[1], hint=hint)
    return msg("usage.unexpected")
