"""What people do in the console, in a real browser."""

import re
import subprocess
import threading
import zipfile

import pytest
from playwright.sync_api import expect

from tests.assist import model_mock
from tests.console.harness import unique
from tests.support import eventually
from tests.ui.editing import add_file
from tests.ui.pictures import keep_picture
from tests.ui.visitor import MARKUP, zip_of

ECHO = f"""import os
from flask import request

def main():
    print("log {MARKUP}", flush=True)
    parts = ["second", request.method, request.args.get("q"), request.headers.get("X-Note"), os.environ.get("NOTE")]
    return " ".join([*map(str, parts), request.get_data(as_text=True)]), 200, {{"Content-Type": "text/html"}}
"""


def returning(text):
    return f'def main():\n    return "{text}"\n'


@pytest.fixture
def editing(visit, owner):
    """A visitor on the page of a new function, and the function's name."""
    name = unique("fn")
    owner.post("/functions", json={"name": name, "language": "python", "code": returning("first")}).raise_for_status()
    visitor = visit()
    visitor.sign_in(owner.sub, f"/console/functions/{name}")
    expect(visitor.editor()).to_contain_text("first")
    return visitor, name


def test_a_function_from_first_run_to_deletion(visit, console):
    user, ada = console.user(), visit()
    page = ada.page

    ada.sign_in(user.sub)
    ada.sees("Deploy your first function")
    ada.inspect()
    page.get_by_role("radio", name="Python").check()
    ada.press("Deploy Python template")
    expect(page).to_have_url(re.compile("/console/functions/hello$"))
    ada.send_until("Hello, world!")
    expect(ada.region("Response")).to_contain_text(re.compile(r"200.*\d m?s.*(Cold start|Warm)"))

    ada.write("def main(:\n")
    expect(page.get_by_role("list", name="Problems")).to_contain_text("Line 1")
    expect(page.locator(".cm-lintRange-error")).to_be_visible()
    ada.write(ECHO)
    ada.sees("No problems")
    ada.sees("Unsaved changes")
    page.keyboard.press("ControlOrMeta+s")
    ada.sees("Revision 2")
    assert user.get("/functions/hello").json()["code"] == ECHO

    ada.follow("Variables")
    ada.press("Add variable")
    ada.field("Name 1").fill("NOTE")
    ada.field("Value 1").fill(MARKUP)
    ada.press("Save variables")
    ada.sees("Variables saved")
    expect(ada.field("Value 1")).to_have_value(MARKUP)

    page.go_back()
    ada.field("Method").select_option("POST")
    ada.field("Path and query").fill("?q=a b")
    ada.field("Headers").fill("X-Note: it's")
    ada.field("Body").fill('{"n": 1}')
    reply = f"""second POST a b it's {MARKUP} {{"n": 1}}"""
    ada.send_until(reply)
    expect(ada.region("Logs")).to_contain_text(f"log {MARKUP}")
    expect(ada.editor()).to_contain_text(MARKUP)
    ada.inspect()
    ada.press("Copy as curl")
    ada.sees("Copied")
    assert subprocess.run(["sh", "-c", ada.clipboard()], capture_output=True, text=True, timeout=60).stdout == reply

    ada.press("Save")
    ada.field("Name").fill("echo")
    ada.submit("Save")
    ada.field("Body").fill("other")
    page.reload()
    ada.field("Saved requests").select_option("echo")
    expect(ada.field("Body")).to_have_value('{"n": 1}')

    ada.follow("Triggers")
    ada.press("Add schedule")
    ada.field("Cron expression").fill("61 * * * *")
    expect(ada.field("Cron expression")).to_have_attribute("aria-invalid", "true")
    ada.field("Cron expression").fill("30 6 * * 1-5")
    ada.sees("At 06:30, Monday through Friday (UTC)")
    ada.sees("06:30:00")
    ada.submit("Save schedule")
    ada.follow("Schedules")
    expect(page.get_by_role("row", name="hello-schedule")).to_contain_text(re.compile(r"Friday.*in \d"))
    assert [trigger["cron"] for trigger in user.get("/timetriggers").json()] == ["30 6 * * 1-5"]

    page.go_back()
    ada.follow("Revisions")
    expect(page.locator(".cm-deletedChunk").last).to_contain_text("second")
    expect(page.locator(".cm-changedLine", has_text="Hello")).to_be_visible()
    ada.press("Roll back")
    ada.submit("Roll back")
    ada.follow("Code")
    ada.send_until("Hello, world!")

    ada.follow("Functions")
    ada.follow("New function")
    page.get_by_role("radio", name="Upload a zip").check()
    ada.field("Zip file").set_input_files(zip_of({"site/main.py": "def main(:\n"}, "My Site.zip"))
    ada.sees("main.py:1")
    files = {"site/main.py": "import words\n\ndef main():\n    return words.WORD\n", "site/words.py": "WORD = 'zipped'"}
    ada.field("Zip file").set_input_files(zip_of(files, "My Site.zip"))
    ada.sees("no problems in 2 files")
    page.get_by_role("button", name="Deploy").click()
    expect(page).to_have_url(re.compile("/console/functions/my-site$"))
    ada.send_until("zipped")
    ada.press("Upload a new zip")
    ada.field("Zip file").set_input_files(zip_of(files | {"site/words.py": "WORD = 'again'"}))
    ada.submit("Deploy")
    ada.field("File").select_option("words.py")
    expect(ada.editor("words.py")).to_contain_text("again")

    ada.follow("Workspace")
    with page.expect_download() as download:
        ada.press("Export to Pulumi")
    with zipfile.ZipFile(download.value.path()) as project:
        assert {"Pulumi.yaml", "words.py"} <= {name.rpartition("/")[2] for name in project.namelist()}

    for name in ["my-site", "hello"]:
        page.keyboard.press("ControlOrMeta+k")
        page.get_by_role("combobox", name="A page or a function").fill(name)
        expect(page.get_by_role("option", name=name)).to_be_visible()
        page.keyboard.press("Enter")
        ada.follow("Settings")
        ada.press("Delete function")
        expect(ada.button("Delete")).to_be_disabled()
        ada.field(f"Type {name} to confirm").fill(name)
        ada.submit("Delete")
    ada.sees("Deploy your first function")
    assert user.get("/functions").json() == []


