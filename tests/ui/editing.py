"""Steps that a visitor takes in the project editor."""

import io
import zipfile

from playwright.sync_api import expect

from tests.console.samples import ok


def archive_of(files, executable=()):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, contents in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if path in executable else 0o100644) << 16
            archive.writestr(entry, contents)
    return {"archive": ("site.zip", buffer.getvalue())}


def opened(visit, owner, name, **options):
    ada = visit(**options)
    ada.page.clock.install()
    ada.sign_in(owner.sub, f"/console/functions/{name}")
    return ada


def file_row(ada, path):
    return ada.page.get_by_role("navigation", name="Files").get_by_role("button", name=path, exact=True)


def rewrite(ada, path, text):
    file_row(ada, path).click()
    ada.write(text, path)


def add_file(ada, path):
    ada.press("New file")
    ada.field("Path").fill(path)
    ada.submit("Add file")


def act_on(ada, action, path):
    file_row(ada, path).hover()
    ada.press(f"{action} {path.removesuffix('/')}")


def drop(ada, path):
    """Drags a file or a folder from the disk onto the page."""
    browser = ada.context.new_cdp_session(ada.page)
    dragged = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 400, "data": dragged})


def save(ada):
    ada.page.keyboard.press("ControlOrMeta+s")


def is_live(ada, revision):
    expect(ada.region("Code")).to_contain_text(f"Revision {revision} ·")


def downloaded(ada):
    """The zip's files, each with its contents and whether it is executable."""
    with ada.page.expect_download() as download:
        ada.press("Download as a zip")
    with zipfile.ZipFile(download.value.path()) as archive:
        return {e.filename: (archive.read(e), bool(e.external_attr >> 16 & 0o100)) for e in archive.infolist()}


def texts(owner, name):
    return {file["path"]: file["text"] for file in ok(owner.get(f"/functions/{name}/files"))["files"]}
