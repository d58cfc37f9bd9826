"""The project editor, in a real browser: several files, failed deploys, drafts, and read-only functions."""

import base64
import json
from importlib.metadata import version

from playwright.sync_api import expect

from tests.assist import model_mock
from tests.console.harness import unique
from tests.console.samples import create, ok, says, serves
from tests.support import write_files
from tests.ui.editing import act_on, archive_of, downloaded, file_row, is_live, opened, rewrite, save
from tests.ui.pictures import keep_picture
from tests.ui.visitor import MARKUP, PHONE

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
MAIN = "from fastapi import FastAPI\n\nfrom shop.routes import router\n\napp = FastAPI()\napp.include_router(router)\n"
ROUTES = """from fastapi import APIRouter

from shop import stock

router = APIRouter()


@router.get("/items")
def items():
    return stock.ITEMS
"""
SHOP = {
    "main.py": MAIN,
    "shop/routes.py": ROUTES,
    "shop/stock.py": 'ITEMS = ["tea"]\n',
    "requirements.txt": f"fastapi=={version('fastapi')}\n",
    "static/logo.png": PIXEL,
    "seed.sh": "#!/bin/sh\r\n",
}


def test_a_fastapi_project_is_edited_across_three_files_broken_repaired_and_rolled_back(visit, owner, monkeypatch):
    url = ok(owner.post("/functions", data={"name": "shop"}, files=archive_of(SHOP, ["seed.sh"])))["url"]
    ada = opened(visit, owner, "shop")
    page, failure = ada.page, ada.region("Failed deploy")

    rewrite(ada, "main.py", MAIN.replace("(router)", '(router, prefix="/v2")'))
    rewrite(ada, "shop/routes.py", ROUTES.replace("stock.ITEMS", "sorted(stock.PRICES)"))
    rewrite(ada, "shop/stock.py", 'PRICES = {"tea": 3, "jam": 4}\n')
    save(ada)
    is_live(ada, 2)
    serves(owner, f"{url}/v2/items", '["jam","tea"]')

    ada.write(f'PRICES = {{"tea": 3, "jam": 4}}\nPRICES["oil"] = PRICES["{MARKUP}"]\n', "shop/stock.py")
    file_row(ada, "seed.sh").click()
    save(ada)
    expect(failure).to_contain_text("KeyError")
    ada.forgive("422")
    page.route("**/functions/shop/files*", lambda route: None)  # A link must work while the files are loading.
    page.reload()
    ada.follow("Revisions")
    ada.follow("Code")
    expect(failure).to_contain_text("Revision 2, the last good one, is still serving.")
    expect(failure.locator("pre")).to_contain_text(MARKUP)
    assert owner.get(f"{url}/v2/items").json() == ["jam", "tea"]
    failure.get_by_role("button", name='shop/routes.py", line 3').click()
    page.unroute("**/functions/shop/files*")
    expect(ada.editor("shop/routes.py").locator(".cm-activeLine")).to_have_text("from shop import stock")
    failure.get_by_role("button", name="shop/stock.py:2").click()
    expect(ada.editor("shop/stock.py").locator(".cm-activeLine .cm-lintRange-error").first).to_contain_text("PRICES")
    ada.inspect()

    repair = 'PRICES = {"tea": 3, "jam": 4}\nPRICES["oil"] = 5\n'
    example = f"curl --silent --show-error --fail --header 'Accept: application/json' {url}/v2/items"
    monkeypatch.setattr(
        model_mock, "PIECES", [f"```python path=shop/stock.py\n{repair}```\n", f"Try it:\n```sh\n{example}\n```\n"]
    )
    asked, answer = [], model_mock.Handler.stream
    monkeypatch.setattr(
        model_mock.Handler, "stream", lambda self, how, body: asked.append(body) or answer(self, how, body)
    )
    failure.get_by_role("button", name="Fix").click()
    expect(page.locator(".cm-changedLine")).to_have_text('PRICES["oil"] = 5')
    question = asked[0]["messages"][-1]["content"]
    assert 'shop/stock.py", line 2' in question
    assert "sorted(stock.PRICES)" in question
    ada.follow("Revisions")
    ada.follow("Code")
    expect(page.get_by_role("log", name="Conversation")).to_contain_text(example)
    expect(page.locator(".cm-changedLine")).to_be_visible()
    ada.editor("shop/stock.py").press("ControlOrMeta+End")
    page.keyboard.type("del PRICES['jam']")
    save(ada)
    is_live(ada, 3)
    expect(failure).to_have_count(0)
    serves(owner, f"{url}/v2/items", '["oil","tea"]')

    ada.follow("Revisions")
    page.get_by_role("button", name="Revision 1").click()
    expect(ada.region("shop/stock.py")).to_contain_text("oil")
    ada.field("Compare with").select_option("2")
    expect(ada.region("shop/stock.py")).not_to_contain_text("oil")
    expect(page.locator(".file-change h3")).to_have_text(["main.py", "shop/routes.py", "shop/stock.py"])
    assert downloaded(ada)["shop/stock.py"] == (b'ITEMS = ["tea"]\n', False)
    ada.follow("Code")
    latest = downloaded(ada)
    assert (latest["static/logo.png"], latest["seed.sh"]) == ((PIXEL, False), (b"#!/bin/sh\r\n", True))

    page.go_back()
    ada.press("Roll back")
    ada.submit("Roll back")
    ada.follow("Code")
    is_live(ada, 1)
    expect(ada.editor("shop/stock.py")).to_have_text('ITEMS = ["tea"]')
    serves(owner, f"{url}/items", '["tea"]')