def test_edits_survive_a_reload_and_do_not_overwrite_somebody_elses(editing, owner):
    ada, name = editing
    ada.write(returning("mine"))
    ada.follow("Functions")
    expect(ada.page.get_by_role("row", name=name)).to_contain_text("unsaved changes")
    ada.page.go_back()
    ada.page.reload()
    assert ada.unload_warnings == 1
    expect(ada.editor()).to_contain_text("mine")

    # The page is kept from hearing of the other deploy, until its own is refused.
    as_it_was, deploys = owner.get(f"/functions/{name}").json(), []
    ada.page.on("request", lambda request: request.method == "PATCH" and deploys.append(request))
    ada.page.route(
        f"**/api/functions/{name}", lambda route: route.continue_() if deploys else route.fulfill(json=as_it_was)
    )
    owner.put(f"/functions/{name}/code", json={"code": returning("theirs")}).raise_for_status()
    ada.page.keyboard.press("ControlOrMeta+s")
    ada.sees("Somebody else deployed this function")
    ada.forgive("412")
    assert owner.get(f"/functions/{name}").json()["code"] == returning("theirs")

    ada.press("Compare")
    expect(ada.page.locator(".cm-deletedChunk")).to_contain_text("theirs")
    ada.inspect()
    ada.press("Deploy mine")
    ada.sees("Revision 3")
    assert owner.get(f"/functions/{name}").json()["code"] == returning("mine")


def test_a_file_keeps_its_line_endings(editing, owner):
    ada, name = editing
    code = returning("windows").replace("\n", "\r\n") + "# unix\n"
    owner.put(f"/functions/{name}/code", json={"code": code}).raise_for_status()
    ada.page.reload()
    ada.sees("Revision 2")
    ada.editor().press("ControlOrMeta+End")
    ada.page.keyboard.insert_text("# more\n")
    ada.page.keyboard.press("ControlOrMeta+s")
    ada.sees("Revision 3")
    assert owner.get(f"/functions/{name}").json()["code"] == code + "# more\r\n"


def test_the_assistant_suggests_a_diff_and_deploys_nothing(editing, owner, monkeypatch):
    answer = f"This {MARKUP} changes `main`.\n\n```python\n{returning('suggested')}```\n"
    monkeypatch.setattr(model_mock, "PIECES", [answer[at : at + 7] for at in range(0, len(answer), 7)])
    ada, name = editing
    ada.press("Assistant")
    ada.field("Message to the assistant").fill("Say something else")
    ada.page.keyboard.press("Enter")
    expect(ada.page.locator(".cm-changedLine")).to_contain_text("suggested")
    expect(ada.page.get_by_role("log")).to_contain_text(MARKUP)
    ada.inspect()
    ada.page.keyboard.press("ControlOrMeta+s")
    ada.sees("accept or reject the assistant's change first")
    ada.press("Reject")
    expect(ada.editor()).to_contain_text("first")
    ada.press("Review the change")
    ada.press("Accept")
    expect(ada.editor()).to_contain_text("suggested")
    ada.sees("Unsaved changes")
    assert owner.get(f"/functions/{name}").json()["code"] == returning("first")

    # The user types while the next answer is on its way, and it also rewrites a file that is kept from the model.
    add_file(ada, ".env")
    ada.write("KEY=1", ".env")
    ada.field("File").select_option("main.py")
    blocks = [f"python path=main.py\n{returning('later')}", "sh path=.env\nNEW=1\n", "python path=pkg/__init__.py\n"]
    monkeypatch.setattr(model_mock, "PIECES", [f"```{block}```\n" for block in blocks])
    typed, stream = threading.Event(), model_mock.Handler.stream
    monkeypatch.setattr(model_mock.Handler, "stream", lambda *given: typed.wait(60) and stream(*given))
    ada.field("Message to the assistant").fill("Once more")
    ada.page.keyboard.press("Enter")
    ada.write(returning("meanwhile"))
    typed.set()
    ada.sees("Not offered, since it would replace what it never saw: .env. It is not opened, since main.py changed")
    expect(ada.editor()).to_contain_text("meanwhile")
    ada.button("Review the change").last.click()
    expect(ada.region("Code").locator(".notice .place")).to_have_text(["main.py", "pkg/__init__.py"])
    ada.sees("It replaces what has changed in main.py since you asked")
    keep_picture(ada, "suggestion after typing")
    ada.write(returning("in the suggestion"))
    ada.press("Reject")
    ada.submit("Reject")
    expect(ada.editor()).to_contain_text("meanwhile")

    ada.page.route("**/ai/status", lambda route: route.fulfill(json=route.fetch().json() | {"configured": False}))
    with ada.page.expect_response("**/ai/status"):
        ada.page.reload()
    ada.sees("No problems")
    expect(ada.button("Assistant")).to_have_count(0)


