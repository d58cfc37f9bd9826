"""Compares what the cluster and the database hold after the soak with what its tenants did."""

from collections import Counter
from dataclasses import dataclass
from urllib.parse import unquote

from sqlalchemy import Connection, select

from benchmarks.soak_client import Answer, Client
from benchmarks.soak_load import Load
from console_api.database.tables import audit_log, invocations
from fission_local.config import Json
from tests.support import LocalCluster

# The statuses with which the tenants' functions answer. A 404, while a route is new, may not have reached the router.
FROM_A_FUNCTION = (200, 500)


def orphans(cluster: LocalCluster, load: Load) -> list[str]:
    """What no function that the tenants still have accounts for."""
    kept = {(tenant.namespace, name): function for tenant in load.tenants for name, function in tenant.kept().items()}
    namespaces = {tenant.namespace for tenant in load.tenants}

    def stored(kind: str) -> dict[tuple[str, str], Json]:
        found = {(item["metadata"]["namespace"], item["metadata"]["name"]): item for item in cluster.list(kind)}
        return {key: item for key, item in found.items() if key[0] in namespaces}

    functions, packages = stored("Function"), stored("Package")
    needed = {
        "Function": set(kept),
        "Package": {(key[0], package) for key, function in kept.items() for package in function.packages},
        "Environment": {(key[0], package["spec"]["environment"]["name"]) for key, package in packages.items()},
        "Secret": {(key[0], s["name"]) for key, item in functions.items() for s in item["spec"].get("secrets") or []}
        | {(namespace, "fission-internal-auth-keys") for namespace in namespaces},
    }
    found = [f"{kind} {'/'.join(key)}" for kind, keys in needed.items() for key in stored(kind).keys() - keys]
    found += [f"lost: Function {'/'.join(key)}" for key in kept.keys() - functions.keys()]
    found += [f"lost: Package {'/'.join(key)}" for key in needed["Package"] - packages.keys()]
    for kind in ("HTTPTrigger", "TimeTrigger"):
        for key, trigger in stored(kind).items():
            if (key[0], trigger["spec"]["functionref"]["name"]) not in kept:
                found.append(f"{kind} {'/'.join(key)}")
    urls = [item["spec"].get(slot, {}).get("url") for item in packages.values() for slot in ("source", "deployment")]
    named = {unquote(url).rpartition("/")[2] for url in urls if url}
    archives = {path.name for path in (cluster.dir / "archives").rglob("*") if path.is_file()}
    return found + [f"archive {name}" for name in archives - named] + [f"lost: archive {n}" for n in named - archives]


@dataclass
class Records:
    """How the usage rows and audit entries compare with the requests that were answered."""

    figures: dict[str, int]
    problems: list[str]


def compare_records(connection: Connection, client: Client) -> Records:
    """Each call has one row, and each change an entry, unless that was in the buffer of the replica that was killed."""
    row = invocations.c
    query = select(row.namespace, row.function_name, row.recorded_by)
    stored = Counter(
        map(tuple, connection.execute(query.where(row.event_type == "invoke", row.status_code.in_(FROM_A_FUNCTION))))
    )
    figures: Counter[str] = Counter()
    problems = []
    for key in client.calls.keys() | {key[:2] for key in stored}:
        calls = client.calls.get(key, [])
        answered = [call for call in calls if call.status in FROM_A_FUNCTION]
        buffered, cut_off = sum(map(_was_buffered, answered)), sum(call.status is None for call in calls)
        own, from_router = stored[*key, "console"], stored[*key, "router"]
        if own < len(answered) - buffered or own + from_router > len(answered) + cut_off:
            problems.append(f"{'/'.join(key)}: {len(answered)} calls, {own} rows, and {from_router} from the router")
        figures["Calls that a function answered"] += len(answered)
        figures["Of those, in the killed replica's buffer"] += buffered
        figures["Calls that the kill cut off"] += cut_off
        figures["Usage rows by the console"] += own
        figures["Usage rows from the router's metrics"] += from_router
        figures["Answered calls with no row"] += max(0, len(answered) - own - from_router)
    audited = set(connection.scalars(select(audit_log.c.request_id)))
    unaudited = [change for change in client.changes if change.request_id not in audited]
    problems += [f"no audit entry: {change.text}" for change in unaudited if not _was_buffered(change)]
    figures["Changes"] = len(client.changes)
    figures["Changes with no audit entry"] = len(unaudited)
    return Records(dict(figures), problems)


def _was_buffered(answer: Answer) -> bool:
    return answer.at >= answer.replica.unwritten_since
