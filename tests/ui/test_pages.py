"""Every page, in both themes and at both widths. UI_SCREENSHOTS names a folder to keep pictures of them in."""

import re

import pytest
from playwright.sync_api import expect

import hatch_build
from tests.support import eventually
from tests.ui.pictures import keep_picture
from tests.ui.visitor import DESKTOP, MARKUP, PHONE, zip_of

LONG_NAME = "a-function-with-a-name-that-is-just-as-long-as-is-allowed"
TABS = ["", "/revisions", "/variables", "/triggers", "/metrics", "/settings"]
PAGES = [
    "/console/",
    "/console/new",
    "/console/new?template=django",
    "/console/new?from=zip",
    *(f"/console/functions/{LONG_NAME}{tab}" for tab in TABS),
    "/cron/",
    *(f"/console/{page}" for page in ["usage", "resources", "audit", "workspace", "nowhere"]),
]


@pytest.fixture(scope="module")
def owner(console):
    """A tenant with something to show on every page."""
    with console.user() as user:
        function = {"name": LONG_NAME, "language": "python", "ttl": "2h", "env_vars": {"NOTE": MARKUP}}
        user.post("/functions", json=function | {"code": "def main():\n    return 1\n"}).raise_for_status()
        code = f"def main():\n    # {MARKUP}\n    return {{'ok': True, 'count': 3}}\n"
        user.put(f"/functions/{LONG_NAME}/code", json={"code": code}).raise_for_status()
        schedule = {"name": "nightly", "functionName": LONG_NAME, "cron": "0 3 * * *"}
        user.post("/timetriggers", json=schedule).raise_for_status()
        eventually(lambda: user.post(f"/functions/{LONG_NAME}/invoke").json()["status"] == 200)
        eventually(lambda: user.get("/usage").json()["totals"]["calls"])
        yield user


def inspect_in_both_themes(visitor, name):
    # A theme changes only colours, so the second needs only axe's rules for those.
    for theme, rules in [("light", None), ("dark", ["color-contrast", "link-in-text-block"])]:
        visitor.page.emulate_media(color_scheme=theme)
        expect(visitor.page.locator("html")).to_have_attribute("data-theme", theme)
        visitor.inspect(only_rules=rules)
        keep_picture(visitor, f"{theme} {name}")


@pytest.mark.parametrize("width", ["wide", "narrow"])
def test_every_page_is_accessible_and_fits(visit, owner, width):
    ada = visit(viewport={"wide": DESKTOP, "narrow": PHONE}[width])
    ada.page.goto("/console/")
    inspect_in_both_themes(ada, f"{width} sign-in")
    ada.sign_in(owner.sub)
    for path in PAGES:
        ada.go(path)
        inspect_in_both_themes(ada, f"{width}{path}")

    ada.page.route("**/api/functions", lambda route: route.fulfill(json=[]))
    ada.page.goto("/console/")
    expect(ada.page.get_by_role("radio", name="FastAPI")).to_be_visible()
    inspect_in_both_themes(ada, f"{width} welcome")
    assert not ada.complaints, "\n".join(ada.complaints)


def test_no_page_is_missing_from_those_that_are_inspected():
    source = hatch_build.MODULES.parent / "src"
    routed = re.findall(r'<Route path="([^":]+)"', (source / "shell/Routes.tsx").read_text())
    tabs = re.findall(r'path: "(\w+)",\s+label', (source / "pages/function/FunctionPage.tsx").read_text())
    assert {"/cron/", "settings"} <= {*routed, *tabs}
    assert {*routed, *(f"/console/functions/{LONG_NAME}/{tab}" for tab in tabs)} <= set(PAGES)


def test_the_list_loads_little_and_draws_one_page_of_a_thousand_functions(visit, owner):
    ada = visit()
    [real] = owner.get("/functions").json()
    many = [real | {"name": f"fn-{number:04}"} for number in range(1000)]
    ada.page.route("**/api/functions", lambda route: route.fulfill(json=many))
    ada.sign_in(owner.sub)
    rows = ada.page.locator("tbody tr")
    expect(rows).to_have_count(50)

    loaded = ada.page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.toJSON())")
    gzipped = sum(entry["encodedBodySize"] for entry in loaded if entry["name"].endswith(".js"))
    assert 10_000 < gzipped < 100_000

    ada.press("Next page")
    expect(rows.first).to_contain_text("fn-0050")
    ada.page.keyboard.press("/")
    ada.page.keyboard.type("FN-099")
    expect(rows).to_have_count(10)
    ada.page.reload()
    expect(rows.first).to_contain_text("fn-0990")
    ada.page.go_back()
    expect(rows.first).to_contain_text("fn-0000")


