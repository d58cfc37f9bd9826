"""The sign-in button in a browser, against a realm of a real Keycloak that has only what docs/sign-in.md asks for."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from console_api.doctor.issuer import check_issuer
from console_api.settings import ConsoleSettings
from integration.keycloak import running_keycloak
from tests.console.harness import namespace_of, running_console
from tests.console.samples import ok, refusal
from tests.console_operations.postgres import free_port
from tests.ui.sign_in_journey import PASSWORD, sign_in_with_the_button, sign_out, work_past_the_tokens_expiry

pytestmark = pytest.mark.timeout(1800)

CLIENT, SECRET, PORT = "fission-console", "the-clients-secret", free_port()
GROUPS_MAPPER = {
    "name": "groups",
    "protocol": "openid-connect",
    "protocolMapper": "oidc-group-membership-mapper",
    "config": {"claim.name": "groups", "full.path": "true", "id.token.claim": "true", "access.token.claim": "true"},
}


def person(name, *groups):
    profile = {"firstName": name, "lastName": "Example", "email": f"{name}@example.com", "groups": groups}
    return profile | {"username": name, "enabled": True, "credentials": [{"type": "password", "value": PASSWORD}]}


@pytest.fixture(scope="module")
def keycloak(tmp_path_factory):
    with running_keycloak(tmp_path_factory.mktemp("keycloak")) as running:
        running.issuer = f"{running.url}/realms/company"
        groups = [{"name": "payments", "subGroups": [{"name": "viewers"}]}]
        running.admin("POST", "", json={"realm": "company", "enabled": True, "groups": groups})
        for user in (person("ada"), person("grace", "/payments/viewers")):
            running.admin("POST", "/company/users", json=user)
        client = {"clientId": CLIENT, "secret": SECRET, "protocolMappers": [GROUPS_MAPPER]}
        client["redirectUris"] = [f"http://127.0.0.1:{PORT}/console/api/auth/callback"]
        client["serviceAccountsEnabled"] = True  # For the test of bearer tokens alone.
        running.admin("POST", "/company/clients", json=client)
        yield running


@pytest.fixture(scope="module")
def console(cluster, bundle, keycloak, tmp_path_factory):
    settings = {"OIDC_ISSUER": f"{keycloak.issuer}/", "OIDC_CLIENT_ID": CLIENT, "OIDC_CLIENT_SECRET": SECRET}
    settings |= {"FISSION_TEST_MODE": "false", "PORT": PORT, "CONSOLE_URL": f"http://127.0.0.1:{PORT}"}
    with running_console(cluster, tmp_path_factory.mktemp("console"), **settings) as running:
        yield running


def test_a_user_signs_in_works_past_the_tokens_expiry_and_signs_out(visit, keycloak, cluster):
    ada, seconds = visit(), keycloak.admin("GET", "/company")["accessTokenLifespan"]
    (user,) = keycloak.admin("GET", "/company/users", params={"username": "ada"})
    work_past_the_tokens_expiry(ada, "ada", keycloak.issuer, seconds)
    (session,) = keycloak.admin("GET", f"/company/users/{user['id']}/sessions")
    assert session["lastAccess"] - session["start"] >= (seconds - 2) * 1000
    assert cluster.get("Function", namespace_of(user["id"], "fission-"), "patient")
    sign_out(ada, keycloak.issuer)
    assert keycloak.admin("GET", f"/company/users/{user['id']}/sessions") == []


def test_a_subgroup_gives_its_members_a_viewers_place_in_the_team(visit, keycloak):
    grace = visit()
    sign_in_with_the_button(grace, "grace", keycloak.issuer, "/console/workspace")
    grace.field("Open workspace").select_option(label="payments (viewer)")
    expect(grace.region("Account")).to_contain_text("The team payments, as a viewer")


def test_an_access_token_of_the_consoles_client_signs_in_and_another_clients_does_not(console, keycloak):
    def sign_in(**login):
        token = ok(httpx.post(f"{keycloak.issuer}/protocol/openid-connect/token", data=login, timeout=60))
        return console.http.post("/console/api/auth", json={"token": token["access_token"]})

    assert ok(sign_in(grant_type="client_credentials", client_id=CLIENT, client_secret=SECRET))["ok"]
    keycloak.admin("POST", "/company/clients", json={"clientId": "wiki", "secret": "x", "serviceAccountsEnabled": True})
    refused = sign_in(grant_type="client_credentials", client_id="wiki", client_secret="x")
    assert refusal(refused) == (401, "unauthenticated") and "another application" in refused.text


def test_the_doctor_takes_the_client_and_names_each_wrong_setting(keycloak):
    right = {"oidc_issuer": keycloak.issuer, "oidc_client_id": CLIENT, "oidc_client_secret": SECRET}
    right["console_url"] = f"http://127.0.0.1:{PORT}"
    for wrong, status, says in (
        ({}, "ok", "shows its login page"),
        ({"oidc_issuer": f"{keycloak.url}/realms/other"}, "failed", "answered 404"),
        ({"oidc_client_id": "other"}, "failed", "refuses the client other"),
        ({"oidc_client_secret": "other"}, "failed", f"refuses the client {CLIENT}"),
        ({"oidc_client_secret": None}, "failed", f"refuses the client {CLIENT}"),
        ({"oidc_scopes": "openid other"}, "failed", "(invalid_scope)"),
        ({"console_url": "https://other.example"}, "failed", "redirect URI https://other.example/console/api/auth/"),
    ):
        with ThreadPoolExecutor() as other:  # Playwright keeps an event loop running in this thread.
            found = other.submit(asyncio.run, check_issuer(ConsoleSettings(**right | wrong))).result()
        assert found[0] == status and says in found[1], wrong
