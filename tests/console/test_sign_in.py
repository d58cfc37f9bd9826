"""Sign-in outside test mode, against a local OIDC issuer and Deck."""

import asyncio
import itertools
import subprocess
import time
from types import SimpleNamespace

import httpx
import pytest

from console_api.auth.verifier import TokenVerifier
from console_api.gateway.headers import RequestFilter
from console_api.settings import ConsoleSettings
from tests.console.harness import CONSOLE, console_env, namespace_of, running_console, unique
from tests.console.sign_in_servers import AUDIENCE, Deck, Issuer, new_key
from tests.support import eventually

_addresses = (f"192.0.2.{number}" for number in itertools.count(1))


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    with Issuer() as issuer, Deck() as prod, Deck() as dev:
        settings = {
            "FISSION_TEST_MODE": "false",
            "OIDC_ISSUER": issuer.url,
            "OIDC_AUDIENCE": f"other,{AUDIENCE}",
            "DECK_URL_PROD": prod.url,
            "DECK_URL_DEV": dev.url,
            "DECK_SUBJECT_FIELD": "user.uuid",
            "DECK_EMAIL_FIELD": "user.mail",
            "SIGN_IN_FAILURE_LIMIT": "5/1h",
            "API_RATE_LIMIT": "20/1h",
            "ALLOWED_HOSTS": "127.0.0.1,console.example",
        }
        with running_console(cluster, tmp_path_factory.mktemp("console"), **settings) as console:
            yield SimpleNamespace(issuer=issuer, prod=prod, dev=dev, console=console)


@pytest.fixture
def http(world):
    """Each test comes from an address of its own, as the console's proxy reports it."""
    world.console.http.headers["X-Forwarded-For"] = next(_addresses)
    yield world.console.http
    world.issuer.down = world.prod.down = False


def sign_in(http, token, env=None):
    return http.post("/console/api/auth", json={"token": token, "env": env})


def debug(http, token, **headers):
    return http.get("/console/api/ns/debug", headers={"Authorization": f"Bearer {token}", **headers})


def test_a_jwt_signs_in_to_the_namespace_of_its_sub(world, http):
    sub = unique("ada")
    token = world.issuer.token(sub)
    namespace = namespace_of(sub, "fission-")
    assert sign_in(http, token).json() == {
        "ok": True,
        "env": "prod",
        "namespace": namespace,
        "email": f"{sub}@example.com",
    }
    about = debug(http, token).json()
    assert (about["namespace"], about["user"]) == (namespace, f"{sub}@example.com")
    assert about["labels"]["managed-by"] == "fission-console"
    assert token not in world.console.log


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ({"exp": 1_000_000}, "expired"),
        ({"exp": None}, "exp"),
        ({"aud": "somebody-else"}, "Audience"),
        ({"algorithm": "none"}, "not signed"),
        ({"algorithm": "HS256", "key": "k" * 32}, "not signed"),
        ({"key": new_key()}, "no key of the issuer"),
        ({"iss": "http://127.0.0.1:1"}, "does not accept"),
    ],
    ids=["expired", "endless", "wrong audience", "unsigned", "shared secret", "foreign key", "foreign issuer"],
)
def test_a_flawed_jwt_is_refused_and_makes_no_tenant(world, http, cluster, flaw, reason):
    sub = unique("eve")
    reply = sign_in(http, world.issuer.token(sub, **flaw))
    assert reply.status_code == 401
    assert reason in reply.json()["detail"]
    assert cluster.get("namespace", None, namespace_of(sub, "fission-")) is None


def test_a_remembered_jwt_ends_when_it_expires(world, http):
    sub = unique("ada")
    assert debug(http, world.issuer.token(sub)).is_success
    expiry = int(time.time()) + 3
    token = world.issuer.token(sub, exp=expiry)
    assert debug(http, token).is_success
    eventually(lambda: time.time() > expiry)
    assert debug(http, token).status_code == 401


