"""The options that say which cluster, stack and namespace a command is about."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import click

Command = Callable[..., None]

_CLUSTER = {
    "kubeconfig": ("PATH", "The kubeconfig.  [default: KUBECONFIG, ~/.kube/config, the pod's own]"),
    "context": ("NAME", "The kubeconfig's context.  [default: the current one]"),
    "system_namespace": ("NAME", "Where Fission is installed.  [default: FISSION_SYSTEM_NAMESPACE, fission]"),
    "router_url": ("URL", "The router.  [default: FISSION_ROUTER_URL, a port-forward]"),
    "storage_url": ("URL", "The storage service.  [default: FISSION_STORAGESVC_URL, a port-forward]"),
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
method_option = click.option("-X", "--method", help="The HTTP method.  [default: GET, or POST with --data]")
header_option = click.option(
    "-H", "--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="A header; may be repeated."
)
SECONDS = click.FloatRange(0, 86400, min_open=True)


class Where(NamedTuple):
    """What the options say about where to look for Apps."""

    cluster: dict[str, str]
    """The provider's settings that were given."""
    namespace: str | None
    stack: str | None
    no_stack: bool

    @classmethod
    def take_from(cls, arguments: dict[str, Any]) -> "Where":
        namespace, stack, no_stack = (arguments.pop(name, None) for name in ("namespace", "stack", "no_stack"))
        return cls(_take_settings(arguments), namespace, stack, bool(no_stack))


def cluster_options(command: Command) -> Command:
    """Adds the options, and passes them to the command as `settings`."""

    @functools.wraps(command)
    def with_settings(**arguments: Any) -> None:
        from pulumi_fission.core.settings import Settings

        settings = Settings.model_validate(_take_settings(arguments))
        command(settings=settings, **arguments)

    return _with_cluster_options(with_settings)


def where_options(command: Command) -> Command:
    """Adds those and the options for the stack and namespace, and passes them to the command as `where`."""

    @functools.wraps(command)
    def with_where(**arguments: Any) -> None:
        where = Where.take_from(arguments)
        if where.stack is not None and where.no_stack:
            raise click.UsageError("Give either --stack or --no-stack.")
        if where.stack == "":  # An empty shell variable must not mean the selected stack.
            raise click.BadParameter("is empty", param_hint="--stack")
        command(where=where, **arguments)

    decorated = _with_cluster_options(with_where)
    for option in (
        click.option("--no-stack", is_flag=True, help="Do not read the Pulumi project that this folder is in."),
        click.option("-s", "--stack", metavar="NAME", help="The Pulumi stack.  [default: the selected one]"),
        click.option("-n", "--namespace", metavar="NAME", help="The namespace.  [default: the stack's, default]"),
    ):
        decorated = option(decorated)
    return decorated


def _take_settings(arguments: dict[str, Any]) -> dict[str, str]:
    return {name: value for name in _CLUSTER if (value := arguments.pop(name, None))}


def _with_cluster_options(command: Command) -> Command:
    for name, (metavar, text) in reversed(_CLUSTER.items()):
        kind = click.Path(readable=False) if metavar == "PATH" else str  # So that a shell completes it.
        command = click.option(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)(command)
    return command