def test_settings_and_the_other_triggers(editing, owner):
    ada, name = editing
    ada.follow("Triggers")
    ada.press("Edit route")
    ada.field("Route").fill(f"/moved/{name}")
    ada.field("PUT").check()
    ada.submit("Save route")
    ada.press("Add watch")
    ada.field("Watch").select_option("Jobs")
    ada.submit("Save trigger")
    expect(ada.region("Kubernetes events")).to_contain_text("When Jobs are")
    ada.press(f"Delete {name}-watch")
    ada.submit("Delete")
    ada.press("Add queue")
    # The console's own address: the consumer must find no queue, and contact nothing else.
    queue = {"Queue": "orders", "Endpoint": f"{ada.url}/no-queue", "Access key": "id", "Secret key": "secret"}
    for label, value in queue.items():
        ada.field(label).fill(value)
    ada.inspect()
    ada.submit("Save trigger")
    ada.press(f"Edit {name}-queue")
    ada.field("Messages at once").fill("3")
    ada.submit("Save trigger")
    expect(ada.region("SQS queues")).to_contain_text("3 at a time")
    ada.press(f"Delete {name}-queue")
    ada.submit("Delete")
    assert owner.get("/mqtriggers").json() == owner.get("/kwtriggers").json() == []

    ada.follow("Settings")
    ada.field("Timeout, seconds").fill("45")
    ada.press("Save")
    ada.sees("Timeout saved")
    ada.field("Delete after").select_option("1h")
    ada.press("Set expiry")
    ada.sees(re.compile(r"(59m|1h).* left"))
    ada.press("Never expire")
    ada.sees("It is kept until you delete it")
    function = owner.get(f"/functions/{name}").json()
    assert [function[key] for key in ["route", "timeout", "expires_at"]] == [f"/moved/{name}", 45, None]
    assert set(function["methods"]) == {"GET", "POST", "PUT"}

    held = []
    ada.page.route("**/clone", lambda route: held.append(route))
    ada.press("Clone function")
    ada.press("Clone")
    ada.sees("The change goes on if you close this")
    expect(ada.button("Cancel")).to_have_count(0)
    keep_picture(ada, "dialog whose change goes on")
    eventually(lambda: ada.page.evaluate("0") or held)
    held[0].continue_()
    expect(ada.page.get_by_role("heading", level=1)).to_have_text(f"{name}-copy")
    ada.follow("Audit log")
    expect(ada.page.get_by_role("row", name="Cloned function")).to_be_visible()


def test_a_refused_create_and_an_expired_sign_in_lose_nothing(visit, owner):
    ada, name = visit(), unique("new")
    ada.sign_in(owner.sub, "/console/new?language=nodejs")
    ada.write("// for later", "main.js")
    ada.page.get_by_role("radio", name="Upload a zip").check()
    expect(ada.field("Language")).to_have_value("")
    ada.page.get_by_role("radio", name="Write code").check()
    expect(ada.field("Language")).to_have_value("nodejs")
    ada.field("Language").select_option("python")
    ada.write(returning("typed"))
    ada.field("Name").fill("Not Valid")
    ada.sees("Use lowercase letters")
    ada.field("Name").fill(name)
    ada.field("Route").fill("/a b")
    ada.page.keyboard.press("ControlOrMeta+s")
    expect(ada.page.get_by_role("alert")).to_contain_text("must be a path")
    ada.forgive("400")

    ada.page.route("**/api/functions", lambda route: route.fulfill(status=401, json={"detail": "Expired."}), times=1)
    ada.page.keyboard.press("ControlOrMeta+s")
    ada.sign_in_again(owner.sub)
    expect(ada.editor()).to_contain_text("typed")
    expect(ada.field("Name")).to_have_value(name)
    expect(ada.field("Route")).to_have_value("/a b")
    ada.field("Route").fill("")
    ada.page.keyboard.press("Enter")
    expect(ada.page.get_by_role("heading", level=1)).to_have_text(name)
    assert owner.get(f"/functions/{name}").json()["code"] == returning("typed")
    ada.go("/console/new")
    expect(ada.editor()).to_contain_text("Hello")
    ada.field("Language").select_option("nodejs")
    expect(ada.editor("main.js")).to_have_text("// for later")
