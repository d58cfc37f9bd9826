"""Functions to deploy, and ways to look at what became of them."""

import base64
import io
import json
import zipfile

from tests.support import eventually

# Each prints a line, and answers "<VERSION> <the variable GREETING>".
HANDLERS = {
    "python": """import os
def main(event, context):
    print("log line", flush=True)
    return {"body": "VERSION " + os.environ.get("GREETING", "-"), "status": 200}
""",
    "nodejs": """module.exports = async function (ctx) {
  console.log("log line");
  return { body: `VERSION ${process.env.GREETING ?? "-"}` };
};
""",
    "go": """func Handler(w http.ResponseWriter, r *http.Request) {
	fmt.Println("log line")
	fmt.Fprint(w, "VERSION "+cmp.Or(os.Getenv("GREETING"), "-"))
}
""",
    "php": """<?php
function handler($context) {
    error_log("log line");
    return "VERSION " . (getenv("GREETING") ?: "-");
}
""",
    "ruby": """def handler(context)
  warn "log line"
  "VERSION #{ENV.fetch("GREETING", "-")}"
end
""",
    "perl": """sub handler {
    print STDERR "log line\\n";
    return "VERSION " . ($ENV{GREETING} // "-");
}
""",
}


def says(text):
    return f"def main():\n    return {text!r}\n"


def ok(reply):
    assert reply.is_success, f"{reply.request.method} {reply.url.path}: {reply.status_code} {reply.text}"
    return reply.json()


def refusal(reply):
    body = reply.json()
    is_about_code = body.get("error") in ("build_failed", "load_failed", "smoke_test_failed") or (
        body.get("error") == "invalid_input" and body.get("failure", {}).get("locations")
    )
    assert body.keys() == {"error", "detail", *(["failure"] if is_about_code else [])}, reply.text
    return reply.status_code, reply.json()["error"]


def create(user, name, code=None, **fields):
    return ok(user.post("/functions", json={"name": name, "language": "python", "code": code or says(name)} | fields))


def serves(client, url, text):
    def check():
        reply = client.get(url)
        assert reply.text == text, f"{url}: {reply.status_code} {reply.text}"
        return True

    return eventually(check)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def leftovers(cluster, namespace):
    """Whatever a function, or a part of one, has left in the namespace."""
    kinds = ("Function", "Package", "HTTPTrigger", "TimeTrigger", "Environment", "Secret", "ConfigMap")
    found = {f"{kind}/{item['metadata']['name']}" for kind in kinds for item in cluster.list(kind, namespace)}
    return found - {"Secret/fission-internal-auth-keys", "ConfigMap/kube-root-ca.crt"}


def stored_archives(cluster, namespace):
    """The URLs at which the namespace's Packages keep their archives."""
    slots = [p["spec"].get(slot, {}) for p in cluster.list("Package", namespace) for slot in ("source", "deployment")]
    return {slot["url"] for slot in slots if slot.get("url")}


def as_the_go_service_wrote_it(namespace, name, content, *, route=None, language="python", annotations=None, **trigger):
    """A function with no adapter and no ownership annotations, whose trigger has the bare route."""

    def fission(kind, name, spec, **metadata):
        metadata |= {"name": name, "namespace": namespace}
        return {"apiVersion": "fission.io/v1", "kind": kind, "metadata": metadata, "spec": spec}

    environment = {"name": f"console-{language}-env", "namespace": namespace}
    image = {"python": "python-env", "nodejs": "node-env"}[language]
    pool = {"version": 3, "poolsize": 1, "runtime": {"image": f"ghcr.io/fission/{image}"}}
    literal = base64.b64encode(content if isinstance(content, bytes) else content.encode()).decode()
    package = {"environment": environment, "deployment": {"type": "literal", "literal": literal}}
    function = {
        "environment": environment,
        "package": {
            "packageref": {"name": f"{name}-pkg", "namespace": namespace},
            "functionName": {"python": "main.main", "nodejs": "main"}[language],
        },
        "InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "poolmgr"}},
    }
    trigger = {"functionref": {"type": "name", "name": name}, "relativeurl": route or "", "methods": ["GET"]} | trigger
    notes = {key: value if isinstance(value, str) else json.dumps(value) for key, value in (annotations or {}).items()}
    return [
        fission("Environment", environment["name"], pool, labels={"managed-by": "fission-console"}),
        fission("Package", f"{name}-pkg", package),
        fission("Function", name, function, annotations=notes),
        fission("HTTPTrigger", f"{name}-route", trigger),
    ]
