"""Which credentials the gateways keep from a function, under each combination of sign-in methods."""

import base64
import itertools
import json

import jwt
import pytest

from console_api.gateway.headers import RequestFilter
from console_api.gateway.settings import GatewaySettings

ISSUER = "https://login.example/realms/staff"
API_TOKEN = "fct_" + "a" * 43
OPTIONS = [
    {"oidc_issuer": ISSUER, "oidc_audience": "console"},
    {"deck_url_prod": "https://deck.example"},
    {"fission_test_mode": True},
    {"gateway_forward_bearer": True},
]


def passed(headers, **settings):
    return RequestFilter(GatewaySettings(**settings)).for_function(headers)


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def spellings(token):
    schemes = ["Bearer ", "bearer  ", "BEARER\t", " Bearer ", "Token ", ""]
    return [*(scheme + token for scheme in schemes), f'Bearer "{token}"', basic("é", token), basic(token, "")]


def token_of(issuer):
    return jwt.PyJWS().encode(json.dumps({"iss": issuer}).encode(), "k" * 32)


def test_no_api_token_or_cookie_passes_whatever_sign_in_methods_are_on():
    sent = [("cookie", "session=1"), ("accept", "*/*"), ("cookie", "other=2"), ("cookie2", "$Version=1")]
    sent += [("x-session-key", "key"), ("x-test-groups", "staff")]
    sent += itertools.product(["authorization", "x-function-authorization"], spellings(API_TOKEN))
    for chosen in itertools.product(*([{}, option] for option in OPTIONS)):
        settings = {name: value for option in chosen for name, value in option.items()}
        assert passed(sent, **settings) == [("accept", "*/*")], settings


@pytest.mark.parametrize("configured", [ISSUER, f"{ISSUER}/"])
@pytest.mark.parametrize("named", [ISSUER, f"{ISSUER}/"])
def test_the_issuers_jwt_is_removed_with_or_without_its_last_slash(configured, named):
    sent = [("authorization", value) for value in spellings(token_of(named))]
    assert passed(sent, oidc_issuer=configured) == []
    assert passed(sent, oidc_issuer=configured, fission_test_mode=True, gateway_forward_bearer=True) == []


def test_a_functions_own_credentials_pass():
    others = [token_of(issuer) for issuer in (f"{ISSUER}-2", f"{ISSUER}/x", "", None, [ISSUER], {})]
    values = [*(f"Bearer {token}" for token in [*others, "my_fct_key"]), basic("a", "b"), "Basic é", "Bearer", ""]
    for name, value in itertools.product(["authorization", "x-function-authorization"], values):
        assert passed([(name, value)], oidc_issuer=ISSUER) == [("authorization", value)]
