"""Where functions come from and go to: the Go service before the console, and Pulumi after it."""

import io
import json
import zipfile

from tests.console.harness import unique
from tests.console.samples import (
    HANDLERS,
    as_the_go_service_wrote_it,
    create,
    leftovers,
    ok,
    refusal,
    says,
    serves,
    zipped,
)
from tests.provider.stacks import Stack
from tests.support import eventually

GREETER = "import os\ndef main():\n    return os.environ.get('GREETING', 'no variables')\n"
PAST = "2020-01-01T00:00:00Z"


def test_functions_of_the_go_service_are_listed_read_updated_and_reaped(cluster, users, reaper):
    user, route = users(reaper), f"/{unique('old')}"
    ok(user.get("/ns/status"))
    variables = {"GREETING": "from an annotation"}
    wrapper = "module.exports = async () => ({ status: 200, body: 'wrapped' });\n"
    notes = {"expires_at": "2999-01-01T00:00:00+03:00", "fission-console/env-vars": variables}
    as_zip = {"fission-console/source-type": "archive"}
    cluster.apply(
        *as_the_go_service_wrote_it(user.namespace, "py", GREETER, route=route, annotations=notes),
        *as_the_go_service_wrote_it(
            user.namespace, "js", zipped({"main.js": wrapper}), route=f"{route}-js", language="nodejs"
        ),
        *as_the_go_service_wrote_it(
            user.namespace, "zip", zipped({"main.py": says("zip")}), route=f"{route}-zip", annotations=as_zip
        ),
    )
    listed = {function["name"]: function for function in ok(user.get("/functions"))}
    assert {name: (f["language"], f["source_type"], f["route"], f["read_only"]) for name, f in listed.items()} == {
        "py": ("python", "code", route, False),
        "js": ("nodejs", "code", f"{route}-js", False),
        "zip": ("python", "archive", f"{route}-zip", False),
    }
    read = ok(user.get("/functions/py"))
    assert (read["code"], read["env_vars"], read["expires_at"]) == (GREETER, variables, "2998-12-31T21:00:00Z")
    assert ok(user.get("/functions/js"))["code"] == wrapper
    serves(reaper.http, f"/fn{route}", "no variables")

    ok(user.put("/functions/py/code", json={"code": GREETER + "# edited\n"}))
    serves(reaper.http, f"/fn{route}", "from an annotation")
    assert cluster.get("HTTPTrigger", user.namespace, "py-route")["spec"]["relativeurl"] == route
    assert "from an annotation" not in json.dumps(cluster.get("Function", user.namespace, "py"))
    ok(user.put("/functions/js/envvars", json={"env_vars": variables}))
    serves(reaper.http, listed["js"]["url"], "wrapped")
    serves(reaper.http, ok(user.post("/functions/zip/clone", json={"new_name": "copy"}))["url"], "zip")

    for name in [*listed, "copy"]:
        cluster.patch("Function", user.namespace, name, {"metadata": {"annotations": {"expires_at": PAST}}})
    eventually(lambda: leftovers(cluster, user.namespace) == set())


def test_pulumi_import_adopts_a_function_which_the_console_then_leaves_alone(cluster, user, tmp_path):
    url = create(user, "hello", timeout=30)["url"]
    stack = Stack(tmp_path / "project", cluster)
    stack.write("")
    stack.pulumi("import", "fission:index:App", "hello", f"{user.namespace}/hello", "--yes", "--out", "__main__.py")
    assert stack.preview().changes == {}

    program = stack.dir / "__main__.py"
    program.write_text(program.read_text().replace("return 'hello'", "return 'from pulumi'"))
    assert stack.up().changes == {"hello": "update"}
    serves(user, url, "from pulumi")
    read = ok(user.get("/functions/hello"))
    assert (read["read_only"], read["code"]) == (True, says("from pulumi"))
    assert read["owner"].endswith("hello")
    edits = {
        "code": {"code": says("console")},
        "timeout": {"timeout": 5},
        "envvars": {"env_vars": {"A": "b"}},
        "ttl": {"ttl": "1s"},
        "route": {"route": "/moved"},
    }
    for path, body in edits.items():
        assert refusal(user.put(f"/functions/hello/{path}", json=body)) == (409, "read_only")
    assert refusal(user.post("/functions/hello/rollback", json={"revision": 1})) == (409, "read_only")
    assert refusal(user.delete("/functions/hello")) == (409, "read_only")
    ok(user.post("/functions/hello/clone", json={"new_name": "mine"}))
    assert ok(user.get("/functions/mine"))["read_only"] is False


def test_the_exported_project_adopts_the_tenants_functions(cluster, user, tmp_path):
    url = create(user, "greeter", GREETER, env_vars={"GREETING": "a secret value"})["url"]
    create(user, "node", HANDLERS["nodejs"], language="nodejs", methods=["PUT"])
    create(user, "passing", ttl="1h")
    files = {"main.py": "from more import main\n", "more.py": says("zip")}
    ok(user.post("/functions", data={"name": "zip"}, files={"archive": ("a.zip", zipped(files))}))
    listed = [{"path": path, "text": text} for path, text in files.items()]
    ignoring = {"changes": [{"path": ".fissionignore", "text": "more.py\n"}], "verify": False}
    ok(user.post("/functions", json={"name": "kept", "verify": False, "files": listed}))
    ok(user.patch("/functions/kept/files", json=ignoring))

    reply = user.get("/export").raise_for_status()
    assert reply.headers["Content-Type"] == "application/zip"
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        texts = {name: archive.read(name).decode(errors="replace") for name in archive.namelist()}
        archive.extractall(tmp_path / "project")
    assert "a secret value" not in str(texts)
    assert "passing" in texts["README.md"]

    stack = Stack(tmp_path / "project", cluster, user.namespace)
    assert stack.up().changes == {"greeter": "import", "node": "import", "zip": "import", "kept": "import"}
    assert stack.preview().changes == {}
    serves(user, url, "a secret value")