def test_known_keys_serve_while_the_issuer_is_down_and_new_ones_once_it_is_back(world, http):
    sub = unique("ada")
    assert sign_in(http, world.issuer.token(sub)).is_success
    world.issuer.down = True
    assert sign_in(http, world.issuer.token(sub, jti="another")).is_success
    world.issuer.keys["rotated"] = new_key()
    rotated = world.issuer.token(sub, kid="rotated")
    reply = sign_in(http, rotated)
    assert (reply.status_code, reply.json()["error"]) == (503, "sign_in_unavailable")
    world.issuer.down = False
    assert sign_in(http, rotated).is_success


def test_deck_is_asked_once_for_each_env_and_token(world, http):
    sub, token = unique("grace"), unique("token")
    world.dev.users[token] = sub
    assert sign_in(http, token, "dev").json()["email"] == f"{sub}@deck.example"
    assert debug(http, token, **{"X-Auth-Env": "DEV"}).json()["namespace"] == namespace_of(sub, "fission-")
    assert world.dev.requests == ["/api/v1/user"]
    assert debug(http, token).status_code == 401
    assert sign_in(http, token, "test").status_code == 401
    assert sign_in(http, token, "staging").status_code == 400


def test_decks_session_with_one_user_is_not_used_for_the_next(world, http):
    token = unique("token")
    world.prod.users[token] = unique("grace")
    assert [sign_in(http, each).status_code for each in (token, "mistyped")] == [200, 401]
    assert world.prod.cookies == []


def test_deck_being_down_is_not_a_refusal(world, http):
    token = unique("token")
    world.prod.users[token] = unique("grace")
    world.prod.down = True
    reply = sign_in(http, token)
    assert reply.status_code == 503
    assert "Retry-After" in reply.headers


def test_a_namesake_from_another_issuer_or_env_is_refused(world, http):
    sub, token = unique("grace"), unique("token")
    world.prod.users[token] = world.dev.users[token] = sub
    assert sign_in(http, token).is_success
    for reply in (sign_in(http, token, "dev"), sign_in(http, world.issuer.token(sub))):
        assert (reply.status_code, reply.json()["error"]) == (403, "foreign_identity")
    assert sign_in(http, token).is_success


def test_a_namespace_of_the_go_console_waits_until_the_operator_says_whose_it_is(world, http, cluster):
    sub, token = unique("grace"), unique("token")
    world.prod.users[token] = world.dev.users[token] = sub
    name = namespace_of(sub, "fission-")
    labels = {"managed-by": "fission-console", "fission.io/managed": "true"}
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})

    def statuses():
        namesakes = [(world.issuer.token(sub), "dev"), (token, "prod"), (token, "dev")]
        return [sign_in(http, *namesake).status_code for namesake in namesakes]

    assert statuses() == [403, 403, 403]
    assert "PREVIOUS_CONSOLE_SIGN_IN" in sign_in(http, token).json()["detail"]
    assert "fission-console/issuer" not in cluster.get("namespace", None, name)["metadata"]["labels"]
    cluster.patch("namespace", None, name, {"metadata": {"annotations": {"fission-console/sign-in": "Deck-Dev"}}})
    assert statuses() == [403, 403, 200]


@pytest.mark.parametrize(
    ("settings", "owner"),
    [
        ({"deck_url_dev": "http://deck"}, "deck-dev"),
        ({"oidc_issuer": "http://issuer"}, "oidc"),
        ({"deck_url_prod": "http://deck", "deck_url_dev": "http://deck"}, None),
        ({"deck_url_prod": "http://deck", "oidc_issuer": "http://issuer"}, None),
        ({"deck_url_prod": "http://deck", "oidc_issuer": "x", "previous_console_sign_in": "DECK-PROD"}, "deck-prod"),
        ({"oidc_issuer": "http://issuer", "previous_console_sign_in": "none"}, None),
    ],
)
def test_the_go_consoles_namespaces_go_to_one_sign_in_method(settings, owner):
    assert ConsoleSettings(**settings).previous_sign_in == owner


