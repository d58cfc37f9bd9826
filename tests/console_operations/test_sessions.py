"""The sign-in button's sessions and API tokens, on two replicas that share a PostgreSQL database."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import psycopg
import pytest

from tests.console.harness import namespace_of, retire, running_console, unique
from tests.console.login_issuer import SECRET, Browser, LoginIssuer
from tests.console.samples import ok, refusal
from tests.support import eventually

ADA = unique("ada")
NAMESPACE = namespace_of(ADA, "fission-")
REFUSED = (401, "unauthenticated")


@pytest.fixture(scope="module")
def world(cluster, postgres, tmp_path_factory):
    folder, dsn = tmp_path_factory.mktemp("console"), postgres.new_database()
    with LoginIssuer() as issuer:
        settings = issuer.settings | {"FISSION_TEST_MODE": "false", "BILLING_DSN": dsn}
        settings["OIDC_AUTHORIZATION_PARAMETERS"] = "access_type=offline&prompt=consent"
        slashed = settings | {"OIDC_ISSUER": f"{issuer.url}/"}
        with running_console(cluster, folder, **settings) as one, running_console(cluster, folder, **slashed) as two:
            yield SimpleNamespace(issuer=issuer, one=one, two=two, dsn=dsn, other=f"{two.url}/console/api")
    retire(cluster, NAMESPACE)


@pytest.fixture
def issuer(world):
    yield world.issuer
    vars(world.issuer).update(down=False, lifetime=300, id_token_changes={}, groups={}, renews_id_token=True)
    world.issuer.failures.clear()


@pytest.fixture
def browser(world, issuer):
    with Browser(world.one) as client:
        yield client


def sign_in_and_outlive_the_token(browser, issuer):
    issuer.lifetime = 1
    browser.sign_in(ADA)
    issuer.lifetime, expiry = 300, time.time() + 1
    eventually(lambda: time.time() > expiry)


def stored(world, table):
    with psycopg.connect(world.dsn) as connection:
        return str(connection.execute(f"SELECT * FROM {table}").fetchall())


def test_a_session_works_on_every_replica_and_signing_out_ends_it_there_and_at_the_issuer(world, issuer, browser):
    page = "/console/functions/hello/revisions?revision=2"
    assert browser.sign_in(ADA, return_to=page)["return_to"] == page
    by_bearer = world.one.http.post("/console/api/auth", json={"token": issuer.access_token(ADA)})
    assert ok(browser.post("/auth")) == ok(browser.post(f"{world.other}/auth")) == ok(by_bearer)
    assert ok(by_bearer)["namespace"] == NAMESPACE

    (cookie,) = browser.cookies.jar
    assert cookie.has_nonstandard_attr("HttpOnly") and cookie.get_nonstandard_attr("SameSite") == "lax"
    written = stored(world, "sign_in_sessions") + world.one.log + world.two.log
    for secret in (cookie.value, browser.headers["X-Session-Key"], SECRET, *issuer.issued):
        assert secret not in written

    logins = len(issuer.logins)
    at_issuer = ok(browser.post("/auth/logout"))["issuer_url"]
    assert not browser.cookies
    eventually(lambda: all(f"'session.{verb}'" in stored(world, "audit_log") for verb in ("start", "end")))
    assert refusal(browser.get(f"{world.other}/me", headers={"Cookie": f"{cookie.name}={cookie.value}"})) == REFUSED
    assert browser.get(httpx.get(at_issuer).headers["Location"]).headers["Location"] == "/console/"
    assert len(issuer.logins) == logins - 1
    # That address stays in the browser's history.
    hint = httpx.URL(at_issuer).params["id_token_hint"]
    assert refusal(world.one.http.post("/console/api/auth", json={"token": hint})) == REFUSED


def test_neither_the_cookie_nor_the_key_signs_in_alone(world, browser):
    key = browser.sign_in(ADA)["key"]
    del browser.headers["X-Session-Key"]
    for headers in ({}, {"X-Session-Key": "guessed"}):
        assert refusal(browser.get("/me", headers=headers)) == REFUSED
        assert refusal(browser.post("/gateway-token", headers=headers)) == REFUSED
        assert refusal(browser.post("/auth/logout", headers=headers)) == REFUSED
    assert refusal(world.one.http.get("/console/api/me", headers={"X-Session-Key": key})) == REFUSED
    reply = browser.get("/me", headers={"X-Session-Key": key, "Origin": "https://elsewhere.example"})
    assert reply.is_success and "Access-Control-Allow-Credentials" not in reply.headers


def test_two_replicas_renew_a_session_once_and_take_in_the_users_new_groups(world, issuer, browser):
    sign_in_and_outlive_the_token(browser, issuer)
    issuer.groups[ADA], before = ["/payments/viewers"], issuer.renewals
    with ThreadPoolExecutor(12) as pool:
        accounts = [ok(reply) for reply in pool.map(browser.get, ["/me", f"{world.other}/me"] * 6)]
    assert issuer.renewals == before + 1
    assert {(a["workspaces"][1]["team"], a["workspaces"][1]["role"]) for a in accounts} == {("payments", "viewer")}


def test_a_session_outlasts_the_issuers_outage_and_a_renewal_with_no_id_token(issuer, browser):
    sign_in_and_outlive_the_token(browser, issuer)
    issuer.down = True
    assert refusal(browser.get("/me")) == (503, "sign_in_unavailable")
    issuer.down = False
    for failures in (
        {"/token": (403, {"message": "Forbidden"})},
        {"/token": (429, {"error": "Too Many Requests"})},
        {"/token": (401, {"error": "invalid_client"})},
        {"/userinfo": (503, {})},  # After the refresh token has been spent.
    ):
        issuer.failures = failures
        assert refusal(browser.get("/me")) == (503, "sign_in_unavailable"), failures
    issuer.failures, issuer.renews_id_token, issuer.groups[ADA] = {}, False, ["only-in-user-info"]
    account = ok(browser.get("/me"))
    assert (account["user"], account["workspaces"][1]["team"]) == (f"{ADA}@example.com", "only-in-user-info")


def test_a_session_ends_with_the_users_login_at_the_issuer_or_at_its_greatest_age(world, issuer, browser):
    sign_in_and_outlive_the_token(browser, issuer)
    issuer.logins.clear()
    assert refusal(browser.get("/me")) == REFUSED
    assert ok(browser.post("/auth/logout"))["issuer_url"].startswith(f"{issuer.url}/logout?client_id=")
    browser.sign_in(ADA)
    ok(browser.get("/me"))
    with psycopg.connect(world.dsn) as connection:
        connection.execute("UPDATE sign_in_sessions SET expires_at = expires_at - interval '24 hours'")
    assert refusal(browser.get("/me")) == REFUSED


@pytest.mark.parametrize(
    "flaw",
    [{"nonce": "another"}, {"aud": "account"}, {"azp": "another"}, {"aud": ["fission-console", "api"], "azp": None}],
    ids=["nonce", "audience", "azp", "no azp"],
)
def test_an_id_token_of_another_sign_in_or_client_starts_no_session(issuer, browser, flaw):
    issuer.id_token_changes = flaw
    assert browser.land(browser.to_callback(ADA))["error"] == "refused"
    assert not browser.cookies


def test_a_callback_counts_only_once_and_in_the_browser_that_began_it(world, browser):
    first_tab, second_tab = browser.to_callback(ADA), browser.to_callback(ADA)
    with Browser(world.one) as victim:
        assert victim.land(first_tab) == {"error": "expired"}
        assert not victim.cookies
    assert "key" in browser.land(first_tab) and "key" in browser.land(second_tab)
    assert browser.land(first_tab) == {"error": "expired"}
    state = httpx.URL(browser.to_callback(ADA)).params["state"]
    assert browser.land(f"/auth/callback?state={state}&error=access_denied")["error"] == "denied"
    for _ in range(10):
        assert "&access_type=offline&prompt=consent" in browser.get("/auth/login").headers["Location"]
    assert len(browser.cookies) <= 4


@pytest.mark.parametrize(
    "address",
    ["https://elsewhere.example/", "//elsewhere.example", "/fn/page", "/console/../fn/page", "/console/api/me", "/\\x"],
)
def test_a_sign_in_returns_only_to_the_consoles_own_pages(browser, address):
    assert browser.sign_in(ADA, return_to=address)["return_to"] == "/console/"


def test_an_api_token_is_stored_hashed_and_its_revocation_reaches_every_replica(world, browser):
    browser.sign_in(ADA)
    token = ok(browser.post("/tokens", json={"name": "ci"}))["token"]
    bearer = {"Authorization": f"Bearer {token}"}
    assert ok(world.two.http.get("/console/api/ns/debug", headers=bearer))["namespace"] == NAMESPACE
    assert token not in stored(world, "api_tokens") + world.one.log + world.two.log
    ok(browser.delete("/tokens/ci"))
    assert refusal(world.two.http.get("/console/api/ns/debug", headers=bearer)) == REFUSED


def test_while_the_database_is_down_nobody_is_signed_out(world, issuer, browser, postgres):
    browser.sign_in(ADA)
    script = {"Authorization": f"Bearer {ok(browser.post('/tokens', json={'name': 'nightly'}))['token']}"}
    ok(world.one.http.get("/console/api/functions", headers=script))
    postgres.stop()
    try:
        ok(browser.get("/functions"))
        ok(world.one.http.get("/console/api/functions", headers=script))
        ok(world.two.http.post("/console/api/auth", json={"token": issuer.access_token(ADA)}))
        assert refusal(browser.get(f"{world.other}/functions")) == (503, "sign_in_unavailable")
        assert browser.land(browser.to_callback(ADA))["error"] == "unavailable"
    finally:
        postgres.start()
    ok(browser.get(f"{world.other}/functions"))
