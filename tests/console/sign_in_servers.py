"""An OpenID Connect issuer and a Deck, on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

AUDIENCE = "console"


class JsonServer:
    """Answers each GET with `answer(path, headers)`. While `down`, it hangs up instead."""

    def __init__(self):
        self.down = False
        self.requests = []
        self.cookies = []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if outer.down:
                    return
                outer.requests.append(self.path)
                outer.cookies += self.headers.get_all("Cookie", [])
                status, headers, body = outer.respond(self)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def respond(self, request):
        status, document = self.answer(request.path, request.headers)
        headers = {"Content-Type": "application/json", "Set-Cookie": "session=of-the-last-caller; Path=/"}
        return status, headers, json.dumps(document)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def new_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Issuer(JsonServer):
    """An OpenID Connect issuer that publishes its keys and signs tokens."""

    def __init__(self):
        super().__init__()
        self.keys = {"first": new_key()}

    def answer(self, path, headers):
        if path == "/.well-known/openid-configuration":
            return 200, {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        to_jwk = jwt.algorithms.RSAAlgorithm.to_jwk
        return 200, {"keys": [to_jwk(key.public_key(), as_dict=True) | {"kid": kid} for kid, key in self.keys.items()]}

    def token(self, sub, *, kid="first", key=None, algorithm="RS256", **changes):
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": sub, "email": f"{sub}@example.com", "exp": time.time() + 900}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        key = None if algorithm == "none" else key or self.keys[kid]
        return jwt.encode(claims, key, algorithm, {"kid": kid})


class Deck(JsonServer):
    """A Deck server that says whose token it is given."""

    def __init__(self):
        super().__init__()
        self.users = {}

    def answer(self, path, headers):
        sub = self.users.get(headers.get("Authorization", "").removeprefix("Bearer "))
        if path != "/api/v1/user" or sub is None:
            return 401, {"message": "unauthorized"}
        return 200, {"user": {"uuid": sub, "mail": f"{sub}@deck.example"}}
