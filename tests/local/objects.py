"""Builds Fission objects as kubectl would send them, and calls the router. It uses nothing from pulumi_fission."""

import base64
import hashlib
import hmac
import io
import time
import zipfile

import httpx

from tests.support import eventually

http = httpx.Client(timeout=120, trust_env=False)


def resource(kind, namespace, name, /, **spec):
    return {
        "apiVersion": "fission.io/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }


def core_object(kind, namespace, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def environment(namespace, name="python", builds=False, **spec):
    builder = {"builder": {"image": f"ghcr.io/fission/{name}-builder", "command": "build"}} if builds else {}
    defaults = {"version": 3, "poolsize": 1, "runtime": {"image": f"ghcr.io/fission/{name}-env"}}
    return resource("Environment", namespace, name, **defaults | builder | spec)


def literal(content):
    return {
        "type": "literal",
        "literal": base64.b64encode(content.encode() if isinstance(content, str) else content).decode(),
    }


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def code_returning(text):
    return f"def main():\n    return {text!r}\n"


def package(namespace, name, code=None, env="python", **spec):
    deployment = {"deployment": literal(code)} if code else {}
    return resource("Package", namespace, name, environment={"name": env, "namespace": namespace}, **deployment | spec)


def function(namespace, name, package=None, env="python", execution=None, **spec):
    execution = {"ExecutorType": "poolmgr"} | (execution or {})
    defaults = {
        "environment": {"name": env, "namespace": namespace},
        "package": {"packageref": {"name": package or name, "namespace": namespace}},
        "InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": execution},
    }
    return resource("Function", namespace, name, **defaults | spec)


def by_name(name):
    return {"type": "name", "name": name}


def trigger(namespace, name, target=None, **spec):
    defaults = {
        "functionref": by_name(target or name),
        "relativeurl": f"/{namespace}/{name}",
        "methods": ["GET", "POST"],
    }
    return resource("HTTPTrigger", namespace, name, **defaults | spec)


def deploy(cluster, namespace, name, code=None, archive=None, env="python", **spec):
    """A Package, a Function and a route. Returns the URL once Fission has seen all three."""
    stored = package(namespace, name, code, env, **({"deployment": archive} if archive else {}))
    cluster.apply(stored, function(namespace, name, env=env, **spec))
    eventually(lambda: build_status(cluster, namespace, name) == "none")
    return route(cluster, namespace, name)


def route(cluster, namespace, name):
    if cluster.config.modern:
        eventually(lambda: cluster.get("Function", namespace, name)["metadata"].get("finalizers"))
    cluster.apply(trigger(namespace, name))
    url = f"{cluster.router_url}/{namespace}/{name}"
    eventually(lambda: http.put(url).status_code == 405)
    return url


def wait_for_standin(cluster, namespace):
    """Returns when the stand-in has seen every change so far: a later one has reached the router."""
    name = f"marker-{time.monotonic_ns()}"
    cluster.apply(function(namespace, name))
    route(cluster, namespace, name)


def failure(url):
    """The cause that the router gives for a call that fails with 500."""
    response = http.get(url, headers={"X-Fission-Debug": "true"})
    assert response.status_code == 500, response.text
    return response.json()["message"]


def build_status(cluster, namespace, name):
    return cluster.get("Package", namespace, name).get("status", {}).get("buildstatus")


def reason(cluster, kind, namespace, name, condition="Ready"):
    conditions = cluster.get(kind, namespace, name).get("status", {}).get("conditions", [])
    return next((each["reason"] for each in conditions if each["type"] == condition), None)


def pods_of(cluster, namespace, name):
    return cluster.list("Pod", namespace, f"functionName={name}")


def logs_of(cluster, namespace, name):
    urls = [
        cluster.url("Pod", namespace, pod["metadata"]["name"]) + "/log" for pod in pods_of(cluster, namespace, name)
    ]
    return "".join(cluster.api.get(url, params={"container": "python"}).text for url in urls)


def signed(cluster, service, method, url, namespace=None, age=0, **options):
    """A request with Fission's internal signature for `service`, made `age` seconds ago."""
    master = base64.b64decode(cluster.get("Secret", "fission", "fission-internal-auth")["data"]["secret"])
    info = ":".join(filter(None, ("fission-internal-v1", service, namespace)))
    key = hmac.digest(hmac.digest(bytes(32), master, "sha256"), info.encode() + b"\x01", "sha256")
    request = http.build_request(method, url, **options)
    stamp = int(time.time()) - age
    lines = method, request.url.raw_path.decode(), hashlib.sha256(request.read()).hexdigest(), str(stamp // 60 * 60)
    request.headers["X-Fission-Auth-Timestamp"] = str(stamp)
    request.headers["X-Fission-Auth-Signature"] = hmac.digest(key, "\n".join(lines).encode(), "sha256").hex()
    request.headers.update({"X-Fission-Auth-Namespace": namespace} if namespace else {})
    return request


ECHO = """
import os
from flask import request

def main():
    print("called", request.method, request.full_path, request.headers.get("X-Fission-Timer-Name"), flush=True)
    return {"path": request.path, "query": request.query_string.decode(), "body": request.get_data(as_text=True),
            "headers": dict(request.headers), "pid": os.getpid()}
"""
