"""The options that say which cluster a command is about."""

import functools
from collections.abc import Callable
from typing import Any

import click

from pulumi_fission.core.settings import Settings

_OPTIONS = {
    "kubeconfig": ("PATH", "The kubeconfig.  [default: KUBECONFIG, ~/.kube/config, the pod's own]"),
    "context": ("NAME", "The kubeconfig's context.  [default: the current one]"),
    "system_namespace": ("NAME", "Where Fission is installed.  [default: FISSION_SYSTEM_NAMESPACE, fission]"),
    "router_url": ("URL", "The router.  [default: FISSION_ROUTER_URL, a port-forward]"),
    "storage_url": ("URL", "The storage service.  [default: FISSION_STORAGESVC_URL, a port-forward]"),
}


def cluster_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them to the command as `settings`."""

    @functools.wraps(command)
    def with_settings(**arguments: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name))}
        command(settings=Settings(**given), **arguments)

    decorated: Callable[..., None] = with_settings
    for name, (metavar, text) in reversed(_OPTIONS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)(decorated)
    return decorated
