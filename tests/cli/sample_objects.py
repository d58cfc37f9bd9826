"""Manifests of every Fission kind, as kubectl and Fission's CLI would leave them in a namespace."""

import base64
import io
import zipfile

from tests.support.clients import fission_object, python_function

KINDS = (
    *("Environment", "Package", "Function", "HTTPTrigger"),
    *("TimeTrigger", "MessageQueueTrigger", "KubernetesWatchTrigger", "CanaryConfig"),
)
HELLO = "from lib import word\r\n\r\ndef main():\r\n    return word.WORD\r\n"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            info = zipfile.ZipInfo(path)
            info.external_attr = (0o100755 if path.endswith(".sh") else 0o100644) << 16
            archive.writestr(info, content)
    return buffer.getvalue()


def literal(content):
    return {"type": "literal", "literal": base64.b64encode(content).decode()}


def every_kind(namespace, stored):
    """`stored` is the archive object of a zip in the storage service."""

    def make(kind, name, spec, **metadata):
        return fission_object(kind, namespace, name, spec, **metadata)

    def named(name):
        return {"name": name, "namespace": namespace}

    def package(name, environment="python", **spec):
        return make("Package", name, {"environment": named(environment), **spec})

    def function(name, package, strategy=None, /, **spec):
        execution = {"StrategyType": "execution", "ExecutionStrategy": strategy or {"ExecutorType": "poolmgr"}}
        code = {"packageref": named(package), "functionName": "main.main"}
        base = {"environment": named("python"), "package": code, "InvokeStrategy": execution}
        return make("Function", name, base | spec, labels={"team": "a"}, annotations={"note": 'a "quote"\n\\ é'})

    calls = {"functionref": {"type": "name", "name": "hello"}}
    weights = {"type": "function-weights", "name": "", "functionweights": {"hello": 90, "2nd": 10}}
    builder = {"image": "ghcr.io/fission/python-builder", "command": "build"}
    container = {
        "name": "web",
        "image": "nginx",
        "ports": [{"containerPort": 80}],
        "env": [{"name": "A", "value": "1"}],
    }
    hello = {"main.py": HELLO, "lib/word.py": "WORD = 'before'\n", ".env": "A=1", "run.sh": "true"}
    return [
        *python_function(namespace, "bare", "def main():\r\n    return 'bare'\r\n"),
        make(
            "Environment",
            "builds",
            {"version": 2, "runtime": {"image": "ghcr.io/fission/python-env"}, "builder": builder},
        ),
        make(
            "Environment", "jvm", {"version": 3, "keeparchive": True, "runtime": {"image": "ghcr.io/fission/jvm-env"}}
        ),
        package("hello-pkg", deployment=literal(zipped(hello))),
        package("stored", deployment=stored),
        package("built", "builds", source=literal(zipped({"main.py": "def main():\n    return 'built'\n"}))),
        package("vendored", "builds", deployment=literal(zipped({"main.py": "pass", "requirements.txt": "six"}))),
        package("jar", "jvm", deployment=literal(zipped({"META-INF/MANIFEST.MF": "x"}))),
        package("ignoring", deployment=literal(zipped({"main.py": "pass", ".fissionignore": "*.py"}))),
        package("remote", deployment={"type": "url", "url": "https://example.invalid/a.zip"}),
        function("hello", "hello-pkg", functionTimeout=30),
        function("2nd", "stored", {"ExecutorType": "newdeploy", "MaxScale": 3}, secrets=[named("keys")]),
        function(
            "web",
            "hello-pkg",
            {"ExecutorType": "container", "MaxScale": 1},
            environment={"namespace": ""},
            package={},
            podspec={"containers": [container], "terminationGracePeriodSeconds": 5},
        ),
        make("HTTPTrigger", "hello", {"relativeurl": f"/{namespace}/hello", "method": "GET", **calls}),
        make(
            "HTTPTrigger",
            "split",
            {"relativeurl": "", "prefix": f"/{namespace}/s", "methods": ["PUT"], "functionref": weights},
        ),
        make("TimeTrigger", "class", {"cron": "0 0 1 1 *", **calls}),
        make("MessageQueueTrigger", "orders", {"topic": "o", "messageQueueType": "kafka", "mqtkind": "keda", **calls}),
        make("KubernetesWatchTrigger", "jobs", {"namespace": namespace, "type": "Job", **calls}),
        make(
            "CanaryConfig",
            "rollout",
            {"trigger": "split", "newfunction": "2nd", "oldfunction": "hello", "duration": "1h"},
        ),
    ]
