"""`fission-console doctor` and the start-up log, and their checks of the settings and the issuer."""

import json
import socket

import pytest

from console_api.doctor.issuer import check_issuer
from console_api.doctor.service import examine
from console_api.doctor.settings import check_settings
from console_api.settings import ConsoleSettings, read_settings
from pulumi_fission.core.errors import InvalidInput
from tests.console.doctor import doctor, findings
from tests.console.harness import console_env, running_console
from tests.console.login_issuer import SECRET, LoginIssuer
from tests.support import eventually

DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture(scope="module")
def running_issuer():
    with LoginIssuer() as running:
        yield running


@pytest.fixture
def issuer(running_issuer):
    running_issuer.failures.clear()
    return running_issuer


@pytest.fixture
def silent_port():
    """A port that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def settings_for(issuer, **changes):
    given = {name.lower(): value for name, value in issuer.settings.items()}
    return ConsoleSettings(**given | {"console_url": "https://console.example"} | changes)


def test_the_charts_default_router_is_the_only_warning_and_nothing_is_changed(cluster, issuer, tmp_path):
    done = doctor(console_env(cluster, tmp_path, FISSION_TEST_MODE="false", **issuer.settings), "--json", "--strict")
    found = findings(done)
    status, detail = found.pop("exposure")
    assert (done.returncode, status, json.loads(done.stdout)["ok"]) == (3, "warning", True)
    assert "Service fission/router (LoadBalancer)" in detail and "routerServiceType=ClusterIP" in detail
    checks = "settings issuer database access crds fission permissions roles tenancy replicas router storage pruner"
    assert {name: status for name, (status, _) in found.items()} == dict.fromkeys(checks.split(), "ok"), found
    assert list(tmp_path.iterdir()) == []
    assert SECRET not in done.stdout + done.stderr


def test_the_console_serves_at_once_and_logs_what_the_doctor_says(cluster, issuer, tmp_path):
    settings = issuer.settings | {"OIDC_CLIENT_SECRET": "a-wrong-s3cret", "STARTUP_CHECKS": ""}
    with running_console(cluster, tmp_path, **settings) as console:
        eventually(lambda: "Checked the installation" in console.log)
        assert console.http.get("/readyz").is_success
    lines = [line for line in map(json.loads, console.log.splitlines()) if "check" in line]
    assert [(line["check"], line["level"]) for line in lines] == [("issuer", "error"), ("exposure", "warning")]

    done = doctor(console_env(cluster, tmp_path, **settings))
    assert done.returncode == 1
    assert all(f"{line['status']:<8} {line['check']:<12} {line['message']}\n" in done.stdout for line in lines)
    assert "a-wrong-s3cret" not in console.log + done.stdout + done.stderr


async def test_servers_that_never_answer_fail_their_checks_and_not_the_others(silent_port, tmp_path):
    settings = ConsoleSettings(
        oidc_issuer=f"http://127.0.0.1:{silent_port}",
        oidc_audience="console",
        billing_dsn=f"postgres://console@127.0.0.1:{silent_port}/billing",
        kubeconfig=str(tmp_path / "absent"),
    )
    results = {result.check: result for result in await examine(settings, timeout=0.5)}
    assert [result.status for result in results.values()] == ["ok", "failed", "failed", "failed"]
    assert "No answer in time" in results["issuer"].detail and "No answer in time" in results["database"].detail


@pytest.mark.parametrize("password", ["hunter@hunter", "hunter/hunter"])
def test_a_password_that_libpq_would_take_for_a_host_is_refused_unprinted(monkeypatch, password):
    monkeypatch.setenv("BILLING_DSN", f"postgres://console:{password}@db/billing")
    with pytest.raises(InvalidInput, match=r"BILLING_DSN: .* %40 and %2F") as refusal:
        read_settings()
    assert "hunter" not in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "status", "says"),
    [
        ({"fission_test_mode": True}, "warning", "Unset FISSION_TEST_MODE"),
        ({"fission_test_mode": True, "host": "127.0.0.1"}, "ok", "for this machine only"),
        ({"gateway_allow_anonymous": True}, "warning", "Unset GATEWAY_ALLOW_ANONYMOUS"),
        ({"allowed_hosts": "a.example", "console_internal_url": "http://B:80"}, "failed", "Add b:80 to ALLOWED_HOSTS"),
        ({"allowed_hosts": "A.example", "console_url": "http://a.example:8090"}, "ok", "valid"),
        ({"console_url": "https://a.example"}, "warning", "Set FORWARDED_ALLOW_IPS"),
        ({"console_url": "https://a.example", "forwarded_allow_ips": "127.0.0.1"}, "ok", "valid"),
        ({"grafana_internal_url": "http://grafana"}, "failed", "Set GRAFANA_ADMIN_PASSWORD"),
    ],
)
async def test_settings_that_are_unsafe_or_at_odds(given, status, says):
    found = await check_settings(ConsoleSettings(**given))
    assert found[0] == status and says in found[1]


def test_the_routers_address_follows_fissions_namespace():
    settings = ConsoleSettings(fission_system_namespace="faas")
    assert settings.core_settings().router_url == "http://router.faas.svc.cluster.local"


@pytest.mark.parametrize(
    ("path", "reply", "status", "says"),
    [
        (DISCOVERY, (404, {}), "failed", "openid-configuration answered 404"),
        (DISCOVERY, (200, []), "failed", "no discovery document"),
        (DISCOVERY, (200, {"issuer": "https://other.example", "jwks_uri": ""}), "failed", "calls itself https://other"),
        ("/keys", (200, {"keys": [{"kty": "oct", "k": "c2VjcmV0"}, {"kty": "RSA"}]}), "failed", "publishes no key"),
        ("/token", (401, {"error": "unauthorized_client"}), "failed", "OIDC_CLIENT_SECRET"),
        ("/token", (400, {"error": "invalid_request"}), "unknown", "Could not check the client's secret"),
        ("/auth", (400, {}), "failed", "redirect URI https://console.example/console/api/auth/callback"),
        ("/auth", (403, {}), "unknown", "Could not check the login page"),
    ],
)
async def test_each_fault_of_the_issuer_is_named(issuer, path, reply, status, says):
    issuer.failures[path] = reply
    found = await check_issuer(settings_for(issuer))
    assert found[0] == status and says in found[1]


async def test_the_button_needs_endpoints_and_pkce_and_bearer_tokens_do_not(issuer):
    _, document = issuer.answer(DISCOVERY, {})
    issuer.failures[DISCOVERY] = 200, document | {"code_challenge_methods_supported": ["plain"]}
    status, detail = await check_issuer(settings_for(issuer))
    assert status == "warning" and "needs `S256`" in detail
    issuer.failures[DISCOVERY] = 200, document | {"token_endpoint": None}
    status, detail = await check_issuer(settings_for(issuer))
    assert status == "failed" and "no authorization or token endpoint" in detail
    assert (await check_issuer(settings_for(issuer, oidc_client_id=None)))[0] == "ok"


async def test_an_issuer_without_a_scheme_or_a_server_is_named_without_its_password(issuer):
    assert "starts with https://" in (await check_issuer(settings_for(issuer, oidc_issuer="login.example")))[1]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://user:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        status, detail = await check_issuer(settings_for(issuer, oidc_issuer=url))
    assert status == "failed" and "cannot be reached" in detail and "hunter2" not in detail
