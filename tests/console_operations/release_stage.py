"""The servers and settings that a released console is recorded with, and that today's console opens the record with."""

import hashlib
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.assist.model_mock import KEY, running_model
from tests.console.sign_in_servers import AUDIENCE, Deck, Issuer
from tests.console_operations.grafana_mock import ADMIN
from tests.console_operations.postgres import free_port

RELEASED = Path(__file__).with_name("released")


@dataclass
class Stage:
    """A console's settings, the addresses that it writes into a cluster, and two users' API clients."""

    settings: dict
    addresses: dict
    ada: httpx.Client  # signs in with a JWT
    bob: httpx.Client  # signs in with a token of Deck's env `dev`


@contextmanager
def stage(name, sqs, grafana):
    """The users' subs hold `name`, so that several records fit in one cluster."""
    with ExitStack() as stack:
        issuer, deck, model = map(stack.enter_context, (Issuer(), Deck(), running_model()))
        deck.users["bobs-token"] = f"bob-{name}"
        url = f"http://127.0.0.1:{(port := free_port())}"
        settings = {
            "PORT": port,
            "CONSOLE_URL": url,
            "FISSION_TEST_MODE": "false",
            "OIDC_ISSUER": issuer.url,
            "OIDC_AUDIENCE": AUDIENCE,
            "DECK_URL_DEV": deck.url,
            "DECK_SUBJECT_FIELD": "user.uuid",
            "DECK_EMAIL_FIELD": "user.mail",
            "API_RATE_LIMIT": "off",
            "CONSOLE_IMAGE": "fission-console:test",
            "ASSISTANT_API_KEY": KEY,
            "ASSISTANT_BASE_URL": model.url,
        }
        if grafana:
            settings |= {"GRAFANA_INTERNAL_URL": grafana.url, "GRAFANA_ADMIN_PASSWORD": ADMIN[1]}
        addresses = {
            "console": url,
            "sqs": sqs.url,
            "issuer": issuer.url,
            "issuer-label": hashlib.sha256(issuer.url.encode()).hexdigest()[:32],
        }

        def client(token, env):
            headers = {"Authorization": f"Bearer {token}", "X-Auth-Env": env}
            return stack.enter_context(httpx.Client(base_url=f"{url}/console/api", headers=headers, timeout=300))

        yield Stage(settings, addresses, client(issuer.token(f"ada-{name}"), "prod"), client("bobs-token", "dev"))


def as_admin(postgres, program, *arguments):
    """Runs one of PostgreSQL's client programs, and returns what it printed."""
    env = {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port), "PGUSER": "admin", "PGPASSWORD": "admin"}
    done = subprocess.run([postgres.bin / program, *arguments], env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout
