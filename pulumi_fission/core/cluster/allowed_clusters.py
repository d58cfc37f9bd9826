"""Limits `pulumi-fission dev`, and the Pulumi runs that it starts, to the clusters that its user has allowed.

`dev` deploys on every save, so it first shows the user which cluster that will be. But a program can make providers of
its own, and a kubeconfig's current context can change. So `dev` puts the allowed API servers in an environment
variable, and the provider refuses any other. `dev` finds that refusal in Pulumi's output, and asks the user.
"""

import os
import re

from pulumi_fission.core.errors import FissionError

_VARIABLE = "PULUMI_FISSION_AGREED_CLUSTERS"
_REFUSAL = "The cluster at {} is not one that `pulumi-fission dev` has named, so it is left alone."


class ClusterNotAllowed(FissionError):
    """The settings lead to a cluster that the user has not been told of, or has refused."""


def listed() -> list[str] | None:
    """The allowed API servers. None outside `dev`, where any cluster may be used."""
    return os.environ[_VARIABLE].split() if _VARIABLE in os.environ else None


def allow(servers: list[str]) -> None:
    """From now on this process and its children use only these, and those allowed before."""
    os.environ[_VARIABLE] = " ".join([*(listed() or []), *servers])


def require(server: str) -> None:
    """Raise ClusterNotAllowed if `dev` is running and has not allowed this API server."""
    if (servers := listed()) is not None and server not in servers:
        raise ClusterNotAllowed(_REFUSAL.format(server))


def refused_in(output: str) -> list[str]:
    """The servers that a plugin refused. It is another process, so its output is all there is to go by."""
    pattern = r"(\S+)".join(map(re.escape, _REFUSAL.split("{}")))
    return [server for server in dict.fromkeys(re.findall(pattern, output)) if server not in (listed() or [])]
