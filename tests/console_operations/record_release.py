"""Records what a released console leaves in a cluster and in each database, for test_released_console.py.

    python -m tests.console_operations.record_release 4524d62 0.1.0

This runs that commit's console on a new local cluster, uses it through its API alone, and then dumps what it wrote and
what it answered. Run it for each release that changes what is stored. Never edit an earlier record.
"""

import asyncio
import io
import json
import lzma
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

from tests.console.harness import running_console
from tests.console.samples import HANDLERS, ok
from tests.console_operations.grafana_mock import GrafanaMock
from tests.console_operations.postgres import Postgres
from tests.console_operations.release_stage import RELEASED, as_admin, stage
from tests.console_operations.sqs import ACCESS_KEY, SECRET_KEY, SqsServer
from tests.support import CRD_FOLDERS, LocalCluster, eventually
from tests.support.clients import connect

KINDS = (
    *("ResourceQuota", "LimitRange", "NetworkPolicy", "ServiceAccount", "RoleBinding", "Environment", "Package"),
    *("Function", "HTTPTrigger", "TimeTrigger", "KubernetesWatchTrigger", "Deployment", "Secret", "ConfigMap"),
)
_KEPT_METADATA = ("name", "namespace", "uid", "labels", "annotations", "ownerReferences")
PROJECT_MAIN = "from lib.words import WORD\n\ndef main():\n    return WORD\n"


def project(word, *, large=False):
    files = {"main.py": PROJECT_MAIN, "lib/words.py": f"WORD = {word!r}\r\n", "run.sh": "#!/bin/sh\n"}
    # Too large for a Package. A zip cannot shrink it, but xz can.
    files["logo.bin"] = random.Random(0).randbytes(33_000) * 9 if large else b"\x00\xff\x00"
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if path == "run.sh" else 0o100644) << 16
            archive.writestr(entry, content)
    return {"archive": ("project.zip", buffer.getvalue())}


def deploy(ada, bob, shared):
    def python(version):
        return HANDLERS["python"].replace("VERSION", version)

    ok(bob.post("/functions", json={"name": "first", "language": "python", "code": python("bob"), "route": shared}))
    greet = {"name": "greet", "language": "python", "code": python("one"), "env_vars": {"GREETING": "early"}}
    ok(ada.post("/functions", json=greet | {"route": f"{shared}-greet", "methods": ["GET", "POST", "PUT"]}))
    for version in ("two", "three"):
        ok(ada.put("/functions/greet/code", json={"code": python(version)}))
    ok(ada.post("/functions/greet/rollback", json={"revision": 2}))
    ok(ada.put("/functions/greet/envvars", json={"env_vars": {"GREETING": "héllo", "EMPTY": ""}}))
    ok(ada.put("/functions/greet/timeout", json={"timeout": 45}))
    ok(ada.post("/functions", data={"name": "project", "route": f"{shared}-items/{{id}}"}, files=project("small")))
    ok(ada.put("/functions/project/archive", files=project("large", large=True)))
    brief = {"name": "brief", "language": "nodejs", "code": HANDLERS["nodejs"].replace("VERSION", "node")}
    ok(ada.post("/functions", json=brief | {"ttl": "36500d", "route": shared}))
    built = {"name": "built", "language": "python", "code": "import six\n" + python("built"), "deps": "six==1.17.0\n"}
    ok(ada.post("/functions", json=built | {"route": f"{shared}-built"}))
    ok(ada.post("/functions/greet/clone", json={"new_name": "gone"}))
    ok(ada.delete("/functions/gone"))


def use(console, ada, bob, sqs, queue):
    """Makes the triggers, then calls from every source. Returns the gateway tokens and what each URL answered."""
    revoked, token = (ok(ada.post("/gateway-token"))["token"] for _ in range(2))
    ok(ada.post("/kwtriggers", json={"name": "watch", "functionName": "brief", "resourceType": "service"}))
    keys = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY, "queue": queue.name, "sqsEndpoint": sqs.url}
    ok(ada.post("/mqtriggers", json={"name": "jobs", "functionName": "project", "concurrency": 2, **keys}))
    eventually(lambda: ok(ada.get("/mqtriggers/jobs"))["ready"], timeout=180)
    ok(ada.post("/ai/ask", json={"prompt": "1234", "stream": False}))
    urls = [each["url"].replace("{id}", "7") for user in (ada, bob) for each in ok(user.get("/functions"))]
    served = {url: console.http.get(url).raise_for_status().text for url in urls}
    ok(ada.post("/functions/greet/invoke", content="12345"))
    queue.send("job")
    ok(ada.post("/timetriggers", json={"name": "tick", "functionName": "greet", "cron": "@every 1s"}))
    eventually(lambda: ok(ada.get("/usage/calls", params={"trigger_type": "cron"})))
    ok(ada.put("/timetriggers/tick", json={"cron": "CRON_TZ=Asia/Tokyo 0 9 29 2 *", "subpath": "/leap"}))
    eventually(lambda: queue.size() == 0)

    def rounds():
        found = re.search(r'router_scrapes_total{result="ok"} (\d+)', console.http.get("/metrics").text)
        return int(found[1])

    # The router's last counts become rows a few rounds later.
    settled = rounds() + 6
    eventually(lambda: rounds() >= settled)
    return {"revoked_token": revoked, "token": token, "served": served}


