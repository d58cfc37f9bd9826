"""Every operation in the OpenAPI document: as each caller who must be refused, and with generated input."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.console.harness import retire, unique
from tests.console.samples import create, leftovers, ok, refusal, says, zipped

PUBLIC = {"/health", "/console/health", "/readyz", "/metrics", "/console/api/auth/methods"}
PRIVATE = "only-the-owner-knows"
VARIABLE = "only-editors-know"
FUNCTION = "victim"
# These two take a token or a session, and change nothing in a workspace.
SIGN_IN, SIGN_OUT = "/console/api/auth", "/console/api/auth/logout"
NOT_FOR_VIEWERS = {"/console/api/functions/{name}/envvars", "/console/api/stats/dashboard-url"}
TRIGGER = {"name": FUNCTION, "functionName": FUNCTION}
# Each operation is sent those of these fields that it has, so that it is refused for the right reason.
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
    "changes": [{"path": "extra.txt", "text": "x"}],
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
    found = [(verb.upper(), path, about) for path, item in document["paths"].items() for verb, about in item.items()]
    return [(method, path, about | {"fields": json_fields(about, document)}) for method, path, about in found]


def json_fields(about, document):
    schema = about.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    named = document["components"]["schemas"]
    options = [named[each["$ref"].split("/")[-1]] if "$ref" in each else each for each in schema.get("anyOf", [schema])]
    return {field for each in options for field in each.get("properties", ())}


def send(client, method, template, about, **headers):
    path = re.sub(r"\{\w+\}", FUNCTION, template.replace("{revision}", "1"))
    if any(each["name"] == "path" and each.get("required") for each in about.get("parameters", ())):
        path += "&path=main.py" if "?" in path else "?path=main.py"
    types = about.get("requestBody", {}).get("content", {})
    if list(types) == ["multipart/form-data"]:
        body = {"files": {"archive": ("code.zip", zipped({"main.py": says("stranger")}))}}
    else:
        body = {"json": {key: BODY[key] for key in BODY if key in about["fields"]}} if types else {}
    return client.request(method, path, headers=headers, **body)


def walk(console):
    """Every route that needs sign-in. What makes something of the caller's own goes last."""
    walked = [operation for operation in operations(console) if operation[1] not in PUBLIC]
    assert len(walked) > 50
    return sorted(walked, key=lambda op: (op[0] == "POST" and "{" not in op[1], "functions" in op[1]))


def furnish(owner):
    code = f"def main():\n    print({PRIVATE!r}, flush=True)\n    return ''\n"
    create(owner, FUNCTION, code, env_vars={"A": PRIVATE, "B": VARIABLE})
    ok(owner.post("/timetriggers", json=TRIGGER | {"cron": "@every 24h"}))
    ok(owner.post("/kwtriggers", json=TRIGGER | {"resourceType": "job"}))
    ok(owner.post("/tokens", json={"name": FUNCTION}))
    ok(owner.post(f"/functions/{FUNCTION}/invoke"))


def state_of(cluster, owner):
    tokens = [token["name"] for token in ok(owner.get("/tokens"))]
    return ok(owner.get(f"/functions/{FUNCTION}"))["etag"], leftovers(cluster, owner.namespace), tokens


def assert_sees_nothing_of(owner, console, **headers):
    for method, path, about in walk(console):
        hints = headers | {"X-Namespace": owner.namespace}
        reply = send(console.http, method, f"{path}?namespace={owner.namespace}", about, **hints)
        assert PRIVATE not in reply.text and owner.namespace not in reply.text, (method, path)
        if path.endswith("/build"):
            assert ok(reply)["state"] == "idle"
        elif "{" in path:
            assert refusal(reply) == (404, "not_found"), (method, path)
        elif method == "GET" and reply.is_success:
            assert FUNCTION not in reply.text, path


