"""Calling an App after a deploy."""

import copy
import re

from pulumi_fission.core import marks
from pulumi_fission.core.apps import record as stored
from pulumi_fission.core.apps.parts import fresh_name
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.drivers.driver import remove, wait_until_gone
from pulumi_fission.core.errors import SmokeTestFailed, TimedOut
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import App
from pulumi_fission.core.operation import Operation, uninterrupted
from pulumi_fission.core.scrubbing import scrub

# The router may not know a new function yet, and a first start may fail by itself.
_UNKNOWN_SECONDS = 15.0
_FAILED_SECONDS = 3.0


async def smoke_test(fission: Fission, app: App, op: Operation, function: str | None = None) -> None:
    if app.smoke_test is None:
        return
    path, _, query = app.smoke_test.partition("?")
    # The function sees what the router would leave of its own route.
    if app.route and (path == app.route or (app.match_prefix and path.startswith(app.route.rstrip("/") + "/"))):
        path = path.removeprefix(app.route.rstrip("/"))
    method = "GET" if "GET" in app.methods else app.methods[0]
    op.progress(f"smoke test: {method} {app.smoke_test}")
    # An application may answer only for its own host.
    host = (
        app.host
        or (app.ingress and app.ingress.host)
        or next(iter((app.route_config and app.route_config.hostnames) or ()), None)
    )
    headers = {"X-Forwarded-Host": host} if host and "*" not in host else None
    outcome = ""
    async for waited in op.polls():
        timeout = max(min(op.remaining, (app.timeout or 60) + app.specialization_timeout), 1)
        try:
            reply = await fission.router.invoke(
                app.namespace,
                function or app.name,
                method=method,
                subpath=path,
                query=query,
                headers=headers,
                timeout=timeout,
            )
        except TimedOut:
            outcome = "gave no answer in time, which is also how Fission treats code that cannot be loaded"
            break
        if reply.status < 400:
            return
        outcome = f"answered {reply.status}: {_excerpt(reply.body, app)}"
        if waited > (_UNKNOWN_SECONDS if reply.status in (404, 502, 503) else _FAILED_SECONDS):
            break
    raise SmokeTestFailed(
        f"{app.title}: the smoke test {method} {app.smoke_test} {outcome}. The deploy was undone; fix it and try again."
    )


async def trial(fission: Fission, app: App, candidate: Json, op: Operation) -> None:
    """Test a Function's next spec under another name.

    Nothing tells which code answered, and the old pods answer for a while after a switch. Under a new name only the
    new code can, and no user's request meets it first.
    """
    name, owner = f"{app.name}-trial", candidate["metadata"]
    metadata = stored.part_metadata(app.namespace, app.name, name, marks.new_mark(op.owner))
    metadata["labels"][stored.PHASE] = "trial"
    metadata["ownerReferences"] = [
        {"apiVersion": apis.FISSION, "kind": "Function", "name": app.name, "uid": owner["uid"]}
    ]
    leftover = await fission.cluster.find(apis.FUNCTION, app.namespace, name)
    if leftover is not None and marks.labels_of(leftover).get(stored.PHASE) == "trial":
        await remove(fission, apis.FUNCTION, leftover)
        await wait_until_gone(fission, apis.FUNCTION, leftover, op)
    elif leftover is not None:  # Somebody's own function has that name.
        metadata["name"] = name = fresh_name(f"{app.name}-try", app.name)
    live = await fission.cluster.create(apis.FUNCTION, {"metadata": metadata, "spec": copy.deepcopy(candidate["spec"])})
    try:
        await smoke_test(fission, app, op, name)
    finally:
        await uninterrupted(remove(fission, apis.FUNCTION, live))
    await wait_until_gone(fission, apis.FUNCTION, live, op)


def _excerpt(body: bytes, app: App) -> str:
    if app.env_secret:
        return "(not shown, as it may hold a variable's value)"
    text = scrub(body.decode(errors="replace"), (app.env_vars or {}).values())
    return re.sub(r"\s+", " ", text).strip()[:300].rstrip(".") or "(no body)"
