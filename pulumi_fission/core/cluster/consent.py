"""Keeps `pulumi-fission dev`, and the Pulumi runs that it starts, to the clusters that it has named to its user.

A program can make providers of its own, and a kubeconfig's current context can change, so `dev` cannot know every
cluster in advance. It lists the agreed ones in a variable, and looks for this module's refusal in Pulumi's output.
"""

import os
import re

from pulumi_fission.core.errors import FissionError

_VARIABLE = "PULUMI_FISSION_AGREED_CLUSTERS"
_REFUSAL = "The cluster at {} is not one that `pulumi-fission dev` has named, so it is left alone."


class NotAgreed(FissionError):
    """The settings lead to a cluster that the user has not been told of, or has refused."""


def agreed() -> list[str] | None:
    """None outside `dev`, where any cluster may be used."""
    return os.environ[_VARIABLE].split() if _VARIABLE in os.environ else None


def agree_to(servers: list[str]) -> None:
    """From now on this process and its children use only these, and those agreed to before."""
    os.environ[_VARIABLE] = " ".join([*(agreed() or []), *servers])


def require(server: str) -> None:
    if (servers := agreed()) is not None and server not in servers:
        raise NotAgreed(_REFUSAL.format(server))


def refused_in(output: str) -> list[str]:
    pattern = r"(\S+)".join(map(re.escape, _REFUSAL.split("{}")))
    return [server for server in dict.fromkeys(re.findall(pattern, output)) if server not in (agreed() or [])]
