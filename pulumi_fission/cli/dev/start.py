"""Starts `dev`: chooses the stack, shows its clusters, asks before using a remote one, and makes the first deploy."""

import asyncio
import os
import signal
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address
from urllib.parse import urlsplit

import click

from pulumi_fission.cli import terminal
from pulumi_fission.cli.dev.engine import Engine, RunFailed
from pulumi_fission.cli.dev.program import Program
from pulumi_fission.cli.dev.screen import Screen
from pulumi_fission.cli.dev.session import STOP_SIGNALS, Session
from pulumi_fission.cli.stack import Project, PulumiFailed, Stack
from pulumi_fission.core.cluster import allowed_clusters
from pulumi_fission.core.errors import FissionError, InvalidInput, NotFound
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.settings import Settings

_DEFAULT_STACK = "dev"


def run(stack_name: str | None, *, confirm: bool) -> None:
    project = Project.find()
    if project is None:
        raise NotFound("There is no Pulumi.yaml in this folder or above it. Make a project with `pulumi-fission new`.")
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    with suppress(FileNotFoundError):  # Pulumi says that it is missing.
        os.chdir(project.program_folder)  # As for the plugin, so that a relative KUBECONFIG means the same.

    screen = Screen()
    names, selected = project.stack_names()
    name = _choose_stack(project, stack_name, names, selected)
    engine = Engine(project, name, screen.print_pulumi_line)
    if _short_name(name) not in map(_short_name, names):
        engine.create_stack()
    elif selected is None:
        engine.select_stack()

    screen.print_line(f"Stack:   {name}, of {project.file}")
    servers = _announce_clusters(project.stack(name), screen)
    program = Program(project, screen.warn)
    _deploy_first(program, engine, screen, servers, confirm=confirm)
    asyncio.run(Session(replace(project, survives_ctrl_c=True), program, engine, screen).run())


def _choose_stack(project: Project, wanted: str | None, names: list[str], selected: str | None) -> str:
    """Return the stack's name. It is of a stack that does not exist yet only where that cannot be a typo."""
    name = wanted or selected or _DEFAULT_STACK
    has_config = any((project.folder / f"Pulumi.{_short_name(name)}.{ending}").exists() for ending in ("yaml", "yml"))
    if not names or _short_name(name) in map(_short_name, names) or (wanted and has_config):
        return name
    if not wanted:
        raise InvalidInput(f"No stack is selected. Choose one with --stack: {', '.join(names)}.")
    advice = terminal.suggestion(name, names) or f" It has {', '.join(names)}."
    raise NotFound(f"The project has no stack {name}.{advice} To make one, run `pulumi stack init`.")


def _short_name(stack_name: str) -> str:
    """The stack's name without its organization and project."""
    return stack_name.rpartition("/")[2]


def _announce_clusters(stack: Stack, screen: Screen) -> list[str]:
    """Print the clusters that the stack uses, and return their servers."""
    in_use = dict.fromkeys(resource.settings for resource in stack.resources)
    servers = []
    for settings in in_use or [stack.settings]:
        try:
            servers.append(asyncio.run(_server_of(settings)))
        except FissionError as error:  # The program may bring a kubeconfig of its own.
            screen.print_line(f"Cluster: not known yet. {error}")
            continue
        context = f" (context {settings.context})" if settings.context else ""
        screen.print_line(f"Cluster: {servers[-1]}{context}, namespace {settings.namespace}")
    return list(dict.fromkeys(servers))


async def _server_of(settings: Settings) -> str:
    async with Fission(settings) as fission:
        return await fission.cluster.server()


def _deploy_first(program: Program, engine: Engine, screen: Screen, servers: list[str], *, confirm: bool) -> None:
    """Run `pulumi up`. If the program uses a cluster that was not announced, announce it and run again."""
    while True:
        for server in servers:
            if confirm and not _is_loopback(server):
                _confirm_cluster(server)
        allowed_clusters.allow(servers)
        try:
            with program.deploying():
                return engine.up()
        except RunFailed as failure:
            if not (servers := allowed_clusters.refused_in(failure.output)):
                raise PulumiFailed(f"{failure} Fix what it says, and run `pulumi-fission dev` again.") from None
        for server in servers:
            screen.print_line(f"Cluster: {server}, named by the program")


def _is_loopback(server: str) -> bool:
    host = urlsplit(server if "//" in server else f"//{server}").hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _confirm_cluster(server: str) -> None:
    with suppress(click.Abort):  # Nobody is there to answer.
        if click.confirm(f"{server} is not on this machine. Deploy to it at every save?", err=True):
            return
    raise allowed_clusters.ClusterNotAllowed(
        f"Nothing was changed at {server}. To deploy there without being asked, use --yes."
    )