@pytest.fixture(scope="module")
def team(console, cluster):
    """An editor at work in a team's workspace, which holds a function, its triggers and an API token."""
    name = unique("team")
    with console.user() as editor:
        editor.join(name)
        furnish(editor)
        yield editor
    retire(cluster, editor.namespace)


def test_no_route_serves_the_anonymous_or_shows_another_tenants_things(console, cluster, users):
    owner, stranger = users(), users()
    furnish(owner)
    before = state_of(cluster, owner)
    for method, path, about in walk(console):
        assert refusal(send(console.http, method, path, about)) == (401, "unauthenticated"), (method, path)
    assert_sees_nothing_of(owner, console, **{"X-Test-Sub": stranger.sub})
    assert state_of(cluster, owner) == before


@pytest.mark.parametrize("signs_in_with", ["group", "API token"])
def test_a_viewer_reads_all_but_secrets_and_changes_nothing(console, cluster, team, signs_in_with):
    if signs_in_with == "group":
        viewer = {"X-Test-Sub": unique("viewer"), "X-Test-Groups": f"/{team.team}/viewers", "X-Workspace": team.team}
    else:
        token = ok(team.post("/tokens", json={"name": "reader", "role": "viewer"}))["token"]
        viewer = {"Authorization": f"Bearer {token}"}
    before = state_of(cluster, team)
    editor = {name: value for name, value in team.headers.items() if name.startswith("x-")}
    for method, path, about in walk(console):
        reply = send(console.http, method, path, about, **viewer)
        assert VARIABLE not in reply.text, (method, path)
        if path == SIGN_OUT:
            assert reply.status_code == 401
        elif path in {SIGN_IN, "/console/api/ai/check"}:
            ok(reply)
        elif method != "GET" or path in NOT_FOR_VIEWERS:
            assert refusal(reply) == (403, "forbidden"), (method, path)
        else:
            assert reply.status_code == send(console.http, method, path, about, **editor).status_code, path
    assert PRIVATE in console.http.get(f"/console/api/functions/{FUNCTION}", headers=viewer).json()["code"]
    for spelling in ("envvars%0A", "%65nvvars", "envvars/"):
        address = f"/console/api/functions/{FUNCTION}/{spelling}"
        assert VARIABLE not in console.http.get(address, headers=viewer, follow_redirects=True).text
    assert state_of(cluster, team) == before


def test_a_member_of_another_team_gets_nothing_from_any_route(console, cluster, team, users):
    stranger, before = users(), state_of(cluster, team)
    stranger.join(unique("team"))
    token = {"Authorization": f"Bearer {ok(stranger.post('/tokens', json={'name': 'theirs'}))['token']}"}
    member = {name: stranger.headers[name] for name in ("X-Test-Sub", "X-Test-Groups")}
    for method, path, about in walk(console):
        for who, workspace in ((member, team.team), (member, team.namespace), (token, team.namespace)):
            reply = send(console.http, method, path, about, **who, **{"X-Workspace": workspace})
            assert refusal(reply) == ((401, "unauthenticated") if path == SIGN_OUT else (403, "forbidden")), path
    assert_sees_nothing_of(team, console, **member, **{"X-Workspace": stranger.team})
    assert state_of(cluster, team) == before


def test_a_revoked_token_opens_no_route(console, cluster, team):
    bearer = {"Authorization": f"Bearer {ok(team.post('/tokens', json={'name': 'leaked'}))['token']}"}
    assert PRIVATE in console.http.get(f"/console/api/functions/{FUNCTION}", headers=bearer).text
    ok(team.delete("/tokens/leaked"))
    before = state_of(cluster, team)
    for method, path, about in walk(console):
        assert refusal(send(console.http, method, path, about, **bearer)) == (401, "unauthenticated"), (method, path)
    assert state_of(cluster, team) == before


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
        '[parameters]\n"path.name" = "target"\n"query.follow" = "false"\n"header.X-Workspace" = ""\n'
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
