"""Which of the issuer's bearer tokens are meant for the console, and the cookies' form. No cluster is needed."""

from datetime import timedelta

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import Response

from console_api.auth.authenticator import SignInRefused
from console_api.auth.cookies import SignInCookies
from console_api.auth.verifier import TokenVerifier
from console_api.settings import ConsoleSettings
from tests.console.sign_in_servers import Issuer

BUTTON = {"oidc_client_id": "web"}
AUDIENCE = {"oidc_audience": "console"}
PARTIES = {"oidc_audience": "account", "oidc_authorized_parties": "cli,ci"}


@pytest.fixture(scope="module")
def issuer():
    with Issuer() as running:
        yield running


async def identify(issuer_url, token, **settings):
    async with httpx.AsyncClient(timeout=60) as http:
        verifier = TokenVerifier(http, ConsoleSettings(oidc_issuer=issuer_url, fission_test_mode=False, **settings))
        return await verifier.identify(token, "prod", client="")


@pytest.mark.parametrize(
    ("settings", "claims", "refusal"),
    [
        (BUTTON, {"aud": "account", "azp": "web"}, None),
        (BUTTON, {"aud": None, "azp": "web"}, None),
        (BUTTON, {"aud": "account", "azp": "another"}, "another application"),
        (BUTTON, {"aud": "account"}, "another application"),
        (AUDIENCE, {"aud": ["api", "console"], "azp": "any"}, None),
        (AUDIENCE, {"aud": None}, "another application"),
        (AUDIENCE | BUTTON, {"aud": "console", "azp": "any"}, None),
        (PARTIES, {"aud": "account", "azp": "ci"}, None),
        (PARTIES, {"aud": "account", "cid": "ci"}, None),
        (PARTIES, {"aud": "account", "azp": "another"}, "azp"),
        (PARTIES, {"aud": "account"}, "azp"),
        (PARTIES, {"aud": "api", "azp": "ci"}, "another application"),
    ],
)
async def test_a_bearer_token_must_name_the_console_in_aud_or_azp(issuer, settings, claims, refusal):
    identifying = identify(issuer.url, issuer.token("ada", **claims), **settings)
    if refusal:
        with pytest.raises(SignInRefused, match=refusal):
            await identifying
    else:
        assert (await identifying).subject == "ada"


@pytest.mark.parametrize(("published", "typed"), [("", "/"), ("/", ""), ("/", "/")])
async def test_the_issuers_last_slash_may_be_typed_or_not(issuer, monkeypatch, published, typed):
    url, answer = issuer.url, issuer.answer
    discovery = {"issuer": url + published, "jwks_uri": f"{url}/keys"}
    monkeypatch.setattr(issuer, "answer", lambda path, h: (200, discovery) if "well-known" in path else answer(path, h))
    identity = await identify(url + typed, issuer.token("ada", iss=url + published), **AUDIENCE)
    # Namespaces carry the issuer's own spelling, whatever the operator types.
    assert identity.issuer == url + published


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("groups", {"groups": "payments"}),
        ("groups", {"groups": ["payments", 7, None]}),
        ("realm_access.roles", {"realm_access": {"roles": ["payments"]}}),
        ("https://example.com/groups", {"https://example.com/groups": ["payments"]}),
    ],
)
async def test_groups_come_from_the_claim_that_the_operator_names(issuer, claim, claims):
    identity = await identify(issuer.url, issuer.token("ada", **claims), oidc_groups_claim=claim, **AUDIENCE)
    assert identity.groups == ("payments",)


async def test_a_user_with_no_email_still_has_a_name_and_a_wrong_token_is_told_so(issuer):
    names = [{"preferred_username": "ada.l"}, {"name": "Ada L"}, {}]
    identities = [await identify(issuer.url, issuer.token("17", email=None, **name), **AUDIENCE) for name in names]
    assert [identity.user for identity in identities] == ["ada.l", "Ada L", "17"]
    with pytest.raises(SignInRefused, match=f"not a token of {issuer.url}. Check that you copied all of it"):
        await identify(issuer.url, "eyJhbGciOi", **AUDIENCE)


def test_over_https_no_other_host_can_set_the_sessions_cookie():
    request = Request({"type": "http", "headers": [(b"cookie", b"fission-session=from-a-sibling-host")]})
    cookies, response = SignInCookies(request, "https://console.example"), Response()
    cookies.set_session(response, "secret", timedelta(hours=1))
    assert cookies.session == ""
    assert response.headers["set-cookie"] == (
        "__Host-fission-session=secret; HttpOnly; Max-Age=3600; Path=/; SameSite=lax; Secure"
    )
