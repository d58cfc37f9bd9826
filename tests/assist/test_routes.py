"""The /ai routes of real console processes, with a mock of the language model."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from console_api.assist.model_api import ModelApi
from console_api.assist.settings import AssistSettings
from console_api.shared.errors import ApiError
from tests.assist.model_mock import KEY, PIECES, running_model
from tests.console.harness import running_console
from tests.packaging.zipping import make_zip
from tests.support import eventually

DAILY_TOKENS = 20_000
MIB = 2**20


@pytest.fixture(scope="module")
def model():
    with running_model() as server:
        yield server


@pytest.fixture(scope="module")
def start(cluster, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("assist")
    settings = {"ASSISTANT_BASE_URL": model.url, "ASSISTANT_MODEL": "mock/one", "ASSISTANT_DAILY_TOKENS": DAILY_TOKENS}
    settings |= {"CHECK_TIMEOUT": "60s", "CHECK_ARCHIVE_TIMEOUT": "5m"}
    return lambda key: running_console(cluster, folder, ASSISTANT_API_KEY=key, **settings)


@pytest.fixture(scope="module")
def console(start):
    with start(KEY + "\n") as running:
        yield running
        assert KEY not in running.log
        assert "console_api/assist/" not in running.log  # no traceback of these routes


@pytest.fixture(scope="module")
def user(console):
    with console.user() as signed_in:
        yield signed_in


def events(lines):
    return (json.loads(line.removeprefix("data: ")) for line in lines if line)


def ask(user, prompt, **fields):
    reply = user.post("/ai/ask", json={"prompt": prompt, **fields})
    assert reply.status_code == 200, reply.text
    assert reply.headers["content-type"].startswith("text/event-stream")
    return list(events(reply.iter_lines()))


def spent(user):
    return user.get("/ai/status").json()["spent_tokens"]


def upload(user, route, entries, **fields):
    return user.post(f"/ai/{route}", files={"archive": ("fn.zip", make_zip(entries))}, data=fields)


def test_check(user):
    assert user.post("/ai/check", json={"language": "Python", "code": "x = 1"}).json()["ok"] is True
    result = user.post("/ai/check", json={"language": "python", "code": "x = 1\nx = (\n"}).json()
    assert result["errors"] == [{"line": 2, "column": 5, "message": "'(' was never closed"}]
    assert user.post("/ai/check", json={"language": "cobol", "code": ""}).status_code == 400
    assert user.post("/ai/check", json={"language": "python", "code": "é" * (MIB // 2 + 1)}).status_code == 413


def test_lint_checks_each_file_and_names_what_it_skipped(user):
    entries = {
        "fn/a.py": "#" * (2 * MIB - 100),
        "fn/lib/bad.py": "\ndef f(:",
        "fn/main.py": "def main(): pass\n" + "#" * 200,
        "fn/notes.txt": "(",
        "fn/vendor/x/bad.py": "(",
        "fn/vendor/y/bad.py": "(",
    }
    result = upload(user, "lint-archive", entries).json()
    assert [(error["file"], error["line"]) for error in result["errors"]] == [("lib/bad.py", 2)]
    assert result["checked"] == ["main.py", "lib/bad.py"]
    assert {each["file"]: each["reason"] for each in result["skipped"]} == {
        "a.py": "past the limit of 2 MiB unpacked",
        "vendor/": "installed dependencies",
    }
    wanted = {"ok": False, "language": "python", "entrypoint": "main.main", "entrypoint_exists": True}
    assert wanted.items() <= result.items()


@pytest.mark.parametrize(
    ("entries", "fields", "exists", "matches", "cause"),
    [
        ({"main.go": "func Handler(w http.ResponseWriter, r *http.Request) {}"}, {"language": "go"}, True, True, None),
        ({"main.py": "def main(): pass"}, {"entrypoint": "main.run"}, False, True, "does not seem to define run"),
        ({"main.py": "def main(): pass"}, {"entrypoint": "app.main"}, False, True, "'app.py', which is missing"),
        ({"main.py": "def main(): pass"}, {"language": "ruby"}, False, False, "holds Python code, not Ruby"),
        ({"main.py": "#" * 3 * MIB}, {}, None, True, None),
        ({"main.js": "exports.main = 1", "package.json": "{"}, {}, False, True, "package.json is not valid JSON"),
        ({"README.md": ""}, {}, False, False, "language cannot be told"),
    ],
)
def test_lint_checks_the_entrypoint_and_the_language(user, entries, fields, exists, matches, cause):
    result = upload(user, "lint-archive", entries, **fields).json()
    assert (result["entrypoint_exists"], result["language_matches"], result["ok"]) == (exists, matches, not cause)
    assert not cause or cause in result["errors"][-1]["message"]


def test_check_goes_by_the_files_path(user):
    result = user.post("/ai/check", json={"language": "nodejs", "path": "package.json", "code": '{\n"a": }'}).json()
    assert (result["ok"], result["errors"][0]["line"], result["checked"]) == (False, 2, True)
    assert user.post("/ai/check", json={"path": "notes.md", "code": "("}).json()["checked"] is False
    assert user.post("/ai/check", json={"code": "1"}).status_code == 400


@pytest.mark.parametrize(
    ("entries", "line"),
    [
        ({"main.js": "exports.main = 1", "package.json": '{\n"a": }'}, 2),
        ({"main.py": "def main(): pass", "requirements.txt": "six\n\nnot one!\n"}, 3),
    ],
)
def test_lint_gives_the_line_of_a_fault_in_the_dependency_file(user, entries, line):
    errors = upload(user, "lint-archive", entries).json()["errors"]
    assert [(error["file"], error["line"]) for error in errors] == [(list(entries)[1], line)]


def test_the_check_of_a_replacement_zip_uses_the_functions_entrypoint(user):
    entries = {"a.py": "def other(): pass", "jobs.py": "def run(): pass"}
    fields = {"name": "jobs", "language": "python", "entrypoint": "jobs.run", "verify": "false"}
    assert user.post("/functions", data=fields, files={"archive": make_zip(entries)}).status_code == 201
    assert upload(user, "lint-archive", entries).json()["ok"] is False
    for files, entrypoint, ok in [
        (entries, "jobs.run", True),
        (entries | {"jobs.py": "def walk(): pass"}, "jobs.run", False),
        ({"main.py": "def main(): pass"}, "main.main", True),
    ]:
        result = upload(user, "lint-archive", files, function="jobs").json()
        deploy = user.put("/functions/jobs/archive", data={"verify": "false"}, files={"archive": make_zip(files)})
        assert (result["entrypoint"], result["ok"], deploy.is_success) == (entrypoint, ok, ok)
    assert upload(user, "lint-archive", entries, function="absent").status_code == 404
    user.delete("/functions/jobs")


def test_the_model_is_shown_a_project_without_its_secrets(user, model):
    files = {
        "a.py": "#" * 59_990,
        ".env": "TOKEN=hidden",
        "requirements.txt": "-i https://me:hidden@index.example/simple",
        "uv.lock": "hidden",
        "lib/deep/db.py": "raise ValueError",
        "main.py": "import lib.deep.db",
    }
    error = 'File "lib/deep/db.py", line 1'
    listed = [{"path": path, "text": text} for path, text in files.items()]
    done = ask(user, "please", mode="fix", language="python", files=listed, path="main.py", error=error)[-1]
    system, question = (message["content"] for message in model.requests[-1][1]["messages"])
    assert "```python path=" in system
    assert "exactly one" not in system
    assert question.startswith(
        "The file main.py, which I have open:\n```\nimport lib.deep.db\n```\n\n"
        "The file lib/deep/db.py:\n```\nraise ValueError\n```"
    )
    assert (error in question, "hidden" in question) == (True, False)
    assert done["left_out"] == [".env", "a.py", "requirements.txt", "uv.lock"]


def test_an_empty_answer_is_an_error_with_a_message(user):
    assert ask(user, "silent")[-1]["error"] == "empty_answer"
    whole = user.post("/ai/ask", json={"prompt": "silent", "stream": False})
    assert (whole.status_code, "empty answer" in whole.json()["detail"]) == (502, True)


def test_a_bad_upload_is_refused(user):
    for route in ("lint-archive", "explain-archive"):
        assert "escapes its folder" in upload(user, route, {"../main.py": ""}).json()["detail"]
        assert user.post(f"/ai/{route}", files={"archive": ("a", b"text")}).status_code == 400
        assert user.post(f"/ai/{route}", json={}).status_code == 400


def test_an_answer_arrives_while_the_model_is_still_writing(user, model):
    before = spent(user)
    with user.stream("POST", "/ai/ask", json={"prompt": "held"}) as reply:
        received = events(reply.iter_lines())
        assert next(received) == {"delta": PIECES[0]}
        assert spent(user) > before + 4096
        model.release.set()
        assert list(received) == [
            *({"delta": piece} for piece in PIECES[1:]),
            {"done": True, "truncated": False, "tokens": 42},
        ]
    assert spent(user) == before + 42


@pytest.mark.parametrize("how", ["plain", "newer", "whole", "long"])
def test_an_answer_as_one_document(user, how):
    answer = user.post("/ai/ask", json={"prompt": how}, headers={"Accept": "application/json"}).json()
    assert (answer["answer"], answer["truncated"]) == ("".join(PIECES), how == "long")
    assert answer["tokens"] > 0


def test_the_model_is_told_the_handler_form_and_nothing_of_the_tenant(user, model):
    history = [{"role": "user", "content": "earlier"}, {"role": "assistant", "content": "reply"}]
    ask(user, "please", mode="FIX", language="go", code="a ``` b", error="undefined: x", history=history)
    headers, body = model.requests[-1]
    system, *earlier, question = body["messages"]
    assert (body["model"], earlier) == ("mock/one", history)
    assert "func Handler(w http.ResponseWriter" in system["content"]
    assert "whole file" in system["content"]
    assert question["content"] == "My code:\n````\na ``` b\n````\n\nThe error:\n```\nundefined: x\n```\n\nplease"
    assert user.sub not in str((headers, body))
    for mode in ("generate", "explain", "code", "chat"):
        assert ask(user, "please", mode=mode, language="perl", code="1")[-1]["done"]
    assert len({request["messages"][0]["content"] for _, request in model.requests[-4:]}) == 4


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"mode": "fix", "language": "go"},
        {"mode": "x", "prompt": "a"},
        {"prompt": "a", "history": [{"role": "system", "content": "x"}]},
    ],
)
def test_an_incomplete_question_is_refused(user, body):
    assert user.post("/ai/ask", json=body).status_code == 400


def test_explain_sends_at_most_20_kb_of_source_files(user, model):
    entries = {
        ".env": "TOKEN=hidden",
        "requirements.txt": "# hidden",
        "a.py": "# é\n" * 9000,
        "main.py": "def main(): 1",
    }
    assert upload(user, "explain-archive", entries, stream="false").json()["answer"] == "".join(PIECES)
    question = model.requests[-1][1]["messages"][-1]["content"]
    excerpt = question.split("```")[1].strip()
    assert excerpt.startswith("--- main.py ---\ndef main(): 1")
    assert 19_900 < len(excerpt.encode()) <= 20_000
    assert "hidden" not in question


def test_a_refusal_by_the_model_is_free_and_never_quoted(user):
    before = spent(user)
    denied = user.post("/ai/ask", json={"prompt": "denied"})
    assert (denied.status_code, denied.json()["error"]) == (502, "assistant_failed")
    assert KEY not in denied.text
    busy = user.post("/ai/ask", json={"prompt": "busy"})
    assert (busy.status_code, busy.headers["retry-after"]) == (429, "7")
    assert spent(user) == before


@pytest.mark.parametrize("how", ["cut", "fails", "garbage"])
def test_a_failure_half_way_ends_the_stream_with_an_error(user, how):
    first, last = ask(user, how)
    assert (first, last["error"]) == ({"delta": PIECES[0]}, "assistant_failed")
    assert KEY not in last["detail"]


def test_hanging_up_stops_the_model_and_costs_what_was_used(user, model):
    before = spent(user)
    with user.stream("POST", "/ai/ask", json={"prompt": "endless"}) as reply:
        next(reply.iter_lines())
    assert model.hung_up.wait(60)
    eventually(lambda: before < spent(user) < before + 4096)


async def test_a_model_that_never_ends_or_is_down_is_given_up_on():
    with running_model() as server:
        api = ModelApi(AssistSettings(assistant_base_url=server.url, assistant_timeout="300ms"), KEY)
        with pytest.raises(ApiError, match=r"did not finish within 0\.3 s"):
            [chunk async for chunk in api.complete([{"role": "user", "content": "endless"}], 1)]
    with pytest.raises(ApiError, match="could not be reached"):
        await anext(api.complete([], 1))
    await api.aclose()


def test_the_budget_is_for_each_tenant_and_shared_by_replicas(console, start, user, model):
    with console.user() as spender:
        assert spender.post("/ai/ask", json={"prompt": "word " * DAILY_TOKENS}).status_code == 413
        ask(spender, str(DAILY_TOKENS - 100))
    asked = len(model.requests)
    with start(KEY) as replica, replica.user(spender.sub) as same:
        refused = same.post("/ai/ask", json={"prompt": "more"})
    assert (refused.status_code, refused.json()["error"]) == (429, "budget_exceeded")
    assert 0 < int(refused.headers["retry-after"]) <= 86400
    assert len(model.requests) == asked
    assert ask(user, "more")[-1]["done"]


def test_without_a_key_the_assistant_is_off_and_checks_work(start, user):
    assert user.get("/ai/status").json()["configured"] is True
    with start("") as console, console.user(user.sub) as same:
        assert same.get("/ai/status").json()["configured"] is False
        for reply in [same.post("/ai/ask", json={"prompt": "hi"}), upload(same, "explain-archive", {"main.py": ""})]:
            assert (reply.status_code, reply.json()["error"]) == (409, "not_configured")
            assert "not configured" in reply.json()["detail"]
        assert same.post("/ai/check", json={"language": "python", "code": ""}).json()["ok"]


def test_the_manuals_command_runs(console):
    manual = (Path(__file__).parents[2] / "docs/assistant.md").read_text(encoding="utf-8")
    command = manual.split("```sh\n")[1].split("```")[0]
    printed = subprocess.check_output(["sh", "-c", command], env=os.environ | {"FISSION_CONSOLE_URL": console.url})
    assert json.loads(printed)["errors"][0]["line"] == 1
