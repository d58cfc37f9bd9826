"""A person at the console, who notices everything that the browser complains of."""

import io
import zipfile

from playwright.sync_api import expect

import hatch_build

AXE = hatch_build.MODULES / "axe-core" / "axe.min.js"
DESKTOP = {"width": 1360, "height": 860}
PHONE = {"width": 375, "height": 760}
PATIENCE_MS = 90_000

# Runs if it is ever parsed as HTML, and is easy to find if it is not.
MARKUP = "<img src=x class=injected onerror=alert(1)><b class=injected>bold</b>"

expect.set_options(timeout=PATIENCE_MS)


def zip_of(files, name="site.zip"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return {"name": name, "mimeType": "application/zip", "buffer": buffer.getvalue()}


class Visitor:
    """Drives one browser page as a user would."""

    def __init__(self, browser, url, **options):
        defaults = {"viewport": DESKTOP, "reduced_motion": "reduce", "locale": "en-GB", "timezone_id": "UTC"}
        self.context = browser.new_context(
            base_url=url, permissions=["clipboard-read", "clipboard-write"], **defaults | options
        )
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.add_init_script(
            "addEventListener('securitypolicyviolation', (e) => console.error('CSP', e.violatedDirective))"
        )
        self.url = url
        self.complaints = []
        self.unload_warnings = 0
        self.page = page = self.context.new_page()
        page.on(
            "console", lambda message: message.type in {"error", "warning"} and self.complaints.append(message.text)
        )
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("request", lambda request: url in request.url or self.complaints.append(f"Fetched {request.url}"))
        page.on("dialog", self._answer)

    def _answer(self, dialog):
        if dialog.type == "beforeunload":
            self.unload_warnings += 1
        else:
            self.complaints.append(f"A script opened a dialog: {dialog.message}")
        dialog.accept()

    def sign_in(self, name, path="/console/"):
        self.page.goto(path)
        self.field("Name").fill(name)
        self.press("Sign in")
        expect(self.page.get_by_role("navigation", name="Main")).to_be_visible()

    def sign_in_again(self, name):
        """After a call that was refused with 401."""
        self.sees("Your sign-in has expired")
        self.field("Name").fill(name)
        self.submit("Sign in")
        self.forgive("401")

    def warns_before_unload(self):
        return not self.page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    def go(self, path):
        """Opens one of the console's pages as its links do, without loading the document again."""
        self.page.evaluate("(path) => history.pushState(null, '', path)", path)
        self.settle()

    def button(self, name):
        """In the open dialog, if there is one."""
        return self._scope().get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def submit(self, name):
        """Presses a dialog's button, and waits for the dialog to succeed."""
        self.page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()
        expect(self.page.get_by_role("dialog")).to_have_count(0)

    def field(self, label):
        return self._scope().get_by_label(label, exact=True)

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def editor(self, filename="main.py"):
        return self.page.get_by_role("textbox", name=filename, exact=True)

    def write(self, code, filename="main.py"):
        self.editor(filename).press("ControlOrMeta+a")
        self.page.keyboard.insert_text(code)

    def send_until(self, text):
        """Fission sees a change a moment after it is made, so the first replies may be the old code's."""
        for _ in range(100):
            with self.page.expect_response("**/invoke?*") as call:
                self.press("Send")
            if text in call.value.json()["body"]:
                break
            self.page.wait_for_timeout(200)
        expect(self.region("Response")).to_contain_text(text)

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def forgive(self, text):
        """For what a test provokes: Chromium logs every refused request."""
        assert any(text in complaint for complaint in self.complaints), self.complaints
        self.complaints[:] = [complaint for complaint in self.complaints if text not in complaint]

    def settle(self):
        self.page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        expect(self.page.get_by_role("heading", level=1)).to_be_attached()
        expect(self.page.locator(".skeleton")).to_have_count(0)

    def inspect(self, *, only_rules=None):
        """Complains of axe's serious findings, of markup that became elements, and of a page wider than the screen."""
        self.settle()
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        options = {"resultTypes": ["violations"], "preload": False} | ({"runOnly": only_rules} if only_rules else {})
        found = self.page.evaluate("(options) => axe.run(options).then((r) => r.violations)", options)
        flaws = [
            f"{violation['id']}: {node['html'][:160]}: {' '.join(node['failureSummary'].split())}"
            for violation in found
            if violation["impact"] in {"serious", "critical"}
            for node in violation["nodes"]
        ]
        if self.page.locator(".injected").count():
            flaws.append("markup was not shown as text")
        if self.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            flaws.append("the page scrolls sideways")
        self.complaints += [f"{self.page.url.removeprefix(self.url)}: {flaw}" for flaw in flaws]

    def _scope(self):
        dialog = self.page.get_by_role("dialog")
        return dialog if dialog.count() else self.page
