"""The sign-in button, several tabs, tokens and team workspaces, in a browser."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.console.harness import namespace_of, retire, running_console, unique
from tests.console.login_issuer import LoginIssuer
from tests.console.samples import create, ok, says
from tests.ui.pictures import keep_picture
from tests.ui.sign_in_journey import log_in_at_issuer, sign_in_with_the_button, sign_out, work_past_the_tokens_expiry
from tests.ui.visitor import PHONE, zip_of

ADA, TEAM = unique("ada"), unique("payments")
# A tenant's page, which tries what any script could, and shows what it got.
CURIOUS_PAGE = """<p id=found></p><script>
const attempt = async (action) => { try { return await action(); } catch { return "refused"; } };
const call = (headers) => fetch("/console/api/gateway-token", {method: "POST", credentials: "include", headers});
Promise.all([
  () => document.cookie, () => JSON.stringify(localStorage), () => opener.localStorage.length,
  () => call({}).then((reply) => reply.status), () => call({"X-Session-Key": "x"}).then((reply) => reply.status),
].map(attempt)).then((results) => { found.textContent = `${results} COOKIE`; });
</script>"""
CURIOUS = f"""def main(event, context):
    page = {CURIOUS_PAGE!r}.replace("COOKIE", "cookie" if "fission-session" in str(event) else "no cookie")
    return {{"body": page, "headers": {{"Content-Type": "text/html", "Set-Cookie": "fission-session=x; Path=/"}}}}
"""


@pytest.fixture(scope="module")
def running_issuer():
    # Another site than the console's, as a real one is.
    with LoginIssuer("localhost") as running:
        yield running


@pytest.fixture
def issuer(running_issuer):
    yield running_issuer
    vars(running_issuer).update(lifetime=300, groups={})


@pytest.fixture(scope="module")
def console(cluster, bundle, running_issuer, tmp_path_factory):
    settings = running_issuer.settings | {"FISSION_TEST_MODE": "false"}
    with running_console(cluster, tmp_path_factory.mktemp("console"), **settings) as running:
        yield running
    retire(cluster, namespace_of(ADA, "fission-"))


@pytest.fixture(scope="module")
def editor(console, cluster, running_issuer):
    """A script of one of the team's editors, who has made the function `curious`."""
    token = running_issuer.access_token(unique("grace"), groups=[TEAM], exp=2**32)
    headers = {"Authorization": f"Bearer {token}", "X-Workspace": TEAM}
    with httpx.Client(base_url=f"{console.url}/console/api", headers=headers, timeout=300) as client:
        client.page_url = create(client, "curious", CURIOUS, env_vars={"KEY": "only-editors-know"})["url"]
        client.namespace = ok(client.get("/ns/status"))["namespace"]
        ok(client.put("/functions/curious/code", json={"code": CURIOUS + "# again\n"}))
        ok(client.post("/timetriggers", json={"name": "nightly", "functionName": "curious", "cron": "0 3 * * *"}))
        ok(client.post("/tokens", json={"name": "deploy-from-ci"}))
        yield client
    retire(cluster, client.namespace)


def test_a_user_signs_in_works_past_the_tokens_expiry_and_signs_out_of_every_tab(visit, issuer):
    ada, issuer.lifetime, before = visit(), 3, issuer.renewals
    ada.page.goto("/console/")
    ada.inspect()
    keep_picture(ada, "sign-in button")
    work_past_the_tokens_expiry(ada, ADA, issuer.url, issuer.lifetime)
    assert issuer.renewals > before

    other_tab = ada.context.new_page()
    other_tab.goto("/console/workspace")
    expect(other_tab.get_by_role("region", name="Account")).to_contain_text(f"{ADA}@example.com")
    ada.go("/console/workspace")
    sign_out(ada, issuer.url)
    expect(other_tab.get_by_role("button", name="Sign in")).to_be_visible()
    assert not [cookie for cookie in ada.context.cookies() if cookie["name"] == "fission-session"]


def test_a_sign_in_that_the_issuer_ended_is_renewed_in_a_window_and_the_form_is_kept(visit, issuer):
    ada, issuer.lifetime = visit(), 2
    sign_in_with_the_button(ada, ADA, issuer.url, "/console/new?from=zip")
    ada.page.locator("input[type=file]").set_input_files(zip_of({"main.py": says("kept")}, "kept.zip"))
    ada.field("Name").fill("kept")
    ada.field("Route").fill("/kept/route")
    ada.press("Sign out")
    ada.sees("Sign out with unsaved changes?")
    ada.press("Cancel")
    issuer.logins.clear()
    issuer.lifetime = 300
    ada.page.wait_for_timeout(2000)
    # Not by a key: a request of the page's own may have opened the dialog already.
    ada.page.locator("main form").evaluate("(form) => form.requestSubmit()")
    ada.sees("Your sign-in has expired")
    ada.page.keyboard.press("Escape")
    ada.inspect()
    keep_picture(ada, "sign in again")
    with ada.page.expect_popup() as opened:
        ada.press("Sign in")
    with opened.value.expect_event("close"):
        log_in_at_issuer(opened.value, ADA)
    expect(ada.page.get_by_role("dialog")).to_have_count(0)
    ada.forgive("401")

    ada.field("Name").press("Enter")
    expect(ada.page.get_by_role("heading", level=1)).to_have_text("kept")
    ada.sees("/kept/route")


