"""A function's files, read, changed and downloaded through the API."""

import base64
import hashlib
import io
import random
import zipfile

import pytest

from console_api.functions.file_changes import tree_of
from console_api.functions.project import Project
from console_api.functions.schemas import NewFile
from pulumi_fission.core import ownership
from pulumi_fission.core.apps import Revision
from pulumi_fission.core.kinds.code import Source
from pulumi_fission.core.packaging import LANGUAGES, detect_language
from pulumi_fission.templates import TEMPLATES
from tests.console.harness import retire, unique
from tests.console.samples import as_the_go_service_wrote_it, create, ok, refusal, says, serves, zipped
from tests.support import eventually

MIB = 2**20
LOGO = b"\x89PNG\r\n\x1a\n\0" + bytes(range(256))
PAGE = "\ufeff<script>alert(1)</script>\r\n"
IMPORTS = "from lib.words import WORD\ndef main():\n    return WORD\n"


@pytest.fixture(scope="module")
def author(console, cluster):
    with console.user() as user:
        yield user
    retire(cluster, user.namespace)


def encoded(content):
    return base64.b64encode(content).decode()


def patch(user, name, *changes, headers=None, **fields):
    """Loading is tested apart, and a call shows it too."""
    body = {"changes": changes, "verify": False} | fields
    return user.patch(f"/functions/{name}/files", json=body, headers=headers)


def listed(user, name, **params):
    return {file["path"]: file for file in ok(user.get(f"/functions/{name}/files", params=params))["files"]}


def test_a_project_is_edited_downloaded_and_rolled_back_with_its_bytes_and_modes(author):
    files = [
        {"path": "app.py", "text": IMPORTS},
        {"path": "lib\\words.py", "text": "WORD = 'one'\n"},
        {"path": "logo.png", "base64": encoded(LOGO)},
        {"path": "run.sh", "text": "#!/bin/sh\n", "mode": "755"},
        {"path": "cafe\u0301.html", "text": PAGE},
    ]
    ok(author.post("/functions", json={"name": "shop", "files": files, "verify": False}))
    made = ok(author.get("/functions/shop"))
    first = ok(author.get("/functions/shop/files"))
    assert (first["language"], first["handler_file"], first["entrypoint"]) == ("python", "app.py", "app.main")
    assert [(f["path"], f["mode"], f["binary"], f["text"]) for f in first["files"]] == [
        ("app.py", "644", False, IMPORTS),
        ("café.html", "644", False, PAGE),
        ("lib/words.py", "644", False, "WORD = 'one'\n"),
        ("logo.png", "644", True, None),
        ("run.sh", "755", False, "#!/bin/sh\n"),
    ]
    page = author.get("/functions/shop/file", params={"path": "café.html"})
    assert (page.content, page.headers["content-type"]) == (PAGE.encode(), "application/octet-stream")
    assert page.headers["content-disposition"].startswith("attachment;")
    assert refusal(author.get("/functions/shop/file", params={"path": "fission_adapter.json"})) == (404, "not_found")

    large = random.Random(1).randbytes(9 * MIB)
    changes = [
        {"path": "lib/words.py", "text": "WORD = 'two'\n"},
        {"path": "run.sh", "text": "#!/bin/bash\n"},
        {"path": "img/logo.png", "from": "logo.png"},
        {"path": "logo.png", "delete": True},
        {"path": "app.py", "delete": True},
        {"path": "web/shop.py", "from": "app.py"},
        {"path": "model.bin", "base64": encoded(large)},
    ]
    seen = {"If-Match": first["etag"]}
    changed = ok(patch(author, "shop", *changes, headers=seen))
    assert (changed["revision"], changed["entrypoint"], changed["uid"]) == (2, "web.shop.main", made["uid"])
    assert refusal(patch(author, "shop", {"path": "late.txt", "text": ""}, headers=seen)) == (412, "stale")
    serves(author, made["url"], "two")
    second = listed(author, "shop")
    assert second["img/logo.png"]["sha256"] == hashlib.sha256(LOGO).hexdigest()
    assert (second["run.sh"]["mode"], second["model.bin"]["size"], "logo.png" in second) == ("755", 9 * MIB, False)

    download = author.get("/functions/shop/archive", params={"revision": 1})
    assert download.headers["content-disposition"] == 'attachment; filename="shop-r1.zip"'
    with zipfile.ZipFile(io.BytesIO(download.content)) as archive:
        assert (archive.read("logo.png"), archive.getinfo("run.sh").external_attr >> 16) == (LOGO, 0o100755)
    ok(author.put("/functions/shop/archive", files={"archive": download.content}, data={"verify": "false"}))
    assert list(listed(author, "shop").values()) == first["files"]

    back = ok(author.post("/functions/shop/rollback", json={"revision": 2}))
    assert (back["revision"], back["rolled_back_from"], listed(author, "shop")) == (2, 3, second)
    assert [r["rolled_back_from"] for r in ok(author.get("/functions/shop/revisions"))] == [None, 3, None]
    from_old = ok(patch(author, "shop", {"path": "main.py", "text": says("not the handler")}, base_revision=1))
    assert (from_old["revision"], from_old["rolled_back_from"], from_old["entrypoint"]) == (4, None, "app.main")
    assert "The handler is still app.main" in from_old["warnings"][0]
    assert ok(patch(author, "shop", entrypoint=""))["revision"] == 5
    serves(author, made["url"], "not the handler")