def test_a_one_file_function_grows_files_which_are_renamed_uploaded_and_deleted(visit, owner, tmp_path):
    name = unique("fn")
    url = create(owner, name)["url"]
    ada = opened(visit, owner, name)
    page = ada.page

    ada.write("from lib import words\n\ndef main():\n    return words.WORD\n")
    ada.press("New file")
    ada.field("Path").fill("main.py/words.py")
    ada.sees("main.py is a file")
    ada.field("Path").fill("lib\\words.py")
    ada.submit("Add file")
    ada.write("WORD = 'one'\n", "lib/words.py")
    write_files(tmp_path, dict.fromkeys(["words.py", ".venv/lib/a.py", "node_modules/a/b.js"], "1"))
    ada.press("Upload files")
    ada.field("Folder to upload").set_input_files(tmp_path)
    ada.sees("node_modules/")
    ada.field(f"Add what is in {tmp_path.name}/ without that folder").check()
    expect(ada.field("Chosen files").locator("code")).to_have_text(["words.py"])
    keep_picture(ada, "folder upload")
    uploads = {"logo.png": PIXEL, "notes.txt": b"\xef\xbb\xbfa\r\nb", "large.bin": bytes(2**20), ".DS_Store": b"\0"}
    ada.field("Files to upload").set_input_files(
        [{"name": path, "mimeType": "", "buffer": contents} for path, contents in uploads.items()]
    )
    ada.field("Into the folder").fill("static")
    ada.sees("Left out: 1 file")
    ada.inspect()
    ada.submit("Add to the project")
    page.reload()
    ada.sees("Too large to keep through the reload: static/large.bin")
    ada.press("Dismiss")
    expect(page.get_by_role("img", name="static/logo.png")).to_be_visible()
    ada.field("Executable").check()

    # A second Ctrl-S comes while the first deploy is held up, and then some typing that is not saved.
    held = []
    page.route(
        f"**/functions/{name}/files", lambda route: held.append(route) if not held else route.continue_(), times=2
    )
    with page.expect_request(lambda request: request.method == "PATCH"):
        save(ada)
    rewrite(ada, "lib/words.py", "WORD = 'two'\n")
    save(ada)
    ada.sees("Your later changes follow")
    ada.write("WORD = 'three'\n", "lib/words.py")
    with page.expect_response("**/files?revision=3"):
        held[0].continue_()
    serves(owner, url, "two")
    expect(page.get_by_role("progressbar")).to_have_count(0)
    expect(ada.editor("lib/words.py")).to_contain_text("three")
    expect(page.locator(".file-row .mark")).to_have_attribute("data-letter", "M")

    act_on(ada, "Rename", "static/")
    ada.field("Path").fill("public")
    ada.submit("Rename")
    act_on(ada, "Rename", "main.py")
    ada.field("Path").fill("app.py")
    ada.submit("Rename")
    act_on(ada, "Delete", "lib/words.py")
    ada.submit("Delete")
    ada.press("Restore lib/words.py")
    ada.press("Show the changes")
    ada.sees("renamed from static/logo.png")
    ada.sees("Starts at app.main")

    # The deploy arrives, its answer does not, and the page is reloaded with more typing in it.
    page.route(f"**/functions/{name}/files", lambda route: held.append(route) or route.abort(), times=1)
    save(ada)
    ada.sees("The outcome of your last deploy is not known")
    ada.forgive("ERR_FAILED")
    rewrite(ada, "lib/words.py", "WORD = 'four'\n")
    ok(owner.patch(f"/functions/{name}/files", json=held[-1].request.post_data_json))
    page.reload()
    expect(ada.editor("lib/words.py")).to_contain_text("four")
    expect(page.locator(".file-row .mark")).to_have_count(1)
    expect(page.locator(".code .notice")).to_have_count(0)
    expect(ada.region("Failed deploy")).to_have_count(0)
    ada.write("WORD = 'two'\n", "lib/words.py")
    is_live(ada, 4)
    files = downloaded(ada)
    assert set(files) == {"app.py", "lib/words.py", "public/logo.png", "public/notes.txt"}
    assert (files["public/logo.png"], files["public/notes.txt"]) == ((PIXEL, True), (uploads["notes.txt"], False))

    changes = [{"path": "public/logo.png", "base64": "AAAA"}, {"path": "public/notes.txt", "mode": "755"}]
    ok(owner.patch(f"/functions/{name}/files", json={"changes": changes, "verify": False}))
    page.goto(f"/console/functions/{name}/revisions")
    expect(ada.region("public/logo.png")).to_contain_text("A binary file whose contents differ")
    expect(ada.region("public/notes.txt")).to_contain_text("no longer executable")