def test_test_sign_in_is_no_fallback(http):
    assert http.get("/console/api/functions", headers={"X-Test-Sub": "ada"}).status_code == 401
    assert debug(http, "ada").status_code == 401
    assert http.get("/console/api/auth/methods").json()["methods"] == ["oidc", "deck"]


def test_failed_sign_ins_are_limited_without_signing_anybody_out(world, http):
    sub = unique("ada")
    good = world.issuer.token(sub)
    assert debug(http, good).is_success
    replies = [sign_in(http, unique("mistyped")) for _ in range(6)]
    assert [reply.status_code for reply in replies] == [401] * 5 + [429]
    assert int(replies[-1].headers["Retry-After"]) > 0
    assert debug(http, good).is_success
    assert debug(http, world.issuer.token(sub, jti="renewed")).is_success
    assert debug(http, world.issuer.token(sub, exp=1_000_000)).status_code == 429


async def test_a_burst_of_bad_tokens_neither_floods_deck_nor_signs_its_users_out():
    settings = {"sign_in_failure_limit": "3/1h", "sign_in_cache_ttl": "1ms", "deck_subject_field": "user.uuid"}
    with Deck() as deck:
        deck.users["good"] = "grace"
        async with httpx.AsyncClient(timeout=60) as client:
            signing = TokenVerifier(
                client, ConsoleSettings(deck_url_prod=deck.url, fission_test_mode=False, **settings)
            )

            def ask(token):
                return signing.identify(token, "prod", client="the-proxy")

            await ask("good")
            refusals = await asyncio.gather(*(ask(f"bad-{n}") for n in range(5)), return_exceptions=True)
            assert (sorted(each.status_code for each in refusals), len(deck.requests)) == ([401] * 3 + [429] * 2, 4)
            await asyncio.sleep(0.002)
            assert (await ask("good")).subject == "grace"


def test_each_tenant_has_a_rate_limit_of_its_own(world, http):
    busy, quiet = (world.issuer.token(unique(name)) for name in ("busy", "quiet"))
    replies = [debug(http, busy) for _ in range(21)]
    assert [reply.status_code for reply in replies] == [200] * 20 + [429]
    assert int(replies[-1].headers["Retry-After"]) > 0
    assert debug(http, quiet).is_success


@pytest.mark.parametrize("path", ["/health", "/fn/anything"])
def test_allowed_hosts_keep_other_web_pages_out(world, http, path):
    def refused(**headers):
        return http.get(path, headers={k.replace("_", "-"): v for k, v in headers.items()}).status_code == 403

    assert not refused(Origin=world.console.url)
    assert not refused(Host="Console.Example", Origin="https://console.example")
    assert not refused(Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")
    assert refused(Host="elsewhere.example")
    assert refused(Origin="https://elsewhere.example")
    assert refused(Origin="http://127.0.0.1:3000")
    assert refused(Origin="null")
    assert refused(Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="image")


def test_with_oidc_alone_only_the_issuers_tokens_are_kept_from_functions(world):
    headers = RequestFilter(ConsoleSettings(oidc_issuer=world.issuer.url, fission_test_mode=False))
    own = [("authorization", "Bearer the-functions-own")]
    assert headers.for_function(own) == own
    assert headers.for_function([("authorization", f"bearer {world.issuer.token('ada')}")]) == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"FISSION_TEST_MODE": "false"}, "Nobody could sign in"),
        ({"OIDC_CLIENT_ID": "console"}, "OIDC_CLIENT_ID is set without OIDC_ISSUER"),
        ({"REAPER_INTERVAL": "often"}, "REAPER_INTERVAL: 'often' is not a duration"),
    ],
)
def test_the_console_refuses_to_start_and_says_why(cluster, tmp_path, settings, message):
    env = console_env(cluster, tmp_path, **settings)
    done = subprocess.run(CONSOLE, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
