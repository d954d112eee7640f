"""The command `serve`, which keeps indices running on their schedules.

This module reads the definitions, and prints what is served and how to log in. The server and the
deployments are made by `eigenindex.flows.serve`.
"""

import os
import signal
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eigenindex.cli.options import DefinitionFiles
from eigenindex.cli.terminal import notify, print_error, print_table, say
from eigenindex.errors import InputError, argument, os_reason, refusal
from eigenindex.flows.startup import NO_TELEMETRY, lasting_objects
from eigenindex.messages import listed, msg, quoted

if TYPE_CHECKING:
    from eigenindex.flows.serve.server import LocalServer
    from eigenindex.schemas.definition import Definition

DEFAULT_PORT = 4200  # Prefect's own default


def serve(
    files: DefinitionFiles,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help=f"The server's port; {DEFAULT_PORT} by default."),
    ] = None,
) -> None:
    """Run indices on their schedules and triggers, until Ctrl-C.

    Starts a Prefect server with its UI on 127.0.0.1, unless PREFECT_API_URL names one.
    """
    definitions = _servable_definitions(files)
    os.environ.update(NO_TELEMETRY)
    with suppress(KeyboardInterrupt), ExitStack() as cleanup:
        server = _start_own_server(port, cleanup)
        # Until the runner takes them over, each of these signals acts as Ctrl-C does.
        stop_signals = _stop_signals()
        for number in stop_signals:
            earlier_handler = signal.signal(number, signal.default_int_handler)
            cleanup.callback(signal.signal, number, earlier_handler)
        # Prefect is imported only now: it reads the server's address from the environment as it
        # loads, and the server can start meanwhile.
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
            ready=partial(_print_served, files_given=len(set(files)), server=server),
        )
    say(msg("serve.ended"))


def _start_own_server(port: int | None, cleanup: ExitStack) -> "LocalServer | None":
    """Start a server that lasts as long as `cleanup`, unless PREFECT_API_URL names one."""
    if os.environ.get("PREFECT_API_URL"):
        if port:
            notify(msg("serve.port_unused"))
        return None
    from eigenindex.flows.serve.server import local_server

    server = cleanup.enter_context(local_server(port or DEFAULT_PORT))
    os.environ.update(server.client_environment())
    notify(msg("serve.starting"))
    return server


def _stop_signals() -> list[signal.Signals]:
    """The signals of this system on which `serve` stops in good order."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    # A closed terminal stops it too, except under nohup.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    if hasattr(signal, "SIGBREAK"):  # Ctrl-Break, or a closed console, on Windows
        numbers.append(signal.SIGBREAK)
    return numbers


def _servable_definitions(files: list[Path]) -> "list[Definition]":
    """The definitions that are sound and have a name of their own. The others' faults are printed.

    Raises:
        InputError: If none is left.
    """
    from eigenindex.results.store.registry import index_key
    from eigenindex.schemas.definition.loading import load_definition

    distinct_files = {file.resolve(): file for file in files}.values()
    by_name: dict[str, list[Definition]] = defaultdict(list)
    for file in distinct_files:
        try:
            definition = load_definition(file)
            by_name[index_key(definition.name)].append(definition)
        except InputError as error:
            print_error(error)
        except OSError as error:
            print_error(refusal("serve.cannot_read", file=file, why=os_reason(error)))

    servable = []
    for namesakes in by_name.values():
        if len(namesakes) == 1:
            servable += namesakes
        else:  # Taking the first could let a stray copy publish over the real index.
            paths = quoted(definition.path for definition in namesakes)
            print_error(refusal("serve.same_name", files=paths, name=namesakes[0].name))
    if not servable:
        raise refusal("serve.nothing_to_serve")
    return servable


def _print_served(
    served: "list[Definition]", *, files_given: int, server: "LocalServer | None"
) -> None:
    """List the deployments, and say where the UI is and how to stop."""
    from eigenindex.flows.output import api_address, ui_address
    from eigenindex.flows.serve.deployments import full_name

    print_table(
        msg("serve.serving", served=len(served), given=files_given),
        [msg("serve.deployment"), msg("serve.runs")],
        [(full_name(definition), _when_it_runs(definition)) for definition in served],
    )
    say()
    if server:
        say(msg("serve.ui", address=server.address), style="bold")
        say(msg("serve.api", address=api_address()))
        _print_login(server)
        say(msg("serve.home", folder=server.home))
    else:
        say(msg("serve.ui", address=ui_address()), style="bold")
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


def _when_it_runs(definition: "Definition") -> str:
    """An index's schedule and trigger, in words."""
    occasions = []
    schedule = definition.schedule
    if schedule:
        zone = schedule.timezone or "UTC"
        if schedule.cron:
            occasions.append(msg("serve.by_cron", cron=schedule.cron, zone=zone))
        else:
            occasions.append(msg("serve.by_interval", seconds=schedule.interval, zone=zone))
    trigger = definition.trigger
    if trigger and trigger.resource:
        occasions.append(msg("serve.on_event_from", event=trigger.event, resource=trigger.resource))
    elif trigger:
        occasions.append(msg("serve.on_event", event=trigger.event))
    if not occasions:
        return msg("serve.by_hand")
    return listed(occasions)