def test_the_list_and_the_palette_find_what_a_row_shows(visit, owner):
    ada = visit()
    [real] = owner.get("/functions").json()
    zipped = real | {"name": "shop", "language": "nodejs", "source_type": "archive"}
    ada.page.route("**/api/functions", lambda route: route.fulfill(json=[real, zipped]))
    ada.sign_in(owner.sub)
    for search in ["Node.js", "ZIP"]:
        ada.field("Search functions").fill(search)
        expect(ada.page.locator("tbody tr")).to_have_text([re.compile(r"shop.*Node\.js · zip")])
        ada.page.keyboard.press("ControlOrMeta+k")
        ada.page.get_by_role("combobox", name="A page or a function").fill(search)
        expect(ada.page.get_by_role("dialog").get_by_role("option")).to_have_text([re.compile("shop")])
        ada.page.keyboard.press("Escape")
        expect(ada.page.get_by_role("dialog")).to_have_count(0)


def test_a_dropped_zip_and_a_pasted_dotenv_are_taken_in(visit, owner):
    ada = visit()
    ada.sign_in(owner.sub)
    ada.sees(LONG_NAME)
    ada.page.evaluate(
        """(bytes) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "Dropped.zip"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }""",
        list(zip_of({"main.py": "def main():\n    return 1\n"})["buffer"]),
    )
    ada.sees("Python: no problems in 1 file")
    expect(ada.field("Name")).to_have_attribute("placeholder", "dropped")

    ada.page.goto(f"/console/functions/{LONG_NAME}/variables")
    ada.press("Add variable")
    ada.page.evaluate("(text) => navigator.clipboard.writeText(text)", 'A=1\r\nNOTE="two words"\r\n')
    ada.field("Name 2").press("ControlOrMeta+v")
    expect(ada.field("Value 2")).to_have_value("two words")
    expect(ada.field("Name 1")).to_have_value("A")
    expect(ada.field("Name 3")).to_have_count(0)


def test_failures_say_what_to_do_next(visit, owner):
    ada = visit()
    refusal = {"error": "cluster_failed", "detail": f"The cluster is busy. {MARKUP}"}
    ada.page.route("**/api/functions", lambda route: route.fulfill(status=502, json=refusal), times=1)
    ada.sign_in(owner.sub)
    expect(ada.page.get_by_role("alert")).to_contain_text(refusal["detail"])
    ada.press("Try again")
    ada.sees(LONG_NAME)
    ada.forgive("502")

    ada.page.goto("/console/functions/missing/settings")
    ada.sees("There is no function called missing")
    ada.forgive("404")


def test_the_theme_is_remembered_and_signing_out_forgets_the_token(visit, owner):
    ada = visit(color_scheme="light")
    link = {"url": "https://grafana.example/public-dashboards/1"}
    ada.page.route("**/stats/dashboard-url", lambda route: route.fulfill(json=link))
    ada.sign_in(owner.sub, "/console/usage")
    expect(ada.page.get_by_role("link", name="Open in Grafana")).to_have_attribute("href", link["url"])
    ada.press("Use the dark theme")
    ada.page.reload()
    expect(ada.page.locator("html")).to_have_css("color-scheme", "dark")
    ada.press("Sign out")
    expect(ada.button("Sign in")).to_be_visible()
    assert owner.sub not in ada.page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_pages_and_assets_are_served_under_the_policy(console, bundle):
    first, second = (console.http.get(path) for path in ["/console/functions/a/settings", "/cron/"])
    policy = first.headers["content-security-policy"]
    assert policy.startswith("default-src 'self';")
    assert "unsafe" not in policy
    assert re.search("'nonce-(.+?)'", policy)[1] in first.text
    assert policy != second.headers["content-security-policy"]
    assert first.headers["x-frame-options"] == "DENY"
    assert [console.http.get(path).headers["location"] for path in ["/", "/cron"]] == ["/console/", "/cron/"]

    script = re.search(r'src="(.+?\.js)"', first.text)[1]
    for encoding in ["gzip", "identity"]:
        served = console.http.get(script, headers={"Accept-Encoding": encoding})
        assert served.content == (bundle / script.removeprefix("/console/")).read_bytes()
        assert served.headers.get("content-encoding", "identity") == encoding
    with console.user() as user:
        assert user.get("/nothing").json()["error"] == "not_found"
    for name in ["gone.js", "..%2Findex.html", "%2e%2e"]:
        assert console.http.get(f"/console/assets/{name}").status_code == 404


def test_a_page_that_cannot_refresh_says_how_old_it_is(visit, owner):
    ada = visit()
    ada.page.clock.install()
    ada.sign_in(owner.sub)
    notice = ada.region("Out of date")
    for path in ["/console/usage", f"/console/functions/{LONG_NAME}/settings", "/console/"]:
        ada.go(path)
        ada.page.route("**/console/api/**", lambda route: route.abort("connectionrefused"))
        ada.page.clock.fast_forward("05:00")
        expect(notice).to_contain_text(re.compile(r"data from \d+m.* ago\. The console did not answer"))
        keep_picture(ada, f"out of date{path}")
        ada.page.unroute("**/console/api/**")
        # A retry may get there first.
        notice.get_by_role("button").evaluate_all("(buttons) => buttons[0]?.click()")
        expect(notice).to_have_count(0)
    ada.forgive("ERR_CONNECTION_REFUSED")
