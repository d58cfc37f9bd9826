"""New function, Variables, Settings, the test panel and the log: nothing is lost, overwritten or brought back."""

import re

import pytest
from playwright.sync_api import expect

from tests.assist import model_mock
from tests.console.harness import unique
from tests.console.samples import create, ok
from tests.support import eventually
from tests.ui.pictures import keep_picture
from tests.ui.visitor import zip_of

ITEM = """def main(event, context):
    print("asked for", event["params"]["id"], flush=True)
    assert event["params"]["id"] != "none", "sold" + " out"
    return "item " + event["params"]["id"]
"""


@pytest.fixture(scope="module")
def owner(console):
    with console.user() as user:
        create(user, "item", ITEM, route="/items/{id}", env_vars={"KEPT": "1"})
        yield user


def look(visitor, name):
    visitor.inspect()
    keep_picture(visitor, name)


def paste(visitor, label, text):
    visitor.page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    visitor.field(label).press("ControlOrMeta+v")


def test_new_function_keeps_everything_and_refuses_what_cannot_load(visit, owner):
    ada, name = visit(), unique("new")
    ada.sign_in(owner.sub, "/console/new?from=zip")
    fields = {"Name": name, "Route": f"/made/{name}", "Entrypoint": "app.main", "Timeout, seconds": "12"}
    for label, value in fields.items():
        ada.field(label).fill(value)
    ada.field("PUT").check()
    ada.field("Delete after").select_option("7d")
    ada.field("Zip file").set_input_files(zip_of({"app.py": "import nowhere\n\ndef main():\n    return 1\n"}))

    def is_as_it_was_left():
        for label, value in (fields | {"Delete after": "7d"}).items():
            expect(ada.field(label)).to_have_value(value)
        expect(ada.field("PUT")).to_be_checked()

    ada.follow("Functions")
    ada.sees("The new function is not deployed")
    ada.follow("New function")
    is_as_it_was_left()
    ada.sees("site.zip")

    ada.page.route("**/api/functions", lambda route: route.fulfill(status=401, json={"detail": "Expired."}), times=1)
    ada.page.keyboard.press("ControlOrMeta+s")
    ada.sign_in_again(owner.sub)
    is_as_it_was_left()
    ada.page.keyboard.press("ControlOrMeta+s")
    expect(ada.page.locator(".deploy-failure")).to_contain_text(re.compile("No module named 'nowhere'.*app.py:1"))
    ada.forgive("422")
    expect(ada.page.get_by_text("is live")).to_have_count(0)
    look(ada, "failed create")

    ada.follow("Functions")
    ada.page.reload()
    assert ada.unload_warnings == 1
    ada.follow("New function")
    is_as_it_was_left()
    ada.sees("Choose site.zip again")

    # At once, before the check that waits for a pause in typing.
    ada.page.get_by_role("radio", name="Write code").check()
    ada.write("def main(:\n")
    ada.page.keyboard.press("ControlOrMeta+s")
    expect(ada.page.get_by_role("dialog")).to_contain_text("main.py:1")
    ada.submit("Deploy anyway")
    expect(ada.page.get_by_role("alert")).to_contain_text("main.py")
    ada.forgive("400")
    assert name not in [function["name"] for function in ok(owner.get("/functions"))]

    ada.press("Start over")
    ada.submit("Discard")
    expect(ada.field("Name")).to_have_value("")
    expect(ada.editor()).to_contain_text("Hello")
    ada.page.reload()
    assert ada.unload_warnings == 1


def test_a_frameworks_template_is_edited_and_deployed_as_a_project(visit, console):
    user, ada = console.user(), visit()
    ada.sign_in(user.sub)
    for title in ["FastAPI", "Django", "Express", "Express in TypeScript", "Flask"]:
        ada.page.get_by_role("radio", name=title, exact=True).check()
        expect(ada.button(f"Deploy {title} template")).to_be_visible()
    [flask] = [template for template in ok(user.get("/templates")) if template["id"] == "flask"]
    texts = {file["path"]: file["text"] for file in flask["files"]}

    ada.follow("Edit it before it is deployed")
    expect(ada.field("Template")).to_have_value("flask")
    ada.editor(flask["open_file"]).press("ControlOrMeta+End")
    ada.page.keyboard.insert_text("# mine\n")
    look(ada, "edited template")
    ada.page.keyboard.press("ControlOrMeta+s")
    expect(ada.page).to_have_url(re.compile("/console/functions/hello-flask$"))
    deployed = {file["path"]: file["text"] for file in ok(user.get("/functions/hello-flask/files"))["files"]}
    assert deployed == texts | {flask["open_file"]: texts[flask["open_file"]] + "# mine\n"}
    assert ok(user.get("/functions/hello-flask"))["match_prefix"]
    ada.send_until("Hello from Flask")
    ok(user.delete("/functions/hello-flask"))