def test_one_file_grows_a_second_and_is_one_file_again_without_it(author):
    url = create(author, "small", verify=False, timeout=5)["url"]
    deps = {"path": "requirements.txt", "text": "# none yet\n"}
    assert ok(patch(author, "small", deps))["source_type"] == "code"
    assert ok(patch(author, "small", deps))["revision"] == 2
    words = {"path": "lib/words.py", "text": "WORD = 'grown'\n"}
    assert ok(patch(author, "small", words, {"path": "main.py", "text": IMPORTS}))["source_type"] == "archive"
    serves(author, url, "grown")
    ok(patch(author, "small", {"path": "lib/words.py", "delete": True}, {"path": "main.py", "text": says("small")}))
    read = ok(author.get("/functions/small"))
    assert (read["source_type"], read["code"], read["deps"], read["files"]) == ("code", says("small"), deps["text"], [])

    assert refusal(author.put("/functions/small/timeout", json={})) == (400, "invalid_input")
    assert (read["timeout"], ok(author.put("/functions/small/timeout", json={"timeout": None}))["timeout"]) == (5, 0)
    ok(author.delete("/functions/small"))
    create(author, "small", verify=False)
    assert ok(author.get("/functions/small"))["uid"] != read["uid"]


def test_the_go_consoles_zip_keeps_every_file_that_is_not_touched(author, cluster):
    ok(author.get("/ns/status"))
    files = {"site/main.py": says("old"), "site/.fissionignore": "*.png\n", "site/logo.png": LOGO}
    notes = {"fission-console/source-type": "archive"}
    route = f"/{unique('old')}"
    cluster.apply(*as_the_go_service_wrote_it(author.namespace, "old", zipped(files), route=route, annotations=notes))
    before = listed(author, "old")
    assert before.keys() == files.keys()
    url = ok(patch(author, "old", {"path": "site/main.py", "text": says("new")}))["url"]
    serves(author, url, "new")
    after = listed(author, "old")
    assert [path for path in after if after[path] != before[path]] == ["site/main.py"]
    assert listed(author, "old", revision=1) == before

    owner = {ownership.OWNER: "urn:pulumi:dev::shop::fission:index:App::old#1"}
    cluster.patch("Function", author.namespace, "old", {"metadata": {"annotations": owner}})
    assert listed(author, "old") == after
    assert refusal(patch(author, "old", {"path": "more.txt", "text": ""})) == (409, "read_only")


