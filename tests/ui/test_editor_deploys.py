"""The project editor, in a real browser: zips, dropped files, and deploys that cross."""

from contextlib import suppress

from playwright.sync_api import Error, expect

from tests.assist import model_mock
from tests.console.harness import unique
from tests.console.samples import create, ok, says
from tests.support import eventually, write_files
from tests.ui.editing import add_file, archive_of, drop, file_row, is_live, opened, save, texts
from tests.ui.pictures import keep_picture
from tests.ui.visitor import zip_of


def open_a_new_function(visit, owner):
    name = unique("fn")
    create(owner, name, verify=False)
    ada = opened(visit, owner, name)
    is_live(ada, 1)
    return name, ada


def test_an_action_goes_by_the_version_that_it_began_with(visit, owner, monkeypatch):
    name, ada = open_a_new_function(visit, owner)
    page = ada.page

    def somebody_deploys(text):
        """And the page's next poll sees it."""
        ok(owner.put(f"/functions/{name}/code", json={"code": says(text), "verify": False}))
        with page.expect_response(lambda reply: reply.url.endswith(f"/functions/{name}") and text in reply.text()):
            page.clock.fast_forward(16_000)

    def keep_theirs(text):
        ada.sees("Somebody else deployed this function")
        assert texts(owner, name) == {"main.py": says(text)}
        ada.press("Keep theirs")
        ada.submit("Discard")
        expect(ada.editor()).to_contain_text(text)

    ada.press("Upload a new zip")
    ada.field("Zip file").set_input_files(zip_of({"main.py": says("zip")}))
    somebody_deploys("during the zip")
    ada.press("Deploy")
    expect(page.get_by_role("dialog")).to_contain_text("Revision 2 is live now")
    assert texts(owner, name) == {"main.py": says("during the zip")}
    ada.press("Cancel")

    # Ctrl-S comes before the check that follows a pause in typing.
    expect(ada.editor()).to_contain_text("during the zip")
    ada.editor().press("ControlOrMeta+z")
    ada.sees("No problems")
    expect(ada.editor()).to_contain_text("during the zip")
    ada.write("def main(:\n")
    save(ada)
    expect(page.get_by_role("dialog")).to_contain_text("main.py:1")
    somebody_deploys("during the question")
    ada.submit("Deploy anyway")
    ada.sees("Not deployed")
    keep_theirs("during the question")

    monkeypatch.setattr(model_mock, "PIECES", [f"```python\n{says('suggested')}```\n"])
    ada.press("Assistant")
    ada.field("Message to the assistant").fill("Say something else")
    page.keyboard.press("Enter")
    ada.sees("The assistant suggests")
    somebody_deploys("during the review")
    ada.press("Accept")
    save(ada)
    keep_theirs("during the review")

    monkeypatch.setattr(model_mock, "PIECES", [""])
    ada.field("Message to the assistant").fill("Say nothing")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log", name="Conversation").get_by_role("alert")).to_contain_text("empty")

    ada.write(says("mine"))
    add_file(ada, "only_mine.py")
    ada.follow("Revisions")
    ada.press("Roll back")
    somebody_deploys("during the rollback")
    ada.press("Roll back")
    expect(page.get_by_role("dialog")).to_contain_text("Revision 5 is live now")
    assert texts(owner, name) == {"main.py": says("during the rollback")}
    ada.forgive("412")
    fifth = ok(owner.get(f"/functions/{name}"))
    ada.submit("Roll back anyway")
    ada.follow("Code")
    ada.sees("You rolled back to revision 3 after these edits began")
    expect(page.get_by_text("Somebody else")).to_have_count(0)
    file_row(ada, "main.py").click()
    expect(ada.editor()).to_contain_text("mine")

    ada.sees("Revision 3 is live. Changed both there and here: main.py.")
    # To the page, somebody puts revision 5 back while the notice is shown.
    page.route(f"**/api/functions/{name}", lambda route: route.fulfill(json=fifth))
    page.clock.fast_forward(16_000)
    ada.sees("deployed this function again")
    keep_picture(ada, "conflict")
    ada.press("Deploy mine")
    ada.sees("has changed again")
    ada.press("Keep theirs")
    ada.submit("Discard")
    expect(ada.editor()).to_contain_text("during the rollback")
    expect(page.locator(".file-row .mark")).to_have_attribute("data-letter", "A")