def test_an_old_draft_opens_and_a_deleted_functions_draft_does_not(visit, owner):
    name, code = unique("fn"), "module.exports = async () => 'deployed';\n"
    create(owner, name, code, language="nodejs", verify=False)
    ada = opened(visit, owner, name)
    old = {"code": code.replace("deployed", "drafted"), "deps": '{"dependencies": ', "base": {"code": code, "deps": ""}}
    ada.page.evaluate(
        "([key, value]) => sessionStorage.setItem(key, value)",
        [f"fission.{owner.namespace}.drafts", json.dumps([[name, old]])],
    )
    ada.page.reload()
    expect(ada.editor("main.js")).to_contain_text("drafted")
    expect(ada.page.get_by_text("Somebody else")).to_have_count(0)
    ada.page.get_by_role("list", name="Problems").get_by_role("button", name="package.json:1").click()
    expect(ada.editor("package.json")).to_contain_text("dependencies")
    expect(ada.page.get_by_text("No problems")).to_have_count(0)

    ok(owner.delete(f"/functions/{name}"))
    create(owner, name, code, language="nodejs", verify=False)
    ada.page.reload()
    expect(ada.editor("main.js")).to_contain_text("deployed")
    expect(file_row(ada, "package.json")).to_have_count(0)
    expect(ada.page.get_by_text("Unsaved changes")).to_have_count(0)


def test_a_function_that_pulumi_manages_is_read_only(visit, owner, cluster):
    name, files = unique("fn"), {"main.py": says("managed"), "lib/words.py": "WORD = 1\n"}
    create(owner, name, verify=False)
    ok(owner.put(f"/functions/{name}/archive", data={"verify": "false"}, files=archive_of(files)))
    mark = {"pulumi-fission/owner": f"urn:pulumi:dev::shop::fission:index:App::{name}#1"}
    cluster.patch("Function", owner.namespace, name, {"metadata": {"annotations": mark}})
    ada = opened(visit, owner, name, viewport=PHONE, color_scheme="dark")
    writes = []
    ada.page.on("request", lambda request: request.method in {"PUT", "PATCH"} and writes.append(request.url))

    ada.sees("Pulumi manages this function")
    rewrite(ada, "lib/words.py", "typed")
    save(ada)
    expect(ada.editor("lib/words.py")).to_have_text("WORD = 1")
    offered = ["Hide the files", "Download as a zip", "lib/", "lib/words.py", "main.py"]
    expect(ada.region("Code").get_by_role("button", disabled=False)).to_have_count(len(offered))
    for label in offered:
        expect(ada.button(label)).to_be_enabled()
    expect(ada.button("Assistant")).to_have_count(0)
    assert set(downloaded(ada)) == set(files)
    ada.inspect()
    ada.send_until("managed")
    ada.follow("Revisions")
    expect(ada.region("lib/words.py")).to_contain_text("removed")
    expect(ada.button("Roll back")).to_have_count(0)
    assert not writes