@pytest.fixture(scope="module")
def steady(author):
    files = [{"path": "main.py", "text": says("steady")}, {"path": "lib/a.py", "text": ""}]
    ok(author.post("/functions", json={"name": "steady", "files": files, "verify": False}))
    yield "steady"
    assert ok(author.get("/functions/steady"))["revision"] == 1


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ([{"path": "../x", "text": ""}], "not a path inside"),
        ([{"path": "/etc/x", "text": ""}], "not a path inside"),
        ([{"path": "C:\\x", "text": ""}], "drive"),
        ([{"path": "a\nb", "text": ""}], "control character"),
        ([{"path": "a.py ", "text": ""}], "space"),
        ([{"path": "x" * 256, "text": ""}], "too long"),
        ([{"path": "x", "text": ""}, {"path": "./x", "text": ""}], "twice"),
        ([{"path": "Main.py", "text": ""}], "letter case"),
        ([{"path": "LIB/b.py", "text": ""}], "letter case"),
        ([{"path": "lib", "text": ""}], "both a file and a folder"),
        ([{"path": "main.py/x", "text": ""}], "both a file and a folder"),
        ([{"path": "lib", "delete": True}], "is a folder"),
        ([{"path": "gone", "delete": True}], "no such file"),
        ([{"path": "x", "from": "gone"}], "no such file"),
        ([{"path": "x", "mode": "755"}], "no such file"),
        ([{"path": "main.py", "mode": "777"}], "mode"),
        ([{"path": "x", "base64": "!!"}], "Base64"),
        ([{"path": "x", "text": "", "base64": ""}], "either"),
        ([{"path": "main.py", "text": "", "delete": True}], "deleted"),
        ([{"path": "x"}], "give text"),
        ([{"path": "main.py", "delete": True}, {"path": "lib/a.py", "delete": True}], "no files"),
    ],
)
def test_a_bad_change_is_refused_by_name(author, steady, changes, named):
    reply = patch(author, steady, *changes)
    assert refusal(reply) == (400, "invalid_input")
    assert named in reply.json()["detail"]


def test_files_past_the_zips_limit_are_refused(author, steady):
    reply = patch(author, steady, {"path": "big", "base64": encoded(random.Random(2).randbytes(32 * MIB))})
    assert refusal(reply) == (413, "too_large")
    assert "32 MiB" in reply.json()["detail"]
    assert refusal(patch(author, steady, base_revision=7)) == (404, "not_found")


def test_the_templates_are_those_of_the_command_line_and_can_be_deployed(author):
    templates, again = ({each["id"]: each for each in ok(author.get("/templates"))} for _ in range(2))
    assert templates.keys() == TEMPLATES.keys()
    assert [name for name in templates if templates[name] != again[name]] == ["django"]  # Its secret key.
    for name, template in templates.items():
        tree = tree_of([NewFile(**file) for file in template["files"]])
        assert {template["handler_file"], template["open_file"]} <= set(tree.paths)
        assert detect_language(tree).name == template["language"]
        revision = Revision(1, "pkg", digest=tree.digest)
        assert Project.of(Source.of_tree(tree), revision, template["language"]).handler_file == template["handler_file"]
        assert (template["kind"] == "handler") == (name in LANGUAGES)
    fields = {"files": templates["python"]["files"], "env_vars": {"GREETING": "Hi"}, "verify": False}
    url = ok(author.post("/functions", json={"name": "started"} | fields))["url"]
    eventually(lambda: "Hi" in author.get(url).text)

    flask = "from flask import Flask\napp = Flask(__name__)\n"
    assert "now a web application" in ok(patch(author, "started", {"path": "main.py", "text": flask}))["warnings"][0]
    both = {"name": "both", "files": fields["files"], "code": "x"}
    assert "either files" in author.post("/functions", json=both).json()["detail"]


def test_a_function_of_no_known_language_is_one_file_that_can_be_edited(author, cluster):
    ok(author.get("/ns/status"))
    environment, *rest = as_the_go_service_wrote_it(author.namespace, "bare", "echo 1", route=f"/{unique('bare')}")
    environment["metadata"]["name"] = rest[0]["spec"]["environment"]["name"] = "own"
    environment["spec"] |= {"runtime": {"image": "example.test/own"}, "poolsize": 0}
    cluster.apply(environment, *rest)
    assert listed(author, "bare")["code"]["text"] == "echo 1"
    ok(patch(author, "bare", {"path": "code", "text": "echo 2"}))
    assert ok(author.get("/functions/bare"))["code"] == "echo 2"
    ok(patch(author, "bare", {"path": "b.sh", "text": "", "mode": "755"}, entrypoint="code"))
    assert {path: file["mode"] for path, file in listed(author, "bare").items()} == {"b.sh": "755", "code": "644"}
