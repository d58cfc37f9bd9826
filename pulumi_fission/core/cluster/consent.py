"""Keeps a Pulumi program that `pulumi-fission dev` runs to the clusters that its user has agreed to.

A program can make providers of its own, so `dev` cannot know every cluster in advance. It names the agreed ones in a
variable, and looks for this module's refusal in Pulumi's output.
"""

import os
import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from pulumi_fission.core.errors import FissionError

VARIABLE = "PULUMI_FISSION_AGREED_CLUSTERS"
_REFUSAL = re.compile(r"The cluster at (\S+) is not on loopback, and has not been agreed to")


class NotAgreed(FissionError):
    """The program leads to a cluster that the user has not been asked about."""


def is_loopback(server: str) -> bool:
    host = urlsplit(server if "//" in server else f"//{server}").hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_required() -> bool:
    return VARIABLE in os.environ


def require(server: str) -> None:
    if is_required() and not is_loopback(server) and server not in os.environ[VARIABLE].split():
        raise NotAgreed(f"The cluster at {server} is not on loopback, and has not been agreed to.")


def refused_in(output: str) -> list[str]:
    return list(dict.fromkeys(_REFUSAL.findall(output)))