def test_a_test_goes_by_the_route_and_a_cleared_log_stays_cleared(visit, owner):
    ada = visit()
    ada.sign_in(owner.sub, "/console/functions/item")
    ada.press("Send")
    expect(ada.region("Response")).to_contain_text("Give the route's variable id a value")
    ada.field("id").fill("café 1")
    ada.send_until("item café 1")
    ada.press("Copy as curl")
    ada.sees("Copied")
    assert ada.clipboard() == f"curl '{ada.url}/fn/{owner.namespace}/items/caf%C3%A9%201'"
    look(ada, "test by route")

    log = ada.region("Logs")
    expect(log).to_contain_text("asked for café 1")
    ada.press("Clear the log")
    ada.press("Pause the log")
    ada.field("Path and query").fill("/items/second")
    ada.send_until("item second")
    ada.press("Resume the log")
    expect(log).to_contain_text("asked for second")
    expect(log).not_to_contain_text("café")
    ada.page.reload()
    expect(log).to_contain_text("asked for second")
    expect(log).not_to_contain_text("café")


def test_fix_after_a_failed_call_sends_the_log_since_the_reply_names_no_cause(visit, owner, monkeypatch):
    asked, answer = [], model_mock.Handler.stream
    monkeypatch.setattr(
        model_mock.Handler, "stream", lambda self, how, body: asked.append(body) or answer(self, how, body)
    )
    ada = visit()
    ada.sign_in(owner.sub, "/console/functions/item")
    ada.field("id").fill("none")
    ada.send_until("Internal Server Error")
    expect(ada.region("Response")).not_to_contain_text("sold out")
    expect(ada.region("Logs")).to_contain_text("AssertionError: sold out")
    ada.press("Assistant")
    ada.press("Fix")
    ada.sees("This answer holds no file")
    assert re.search("Internal Server Error.*AssertionError: sold out", asked[0]["messages"][-1]["content"], re.S)


def test_forms_go_by_the_version_that_they_began_with(visit, owner):
    ada = visit()
    ada.page.clock.install()
    ada.sign_in(owner.sub, "/console/functions/item/variables")

    def elsewhere(part, body):
        """Another tab makes a change, and this one's poll hears of it."""
        etag = ok(owner.put(f"/functions/item/{part}", json=body)) and ok(owner.get("/functions/item"))["etag"]
        with ada.page.expect_response(lambda reply: reply.url.endswith("/item") and reply.json()["etag"] == etag):
            ada.page.clock.fast_forward(16_000)

    ada.press("Add variable")
    paste(ada, "Name 2", 'EMPTY= # note\nnonsense\nJSON="{"a":1}"\na.b=1\n')
    ada.sees("Line 2 is not NAME=value")
    ada.sees("Use letters, digits and underscores")
    ada.press("Remove variable 4")
    elsewhere("envvars", {"env_vars": {"KEPT": "1", "THEIRS": "2"}, "verify": False})
    ada.sees("Somebody else changed the variables while you were editing: THEIRS")
    expect(ada.button("Save variables")).to_be_disabled()
    look(ada, "variables in conflict")
    ada.press("Merge")
    ada.press("Save variables")
    ada.sees("Variables saved")
    assert ok(owner.get("/functions/item"))["env_vars"] == {"KEPT": "1", "THEIRS": "2", "EMPTY": "", "JSON": '{"a":1}'}

    ada.follow("Settings")
    ada.field("Timeout, seconds").fill("20")
    ada.field("Delete after").select_option("1h")
    ok(owner.put("/functions/item/ttl", json={"ttl": "30d"}))
    elsewhere("timeout", {"timeout": 30})
    ada.press("Save")
    ada.sees("Somebody else set the timeout to 30 seconds")
    ada.press("Set expiry")
    ada.sees("Somebody else set the expiry")
    assert ok(owner.get("/functions/item"))["timeout"] == 30
    ada.press("Save")
    ada.sees("Timeout saved")
    assert ok(owner.get("/functions/item"))["timeout"] == 20
    ada.press("Use the default")
    expect(ada.field("Timeout, seconds")).to_have_value("")
    assert ok(owner.get("/functions/item"))["timeout"] == 0

    ada.press("Clone function")
    expect(ada.page.get_by_role("dialog")).to_contain_text(re.compile("triggers.*time to live.*left behind"))
    elsewhere("ttl", {"ttl": None})
    ada.press("Clone")
    ada.sees("Clone again to copy it as it is now")
    ada.press("Cancel")

    ada.press("Delete function")
    ada.field("Type item to confirm").fill("item")
    elsewhere("ttl", {"ttl": "7d"})
    ada.press("Delete")
    ada.sees("so it was not deleted")
    ada.forgive("412")
    assert [function["name"] for function in ok(owner.get("/functions"))] == ["item"]


