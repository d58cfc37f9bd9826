"""Fills a tenant with copies of a function, and counts what one more create asks of the API server."""

import json
from typing import NamedTuple

from tests.console.samples import create


class Cost(NamedTuple):
    """The API server's part in one request."""

    calls: list[str]
    bytes: int


def add_copies(cluster, namespace, original, names):
    """Write the three objects that the console would, under each name. That is far quicker than asking it to."""
    parts = {"Package": f"{original}-pkg", "Function": original, "HTTPTrigger": f"{original}-route"}
    for kind, name in parts.items():
        live = cluster.get(kind, namespace, name)
        metadata = {key: live["metadata"][key] for key in ("name", "labels", "annotations")}
        text = json.dumps({key: live[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": metadata})
        for copy in names:
            cluster.api.post(
                cluster.url(kind, namespace), json=json.loads(text.replace(original, copy))
            ).raise_for_status()


def cost_of_create(spy, user, name, **fields):
    before = len(spy.replied)
    create(user, name, **fields)
    own = [(call, size) for call, size in spy.replied[before:] if user.namespace in call.path]
    calls = sorted(f"{call.method} {call.path.replace(user.namespace, '-').replace(name, '-')}" for call, _ in own)
    return Cost(calls, sum(len(call.body) + size for call, size in own))
