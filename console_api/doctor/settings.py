"""Checks for settings that are valid one by one, but unsafe or at odds with each other."""

from urllib.parse import urlsplit

from console_api.settings import ConsoleSettings
from console_api.shared.security import is_allowed_host
from pulumi_fission.core.diagnosis import Finding, combine

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


async def check_settings(settings: ConsoleSettings) -> Finding:
    problems: list[Finding] = []
    is_private = settings.host in _LOOPBACK
    if settings.fission_test_mode and not is_private:
        problems.append(("warning", "Anybody can sign in as any test user, and run code. Unset FISSION_TEST_MODE."))
    if settings.gateway_allow_anonymous:
        text = "Any function can be called without a token. Unset GATEWAY_ALLOW_ANONYMOUS once old callers have one."
        problems.append(("warning", text))
    allowed = {entry.lower() for entry in settings.allowed_hosts}
    for name, url in (("CONSOLE_URL", settings.console_url), ("CONSOLE_INTERNAL_URL", settings.console_internal_url)):
        host = urlsplit(url or "").netloc.rpartition("@")[2].lower()
        if allowed and host and not is_allowed_host(host, allowed):
            problems.append(("failed", f"Requests to {name} get 403. Add {host} to ALLOWED_HOSTS."))
    # The console speaks no TLS itself, so there is a proxy.
    is_proxied = (settings.console_url or "").lower().startswith("https:") and not is_private
    if is_proxied and "forwarded_allow_ips" not in settings.model_fields_set:
        text = (
            "All users share the proxy's address, and so one limit on failed sign-ins. "
            "Set FORWARDED_ALLOW_IPS to the ingress controller's addresses."
        )
        problems.append(("warning", text))
    if settings.grafana_internal_url and not settings.grafana_admin_password.get_secret_value():
        problems.append(("failed", "Grafana is on, and the console cannot sign in to it. Set GRAFANA_ADMIN_PASSWORD."))
    return combine(
        problems, "They are valid." + " Test mode is on, for this machine only." * settings.fission_test_mode
    )