def test_a_replacement_zip_is_checked_with_the_entrypoint_and_fails_with_its_cause(visit, owner):
    name = unique("fn")
    fields = {"name": name, "entrypoint": "jobs.run", "verify": "false"}
    ok(owner.post("/functions", data=fields, files=archive_of({"jobs.py": "def run():\n    return 'ran'\n"})))
    ada = opened(visit, owner, name)
    dialog = ada.page.get_by_role("dialog")

    ada.press("Upload a new zip")
    ada.field("Zip file").set_input_files(zip_of({"main.py": says("main"), "jobs.py": "def run():\n    return 1\n"}))
    expect(dialog).to_contain_text("It starts at jobs.run")
    ada.field("Zip file").set_input_files(zip_of({"jobs.py": "def run(:\n"}, "a.zip"))
    ada.press("Deploy")
    expect(ada.button("Deploy anyway")).to_be_visible()

    ada.press("Cancel")

    def deploy_until(path):
        """Returns the request to `path`, which is held up."""
        held = []
        ada.page.route(f"**/{path}", lambda route: held.append(route), times=1)
        ada.press("Upload a new zip")
        with ada.page.expect_request(f"**/{path}"):
            ada.field("Zip file").set_input_files(zip_of({"jobs.py": "def run():\n    return 2\n"}))
            ada.press("Deploy")
        eventually(lambda: ada.page.evaluate("0") or held)
        return held[0]

    uploads = []
    ada.page.on("request", lambda request: request.method == "PUT" and uploads.append(request))
    check = deploy_until("lint-archive")
    ada.press("Cancel")
    with suppress(Error):  # The page may have given up the check.
        check.continue_()
    ada.sees("The zip was not deployed")
    assert not uploads
    deploy_until("archive")
    with ada.page.expect_event("requestfailed", lambda request: request.method == "PUT"):
        ada.press("Cancel")

    ada.press("Upload a new zip")
    ada.field("Zip file").set_input_files(zip_of({"jobs.py": "import absent\n\ndef run():\n    return 1\n"}, "b.zip"))
    ada.press("Deploy")
    expect(dialog).to_contain_text("No module named 'absent'")
    ada.forgive("422")
    ada.press("Cancel")
    expect(ada.region("Failed deploy")).to_contain_text("At jobs.py:1. Revision 1, the last good one, is still serving")


def test_a_dropped_folder_or_zip_is_deployed_and_a_draft_outlives_both_that_and_a_lost_answer(visit, owner, tmp_path):
    name, ada = open_a_new_function(visit, owner)
    page = ada.page

    # A browser lists a folder's entries a hundred at a time.
    folder = {"jobs/nightly.py": "def run():\n    return 'ran'\n"} | {f"jobs/data/{n}.txt": str(n) for n in range(101)}
    write_files(tmp_path, folder)
    drop(ada, tmp_path / "jobs")
    ada.sees("2 more files")
    ada.submit("Add to the project")
    page.get_by_title("The entrypoint").click()
    ada.field("Handler or application").fill("jobs.nightly.run")
    ada.submit("Set")
    save(ada)
    is_live(ada, 2)
    assert set(texts(owner, name)) == {"main.py", *folder}
    ada.send_until("ran")

    # The zip arrives, and the page is reloaded before its answer does.
    add_file(ada, "mine.py")
    ada.write("MINE = 1\n", "mine.py")
    zipped = archive_of({"main.py": says("zip")})
    (tmp_path / "site.zip").write_bytes(zipped["archive"][1])
    drop(ada, tmp_path / "site.zip")
    page.route("**/archive", lambda route: None, times=1)
    with page.expect_request("**/archive"):
        ada.press("Deploy")
    ok(owner.put(f"/functions/{name}/archive", data={"verify": "false"}, files=zipped))
    page.reload()
    ada.sees("You deployed site.zip, and no answer has come")
    expect(page.get_by_text("Somebody else")).to_have_count(0)
    ada.press("Keep both")
    save(ada)
    is_live(ada, 4)
    assert texts(owner, name) == {"main.py": says("zip"), "mine.py": "MINE = 1\n"}