def answers(user):
    paths = ["/ns/debug", "/functions", "/environments", "/packages", "/httptriggers", "/timetriggers", "/kwtriggers"]
    paths += ["/mqtriggers", "/audit?limit=500", "/usage/calls?limit=1000", "/ai/status"]
    for function in ok(user.get("/functions")):
        path = f"/functions/{function['name']}"
        paths += [path, f"{path}/envvars", f"{path}/revisions"]
        paths += [f"{path}/revisions/{each['revision']}" for each in ok(user.get(f"{path}/revisions"))]
    return {path: ok(user.get(path)) for path in paths}


def written_by_console(cluster, namespace):
    found = [cluster.get("Namespace", None, namespace)]
    for kind in KINDS:
        listed = cluster.api.get(cluster.url(kind, namespace)).json()
        found += [{"apiVersion": listed["apiVersion"], "kind": kind} | each for each in listed["items"]]
    return [
        # A Package's status holds the result of its build. Fission makes the others anew.
        {key: value for key, value in each.items() if key != "status" or each["kind"] == "Package"}
        | {"metadata": {key: value for key, value in each["metadata"].items() if key in _KEPT_METADATA}}
        for each in found
        if any(entry["manager"] == "pulumi-fission" for entry in each["metadata"].get("managedFields", ()))
    ]


async def save_archives(cluster, objects, folder):
    """Copies what the Packages keep in the storage service. Returns each archive's file, by its URL."""
    files = {}
    async with connect(cluster) as fission:
        for package in (each for each in objects if each["kind"] == "Package"):
            for slot in (package["spec"].get(name, {}) for name in ("source", "deployment")):
                if slot.get("url") and slot["url"] not in files:
                    files[slot["url"]] = f"archive-{len(files) + 1}.xz"
                    with closing(await fission.archives.get(slot, package["metadata"]["namespace"])) as archive:
                        (folder / files[slot["url"]]).write_bytes(lzma.compress(archive.read()))
    return files


def dump(dsn, postgres):
    if not postgres:
        with closing(sqlite3.connect(dsn.removeprefix("sqlite:///"))) as connection:
            return "\n".join(connection.iterdump()) + "\n"
    text = as_admin(postgres, "pg_dumpall", "--exclude-database=postgres", "--exclude-database=template1")
    # The server that loads it has its own administrator, and may be of another version.
    return re.sub(r"(?m)^(--.*|(CREATE|ALTER) ROLE admin\b.*|SET \w+_timeout .*|\\(un)?restrict .*|)\n", "", text)


def record(cluster, source, commit, folder, scratch, postgres):
    dsn = postgres.new_database() if postgres else f"sqlite:///{scratch}/console.db"
    with ExitStack() as stack:
        stack.callback((sqs := SqsServer()).stop)
        # Grafana needs PostgreSQL.
        if grafana := postgres and GrafanaMock():
            stack.callback(grafana.stop)
        around = stack.enter_context(stage(folder.name, sqs, grafana))
        users, shared = {"ada": around.ada, "bob": around.bob}, f"/shared-{folder.name}"
        settings = {"PYTHONPATH": source, "BILLING_DSN": dsn, "ROUTER_METRICS_INTERVAL": "500ms", **around.settings}
        with running_console(cluster, scratch, **settings) as console:
            deploy(around.ada, around.bob, shared)
            recorded = {"commit": commit, "addresses": around.addresses, "dsn": postgres and dsn, "shared": shared}
            if grafana:
                recorded["dashboard_url"] = ok(around.ada.get("/stats/dashboard-url"))["url"]
            recorded |= use(console, around.ada, around.bob, sqs, sqs.new_queue())
            recorded["answers"] = {name: answers(user) for name, user in users.items()}
    namespaces = [each["/ns/debug"]["namespace"] for each in recorded["answers"].values()]
    objects = [each for namespace in namespaces for each in written_by_console(cluster, namespace)]
    folder.mkdir(parents=True)
    recorded |= {"objects": objects, "archives": asyncio.run(save_archives(cluster, objects, folder))}
    if grafana:
        recorded["grafana"] = {number: asdict(each) for number, each in grafana.organisations.items()}
    (folder / "record.json").write_text(json.dumps(recorded, indent=1, default=sorted) + "\n")
    (folder / "database.sql").write_text(dump(dsn, postgres))
    for namespace in namespaces:
        cluster.delete("Namespace", None, namespace)
    eventually(lambda: not any(cluster.get("Namespace", None, each) for each in namespaces), timeout=180)


def main(commit, version):
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        scratch = Path(temporary)
        archive = subprocess.run(["git", "archive", "--format=zip", commit], check=True, capture_output=True).stdout
        zipfile.ZipFile(io.BytesIO(archive)).extractall(scratch / "source")
        crds = CRD_FOLDERS["v1.27.0"]
        cluster = LocalCluster.start(scratch / "cluster", *(["--crds", crds] if crds else []))
        stack.callback(cluster.stop)
        stack.callback((postgres := Postgres()).remove)
        for name, server in {"sqlite": None, "postgres": postgres}.items():
            record(cluster, scratch / "source", commit, RELEASED / f"{version}-{name}", scratch / name, server)


if __name__ == "__main__":
    main(*sys.argv[1:])
