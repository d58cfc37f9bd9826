"""Every operation in the OpenAPI document: anonymously, as another tenant, and with generated input."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.console.samples import create, leftovers, ok, refusal, says, zipped

PUBLIC = {"/health", "/console/health", "/readyz", "/metrics", "/console/api/auth/methods"}
PRIVATE = "only-the-owner-knows"
FUNCTION = "victim"
TRIGGER = {"name": FUNCTION, "functionName": FUNCTION}
# One body that suits every operation, so that each is refused for the right reason.
BODY = TRIGGER | {
    "language": "python",
    "code": says("stranger"),
    "timeout": 5,
    "ttl": "1s",
    "route": "/moved",
    "env_vars": {},
    "new_name": "copy",
    "revision": 1,
    "cron": "@every 1h",
    "resourceType": "pod",
    "queue": "jobs",
    "accessKey": "key",
    "secretKey": "secret",
}
# A generated dependency list would be installed from a package index.
NO_DEPENDENCIES = """import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict):
        case.body = {key: value for key, value in case.body.items() if str(key).lower() != "deps"}
"""


def operations(console):
    document = ok(console.http.get("/console/api/openapi.json"))
    return [(method.upper(), path, about) for path, item in document["paths"].items() for method, about in item.items()]


def send(client, method, template, about, **headers):
    path = re.sub(r"\{\w+\}", FUNCTION, template.replace("{revision}", "1"))
    types = about.get("requestBody", {}).get("content", {})
    if list(types) == ["multipart/form-data"]:
        body = {"files": {"archive": ("code.zip", zipped({"main.py": says("stranger")}))}}
    else:
        body = {"json": BODY} if types else {}
    return client.request(method, path, headers=headers, **body)


def test_no_route_serves_the_anonymous_or_shows_another_tenants_things(console, cluster, users):
    owner, stranger = users(), users()
    create(
        owner, FUNCTION, f"def main():\n    print({PRIVATE!r}, flush=True)\n    return ''\n", env_vars={"A": PRIVATE}
    )
    ok(owner.post("/timetriggers", json=TRIGGER | {"cron": "@every 24h"}))
    ok(owner.post("/kwtriggers", json=TRIGGER | {"resourceType": "job"}))
    ok(owner.post(f"/functions/{FUNCTION}/invoke"))
    before = ok(owner.get(f"/functions/{FUNCTION}"))["etag"], leftovers(cluster, owner.namespace)

    walked = [operation for operation in operations(console) if operation[1] not in PUBLIC]
    assert len(walked) > 40
    for method, path, about in walked:
        assert refusal(send(console.http, method, path, about)) == (401, "unauthenticated"), (method, path)
    # What makes something of the stranger's own goes last.
    for method, path, about in sorted(
        walked, key=lambda op: (op[0] == "POST" and "{" not in op[1], "functions" in op[1])
    ):
        hints = {"X-Test-Sub": stranger.sub, "X-Namespace": owner.namespace}
        reply = send(console.http, method, f"{path}?namespace={owner.namespace}", about, **hints)
        assert PRIVATE not in reply.text and owner.namespace not in reply.text, (method, path)
        if path.endswith("/build"):
            assert ok(reply)["state"] == "idle"
        elif "{" in path:
            assert refusal(reply) == (404, "not_found"), (method, path)
        elif method == "GET" and reply.is_success:
            assert FUNCTION not in reply.text, path
    assert (ok(owner.get(f"/functions/{FUNCTION}"))["etag"], leftovers(cluster, owner.namespace)) == before


def test_headers_and_errors_are_the_same_everywhere(console, user):
    origin = {"Origin": "https://app.example"}
    replies = [
        console.http.get(path, headers=origin) for path in ("/health", "/console/health", "/console/api/functions")
    ]
    assert [reply.text for reply in replies[:2]] == ["ok\n", "ok\n"]
    for reply in replies:
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["X-Frame-Options"] == "DENY"
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'self'")
        assert reply.headers["Referrer-Policy"] == "strict-origin-when-cross-origin"
        assert reply.headers["Permissions-Policy"] == "camera=(), microphone=()"
        assert reply.headers["Access-Control-Allow-Origin"] == "*"
    asked = {"Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "authorization,if-match"}
    assert console.http.options("/console/api/functions/x/code", headers=origin | asked).is_success
    assert refusal(user.get("/nothing/here")) == (404, "not_found")
    assert refusal(user.patch("/functions")) == (405, "method_not_allowed")
    assert refusal(user.put("/functions/x/code", content=b"{")) == (400, "invalid_input")
    by_bearer = console.http.get("/console/api/ns/debug", headers={"Authorization": f"bearer {user.sub}"})
    assert ok(by_bearer)["namespace"] == user.namespace


def test_schemathesis_finds_no_server_error(console, user, tmp_path):
    create(user, "target")
    # Known names get past the 404s. The function is not deleted, and its log not followed, so that the run goes on.
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"path.name" = "target"\n"query.follow" = "false"\n'
        '[[operations]]\ninclude-operation-id = ["delete_function", "update_ttl"]\n'
        'parameters = { "path.name" = "absent" }\n'
    )
    (tmp_path / "hooks.py").write_text(NO_DEPENDENCIES)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{console.url}/console/api/openapi.json"]
    command += ["--header", f"X-Test-Sub: {user.sub}", "--checks", "not_a_server_error", "--phases", "fuzzing"]
    command += ["--seed", "1", "--max-examples", "12", "--generation-database", "none", "--request-timeout", "120"]
    command += ["--suppress-health-check", "all", "--no-shrink"]
    env = os.environ | {"SCHEMATHESIS_HOOKS": "hooks"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    assert "Traceback" not in console.log
    assert not any(environment["builder_image"] for environment in ok(user.get("/environments")))
