"""The command that keeps indices running on their schedules."""

import os
import signal
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eigenindex.cli.terminal import notify, print_error, print_table, say
from eigenindex.errors import InputError, argument, os_reason, refusal
from eigenindex.messages import listed, msg, quoted

if TYPE_CHECKING:
    from eigenindex.flows.serve.server import LocalServer
    from eigenindex.schemas.definition import Definition

DEFAULT_PORT = 4200


def serve(
    files: Annotated[list[Path], typer.Argument(metavar="DEF.yaml...", help="The definitions.")],
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help=f"The server's port; {DEFAULT_PORT} by default."),
    ] = None,
) -> None:
    """Run indices on their schedules and triggers, until Ctrl-C.

    Starts a Prefect server with its UI on 127.0.0.1, unless PREFECT_API_URL names one.
    """
    definitions = _servable(files)
    from eigenindex.flows.serve.server import local_server
    from eigenindex.flows.startup import NO_TELEMETRY, lasting_objects

    os.environ.update(NO_TELEMETRY)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        server = None
        if not os.environ.get("PREFECT_API_URL"):
            server = stack.enter_context(local_server(port or DEFAULT_PORT))
            os.environ.update(server.client_environment())
            notify(msg("serve.starting"))
        elif port:
            notify(msg("serve.port_unused"))
        stop_signals = _stop_signals()
        for number in stop_signals:
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        with lasting_objects():
            from eigenindex.flows.serve.serving import serve_definitions

        if server:
            server.wait_until_ready()
        serve_definitions(
            definitions,
            own_server=server,
            stop_signals=stop_signals,
            refused=print_error,
            notify=notify,
            ready=lambda served: _print_served(served, len(set(files)), server),
        )
    say(msg("serve.ended"))


def _stop_signals() -> list[signal.Signals]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    # A closed terminal stops it too, except under nohup.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    if hasattr(signal, "SIGBREAK"):  # Ctrl-Break, or a closed console, on Windows
        numbers.append(signal.SIGBREAK)
    return numbers


def _servable(files: list[Path]) -> "list[Definition]":
    """The definitions that are sound. The faults of the others are printed."""
    from eigenindex.results.store.registry import index_key
    from eigenindex.schemas.definition.loading import load_definition

    by_name: dict[str, list[Definition]] = defaultdict(list)
    for file in {file.resolve(): file for file in files}.values():
        try:
            definition = load_definition(file)
            by_name[index_key(definition.name)].append(definition)
        except InputError as error:
            print_error(error)
        except OSError as error:
            print_error(refusal("serve.cannot_read", file=file, why=os_reason(error)))
    for alike in by_name.values():
        if len(alike) > 1:  # taking the first could let a stray copy publish over the real index
            paths = quoted(one.path for one in alike)
            print_error(refusal("serve.same_name", files=paths, name=alike[0].name))
    servable = [alike[0] for alike in by_name.values() if len(alike) == 1]
    if not servable:
        raise refusal("serve.nothing_to_serve")
    return servable


def _print_served(served: "list[Definition]", given: int, server: "LocalServer | None") -> None:
    from eigenindex.flows.output import api_address, ui_address
    from eigenindex.flows.serve.serving import full_name

    rows = [(full_name(definition), _when(definition)) for definition in served]
    print_table(
        msg("serve.serving", served=len(served), given=given),
        [msg("serve.deployment"), msg("serve.runs")],
        rows,
    )
    say()
    say(msg("serve.ui", address=server.address if server else ui_address()), style="bold")
    if server:
        say(msg("serve.api", address=api_address()))
        _print_login(server)
        say(msg("serve.home", folder=server.home))
    say(msg("serve.to_stop"))


def _print_login(server: "LocalServer") -> None:
    """Say where the password is, but never the password: this output often goes into a log."""
    if not server.password_file:
        say(msg("serve.password_given"))
        return
    say(msg("serve.password", file=server.password_file))
    file = argument(server.password_file)
    if sys.platform == "win32":
        say(f"  $env:PREFECT_API_AUTH_STRING = Get-Content {file}")
    else:
        say(f'  export PREFECT_API_AUTH_STRING="$(cat {file})"')


def _when(definition: "Definition") -> str:
    occasions = []
    if schedule := definition.schedule:
        zone = schedule.timezone or "UTC"
        if schedule.cron:
            occasions.append(msg("serve.by_cron", cron=schedule.cron, zone=zone))
        else:
            occasions.append(msg("serve.by_interval", seconds=schedule.interval, zone=zone))
    if trigger := definition.trigger:
        facts = {"event": trigger.event, "resource": trigger.resource}
        occasions.append(
            msg("serve.on_event_from" if trigger.resource else "serve.on_event", **facts)
        )
    return listed(occasions) if occasions else msg("serve.by_hand")