def test_unsaved_variables_warn_and_do_not_reach_a_new_function_of_the_same_name(visit, owner):
    ada, name = visit(), unique("twice")
    create(owner, name, verify=False)
    ada.page.clock.install()
    ada.sign_in(owner.sub, f"/console/functions/{name}")
    ada.field("Headers").fill("X-Key: old secret")
    ada.press("Save")
    ada.submit("Save")
    expect(ada.field("Saved requests")).to_be_visible()
    ada.follow("Variables")
    ada.press("Add variable")
    paste(ada, "Name 1", "KEY=old secret")
    ada.follow("Functions")
    ada.sees(f"{name} has unsaved variables")
    expect(ada.page.get_by_role("row", name=name)).to_contain_text("unsaved changes")
    assert ada.warns_before_unload()
    ada.page.go_back()
    expect(ada.field("Value 1")).to_have_value("old secret")

    ada.follow("Functions")
    ok(owner.delete(f"/functions/{name}"))
    ada.page.clock.fast_forward(16_000)
    expect(ada.page.get_by_role("row", name=name)).to_have_count(0)
    eventually(lambda: not ada.warns_before_unload())
    ada.follow("New function")
    ada.field("Name").fill(name)
    ada.page.keyboard.press("Enter")
    expect(ada.page.get_by_role("heading", level=1)).to_have_text(name)
    expect(ada.field("Headers")).to_have_value("")
    expect(ada.field("Saved requests")).to_have_count(0)
    ada.follow("Variables")
    ada.sees("No variables")
    ok(owner.delete(f"/functions/{name}"))


def test_a_viewer_is_offered_nothing_that_would_be_refused(visit, console):
    editor, team = console.user(), unique("team")
    editor.join(team)
    vera = visit(extra_http_headers={"X-Test-Groups": f"{team}-viewers"})
    vera.sign_in(unique("viewer"), f"/console/?workspace={editor.namespace}")
    vera.sees("No functions yet")
    create(editor, "shared", env_vars={"KEY": "a secret"}, timeout=9, verify=False)
    vera.page.reload()
    main = vera.page.get_by_role("main")
    vera.sees("Only editors make and change functions")
    expect(main.get_by_role("link", name="New function")).to_have_count(0)
    vera.page.keyboard.press("ControlOrMeta+k")
    expect(vera.page.get_by_role("option", name="shared")).to_be_visible()
    expect(vera.page.get_by_role("option", name="New function")).to_have_count(0)
    vera.page.keyboard.press("Escape")

    vera.follow("shared")
    expect(vera.region("Test")).to_contain_text("Viewers cannot send tests")
    expect(vera.button("Send")).to_have_count(0)
    for path, line in [
        ("functions/shared/variables", "Viewers cannot see variables"),
        ("functions/shared/settings", "9 seconds"),
        ("new", "Viewers cannot make functions"),
    ]:
        vera.go(f"/console/{path}?workspace={editor.namespace}")
        vera.sees(line)
        expect(main.locator("form, input, textarea, select")).to_have_count(0)
        vera.page.keyboard.press("ControlOrMeta+s")
    ok(editor.delete("/functions/shared"))
