"""The options that several commands share, chiefly those that choose a cluster, a stack and a namespace."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import click

Command = Callable[..., None]

_CLUSTER_OPTIONS = {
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


class ScopeOptions(NamedTuple):
    """The options that say where to look for Apps: the cluster, the namespace and the stack."""

    settings: dict[str, str]
    """The provider settings that were given, such as `context`."""
    namespace: str | None
    stack: str | None
    no_stack: bool

    @classmethod
    def pop_from(cls, arguments: dict[str, Any]) -> "ScopeOptions":
        namespace, stack, no_stack = (arguments.pop(name, None) for name in ("namespace", "stack", "no_stack"))
        return cls(_pop_settings(arguments), namespace, stack, bool(no_stack))


def cluster_options(command: Command) -> Command:
    """Add the options that choose a cluster, and pass them to the command as `settings`."""

    @functools.wraps(command)
    def with_settings(**arguments: Any) -> None:
        from pulumi_fission.core.settings import Settings

        settings = Settings.model_validate(_pop_settings(arguments))
        command(settings=settings, **arguments)

    return _with_cluster_options(with_settings)


def scope_options(command: Command) -> Command:
    """Add the options that choose a cluster, a stack and a namespace, and pass them to the command as `options`."""

    @click.option("-n", "--namespace", metavar="NAME", help="The namespace.  [default: the stack's, default]")
    @click.option("-s", "--stack", metavar="NAME", help="The Pulumi stack.  [default: the selected one]")
    @click.option("--no-stack", is_flag=True, help="Do not read the Pulumi project that this folder is in.")
    @_with_cluster_options
    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        options = ScopeOptions.pop_from(arguments)
        if options.stack is not None and options.no_stack:
            raise click.UsageError("Give either --stack or --no-stack.")
        if options.stack == "":  # An empty shell variable must not mean the selected stack.
            raise click.BadParameter("is empty", param_hint="--stack")
        command(options=options, **arguments)

    return with_options


def _pop_settings(arguments: dict[str, Any]) -> dict[str, str]:
    return {name: value for name in _CLUSTER_OPTIONS if (value := arguments.pop(name, None))}


def _with_cluster_options(command: Command) -> Command:
    for name, (metavar, text) in reversed(_CLUSTER_OPTIONS.items()):
        kind = click.Path(readable=False) if metavar == "PATH" else str  # So that a shell completes it.
        command = click.option(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)(command)
    return command
