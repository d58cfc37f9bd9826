"""A deploy that fails names its cause, its place in the user's files, and the revision that still serves."""

import json

import pytest

from tests.console.harness import retire
from tests.console.samples import create, ok, refusal, says, serves, zipped

# One file; a second file with a fault on line 2, where FAULT stands; and the first file once it uses the second.
GROWN = {
    "python": (says("one"), "lib/a.py", "\nWORD = FAULT\n", "from lib.a import WORD\ndef main():\n    return WORD\n"),
    "nodejs": (
        "module.exports = async () => 'one';\n",
        "lib/a.js",
        "\nexports.word = FAULT;\n",
        "const { word } = require('./lib/a.js');\nmodule.exports = async () => word;\n",
    ),
    "go": (
        'func Handler(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "one") }\n',
        "a.go",
        "\nvar word = strings.ToLower(FAULT)\n",
        "func Handler(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, word) }\n",
    ),
    "php": (
        "function handler() { return 'one'; }\n",
        "lib/a.php",
        "<?php\nconst WORD = FAULT;\n",
        "require __DIR__ . '/lib/a.php';\nfunction handler() { return WORD; }\n",
    ),
    "ruby": ("def handler = 'one'\n", "lib/a.rb", "\nWORD = FAULT\n", "require_relative 'lib/a'\ndef handler = WORD\n"),
    "perl": (
        "sub handler { 'one' }\n",
        "lib/A.pm",
        "package A; use strict;\nour $word = FAULT;\n1;\n",
        "use A;\nsub handler { $A::word }\n",
    ),
}


@pytest.fixture(scope="module")
def author(console, cluster):
    with console.user() as user:
        yield user
    retire(cluster, user.namespace)


def failure_of(reply, code):
    assert refusal(reply)[1] == code
    failure = reply.json()["failure"]
    assert "fission_adapter" not in json.dumps(failure)
    return failure


def place_of(failure):
    return failure["locations"][0]["path"], failure["locations"][0]["line"]


@pytest.mark.parametrize("language", GROWN)
def test_one_file_grows_a_second_which_fails_at_its_line_and_is_repaired(author, language):
    one, path, second, first = GROWN[language]
    url = create(author, language, one, language=language, verify=False)["url"]
    handler = ok(author.get(f"/functions/{language}/files"))["handler_file"]

    def deploy(text, **fields):
        changes = [{"path": handler, "text": first}, {"path": path, "text": text}]
        return author.patch(f"/functions/{language}/files", json={"changes": changes} | fields)

    failure = failure_of(deploy(second), "build_failed" if language == "go" else "load_failed")
    assert (place_of(failure), failure["serving_revision"]) == ((path, 2), 1)
    assert "FAULT" in failure["summary"]
    assert path in failure["log"]

    assert ok(deploy(second.replace("FAULT", '"two"'), verify=False))["revision"] == 2
    serves(author, url, "two")
    files = ok(author.get(f"/functions/{language}/files"))["files"]
    assert {file["path"]: file["text"] for file in files} == {handler: first, path: second.replace("FAULT", '"two"')}
    ok(author.delete(f"/functions/{language}"))


def test_code_that_cannot_load_fails_with_its_cause_however_it_is_sent(author):
    code = "\nimport absent\ndef main():\n    return 1\n"
    url = create(author, "steady", verify=False)["url"]
    new, as_zip = {"name": "never", "language": "python"}, {"archive": zipped({"top/main.py": code})}
    replies = [
        author.post("/functions", json=new | {"code": code}),
        author.post("/functions", json=new | {"files": [{"path": "main.py", "text": code}]}),
        author.post("/functions", data=new, files=as_zip),
        author.put("/functions/steady/code", json={"code": code}),
        author.put("/functions/steady/archive", files=as_zip),
    ]
    failures = [failure_of(reply, "load_failed") for reply in replies]
    assert {(f["summary"], place_of(f)) for f in failures} == {
        ("ModuleNotFoundError: No module named 'absent'", ("main.py", 2))
    }
    assert [failure["serving_revision"] for failure in failures] == [None, None, None, 1, 1]

    unparsed = failure_of(author.put("/functions/steady/code", json={"code": "\n\ndef main(:\n"}), "invalid_input")
    assert (place_of(unparsed), unparsed["serving_revision"]) == (("main.py", 3), 1)
    manifest = {"name": "never", "language": "nodejs", "code": "exports.main = () => 1", "deps": '{\n"a": }'}
    assert place_of(failure_of(author.post("/functions", json=manifest), "invalid_input")) == ("package.json", 2)
    raises = {"code": "def main():\n    return 1 / 0\n", "checks": [{"path": "/"}]}
    checked = failure_of(author.put("/functions/steady/code", json=raises), "smoke_test_failed")
    assert (place_of(checked), "answered 500" in checked["summary"]) == (("main.py", 2), True)
    serves(author, url, "steady")
