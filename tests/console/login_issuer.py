"""A small issuer with a login page. It follows OpenID Connect Core, RFC 7636 and a default Keycloak's tokens."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx

from tests.console.sign_in_servers import Issuer

CLIENT = "fission-console"
SECRET = "the-clients-secret"
PAGE = """<!doctype html><title>Issuer</title><link rel=icon href=data:,><form method=post>
<label>Username or email <input name=username></label><label>Password <input name=password type=password></label>
<button>Sign In</button></form>"""


class LoginIssuer(Issuer):
    """Signs in whoever types a name. A refresh token works once, and its second use ends the login."""

    def __init__(self, host="127.0.0.1"):
        super().__init__()
        self.url = self.url.replace("127.0.0.1", host)
        self.lifetime = 300
        self.groups = {}  # By user.
        self.id_token_changes = {}
        self.renews_id_token = True
        self.failures = {}  # The status and body that a path answers with instead.
        self.logins = {}  # Each browser's user, by the issuer's cookie.
        self.renewals = 0
        self.issued = []
        self._grants = {}  # By code or refresh token.
        self._used = set()
        self._lock = threading.Lock()

    @property
    def settings(self):
        return {"OIDC_ISSUER": self.url, "OIDC_CLIENT_ID": CLIENT, "OIDC_CLIENT_SECRET": SECRET}

    def access_token(self, sub, **changes):
        return self.token(sub, **{"aud": "account", "azp": CLIENT} | changes)

    def answer(self, path, headers):
        status, document = super().answer(path, headers)
        endpoints = {"authorization": "auth", "token": "token", "end_session": "logout", "userinfo": "userinfo"}
        if "issuer" in document:
            document |= {f"{name}_endpoint": f"{self.url}/{path}" for name, path in endpoints.items()}
        return status, document

    def respond(self, request):
        address = urlsplit(request.path)
        query = dict(parse_qsl(address.query))
        form = dict(parse_qsl(request.rfile.read(int(request.headers.get("Content-Length", 0))).decode()))
        cookie = SimpleCookie(request.headers.get("Cookie", "")).get("login")
        with self._lock:
            if failure := self.failures.get(address.path):
                return failure[0], {"Content-Type": "application/json"}, json.dumps(failure[1])
            if address.path == "/auth":
                return self._authorize(query, form, cookie and cookie.value)
            if address.path == "/token":
                status, document = self._exchange(form, request.headers.get("Authorization"))
                return status, {"Content-Type": "application/json"}, json.dumps(document)
            if address.path == "/userinfo":
                user = self._grants[request.headers["Authorization"].removeprefix("Bearer ")]["user"]
                return 200, {}, json.dumps({"sub": user, "groups": self.groups.get(user, [])})
            if address.path == "/logout":
                hinted = self._grants.get(query.get("id_token_hint"), {})
                self.logins.pop(hinted.get("login") or (cookie and cookie.value), None)
                return 302, {"Location": query["post_logout_redirect_uri"]}, ""
        return super().respond(request)

    def _authorize(self, query, form, login):
        wanted = {"client_id": CLIENT, "response_type": "code", "code_challenge_method": "S256"}
        if not (wanted.items() <= query.items() and "openid" in query["scope"].split()):
            return 400, {}, "Invalid request"
        if "username" in form:
            self.logins[login := secrets.token_hex()] = form["username"]
        if login not in self.logins:
            return 200, {"Content-Type": "text/html"}, PAGE
        self._grants[code := secrets.token_hex()] = query | {"login": login, "user": self.logins[login]}
        back = f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
        return 302, {"Location": back, "Set-Cookie": f"login={login}; Path=/"}, ""

    def _exchange(self, form, authorization):
        if authorization != "Basic " + base64.b64encode(f"{CLIENT}:{SECRET}".encode()).decode():
            return 401, {"error": "invalid_client"}
        renewing = form["grant_type"] == "refresh_token"
        secret = form["refresh_token" if renewing else "code"]
        grant = self._grants.get(secret, {})
        if secret in self._used:
            self.logins.pop(grant.get("login"), None)
        self._used.add(secret)
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        proof = {"code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("=")}
        proof["redirect_uri"] = form.get("redirect_uri")
        if grant.get("login") not in self.logins or not (renewing or proof.items() <= grant.items()):
            return 400, {"error": "invalid_grant"}
        self.renewals += renewing
        # `lifetime` is only in `expires_in`, so that no ID token expires on its way to a busy console.
        user, expiry = grant["user"], time.time() + 300
        claims = {"aud": CLIENT, "azp": CLIENT, "exp": expiry, "jti": secrets.token_hex()}
        claims |= {"groups": self.groups.get(user), "nonce": None if renewing else grant["nonce"]}
        tokens = {"access_token": self.access_token(user, exp=expiry), "refresh_token": secrets.token_hex()}
        if self.renews_id_token or not renewing:
            tokens["id_token"] = self.token(user, **claims | self.id_token_changes)
        self._grants |= dict.fromkeys(tokens.values(), grant)
        self.issued += tokens.values()
        return 200, tokens | {"token_type": "Bearer", "expires_in": self.lifetime}


class Browser(httpx.Client):
    """Follows the sign-in button as a browser does, and then calls the API as the UI does."""

    def __init__(self, console):
        super().__init__(base_url=f"{console.url}/console/api", timeout=120)

    def to_callback(self, user, **query):
        """The address at which the issuer sends the browser back."""
        at_issuer = self.get("/auth/login", params=query).headers["Location"]
        return httpx.post(at_issuer, data={"username": user}, timeout=60).headers["Location"]

    def land(self, callback):
        """What the UI's landing page is told."""
        landing = urlsplit(self.get(callback).headers["Location"])
        assert (landing.netloc, landing.path, landing.query) == ("", "/console/signed-in", "")
        return dict(parse_qsl(landing.fragment))

    def sign_in(self, user, **query):
        outcome = self.land(self.to_callback(user, **query))
        self.headers["X-Session-Key"] = outcome["key"]
        return outcome