def test_an_old_tabs_refusal_leaves_a_newer_sign_in_and_a_tab_of_its_own_signs_out_too(visit, issuer):
    def paste(page, token, *, stay):
        page.get_by_role("button", name="Use a token").click()
        page.get_by_label("Access token").fill(token)
        page.get_by_label("Stay signed in").set_checked(stay)
        page.get_by_role("button", name="Sign in", exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Workspace")

    ada = visit()
    old_tab, new_tab, own_tab = ada.page, ada.context.new_page(), ada.context.new_page()
    old, new, own = (issuer.access_token(ADA, jti=jti, email=None, preferred_username="ada.l") for jti in "abc")
    for tab in (old_tab, new_tab, own_tab):
        tab.goto("/console/workspace")
    paste(old_tab, old, stay=False)
    paste(own_tab, own, stay=False)
    paste(new_tab, new, stay=True)
    expect(ada.region("Account")).to_contain_text("ada.l")

    def refuse_the_old_token(route):
        is_old = old in route.request.headers["authorization"]
        route.fulfill(status=401, json={"detail": "Expired."}) if is_old else route.continue_()

    old_tab.route("**/api/audit*", refuse_the_old_token)
    with old_tab.expect_response(lambda reply: "/api/audit" in reply.url and reply.ok):
        ada.follow("Audit log")
    ada.forgive("401")
    new_tab.reload()
    new_tab.get_by_role("button", name="Sign out").click()
    for tab in (old_tab, own_tab):
        expect(tab.get_by_role("button", name="Sign in")).to_be_visible()
        assert "eyJ" not in tab.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_functions_page_cannot_use_or_disturb_the_session(visit, issuer, editor):
    ada = visit()
    sign_in_with_the_button(ada, ADA, issuer.url, "/console/audit")
    with ada.page.expect_popup() as opened:
        ada.page.evaluate("(url) => void open(url)", editor.page_url)
    expect(opened.value.locator("#found")).to_have_text("refused,refused,refused,refused,refused no cookie")
    with ada.page.expect_response("**/api/audit*") as audit:
        ada.page.reload()
    assert audit.value.ok and "gateway-token" not in audit.value.text()


def test_an_editor_switches_to_the_team_and_makes_its_tokens(visit, issuer, editor, console):
    ada, issuer.groups[ADA] = visit(), [f"/{TEAM}"]
    sign_in_with_the_button(ada, ADA, issuer.url, "/console/workspace")
    expect(ada.region("Account")).to_contain_text("Personal")
    ada.field("Open workspace").select_option(label=TEAM)
    expect(ada.region("Account")).to_contain_text(f"The team {TEAM}, as an editor")

    def issue_gateway_token():
        ada.press("Issue a token")
        ada.submit("Issue token")
        ada.press("Copy the token")
        return ada.clipboard()

    by_name, tokens = f"/fission-function/{editor.namespace}/curious", [issue_gateway_token(), issue_gateway_token()]
    assert [console.http.get(by_name, headers={"X-Gateway-Token": t}).status_code for t in tokens] == [401, 200]

    ada.press("New API token")
    ada.field("Name").fill("reports")
    ada.field("Role").select_option("viewer")
    ada.submit("Make token")
    ada.press("Copy the API token")
    bearer = {"Authorization": f"Bearer {ada.clipboard()}"}
    assert ok(console.http.get("/console/api/me", headers=bearer))["workspaces"] == [
        {"namespace": editor.namespace, "team": TEAM, "role": "viewer"}
    ]
    ada.inspect()
    keep_picture(ada, "team workspace")
    ada.page.reload()
    ada.press("Revoke reports")
    assert "fct_" not in ada.page.content() and "fgt_" not in ada.page.content()
    ada.submit("Revoke")
    assert console.http.get("/console/api/me", headers=bearer).status_code == 401

    ada.follow("Audit log")
    expect(ada.page.get_by_role("row", name="Revoked API token reports")).to_contain_text(f"{ADA}@example.com")
    expect(ada.page).to_have_url(f"{ada.url}/console/audit?workspace={editor.namespace}")
    ada.field("Open workspace").select_option(label="Personal")
    expect(ada.page).to_have_url(f"{ada.url}/console/audit")
    expect(ada.page.get_by_role("link", name="curious")).to_have_count(0)


def test_a_viewer_is_offered_no_change_and_an_outsider_is_told_so(visit, issuer, editor):
    ada, issuer.groups[ADA] = visit(viewport=PHONE, color_scheme="dark"), [f"/{TEAM}/viewers"]
    in_team = f"?workspace={editor.namespace}"
    sign_in_with_the_button(ada, ADA, issuer.url, f"/console/functions/curious{in_team}")
    expect(ada.editor()).to_contain_text("def main")
    changes = "Deploy Send Save Delete Clone Add New Roll Pause Edit Issue Revoke Upload Replace Rename Ask Remove Set"
    tabs = [
        f"/console/functions/curious/{tab}" for tab in ["", "revisions", "variables", "triggers", "metrics", "settings"]
    ]
    for path in [*tabs, "/console/", "/console/new", "/cron/", "/console/usage", "/console/workspace"]:
        ada.go(path + in_team)
        keep_picture(ada, f"viewer{path}")
        offered = ada.page.locator("main :is(button:enabled, a.button)").evaluate_all(
            "(controls) => controls.map((control) => control.ariaLabel ?? control.textContent.trim())"
        )
        assert {label for label in offered if label.partition(" ")[0] in changes.split()} <= {"Pause the log"}, path
        assert "only-editors-know" not in ada.page.content()
    ada.inspect()

    ada.page.goto(f"/console/?workspace={namespace_of('somebody else', 'fission-')}")
    ada.sees("You are not a member of this team")
    ada.follow("Open your own workspace")
    expect(ada.field("Open workspace")).to_have_value(namespace_of(ADA, "fission-"))
