"""The HTTP conformance suite: the calls, and what every application in `apps/` must answer to them."""

import hashlib
import random
from urllib.parse import urljoin

import httpx

LARGE = random.Random(1).randbytes(20_000_000)
BINARY = {"Content-Type": "application/octet-stream"}


def echo(method="GET", rest="x", query=(), many=(), cookies=None, body=b""):
    digest = hashlib.sha256(body).hexdigest()
    return {
        "method": method,
        "rest": rest,
        "query": [*query],
        "many": [*many],
        "cookies": cookies or {},
        "body": digest,
    }


# name: (method, path, what else is sent, status, body). A body of None is the framework's own.
CASES = {
    "mount point": ("GET", "", {}, 200, "home"),
    "root": ("GET", "/", {}, 200, "home"),
    "own health check": ("GET", "/healthz", {}, 200, "own"),
    "HEAD": ("HEAD", "/healthz", {}, 200, ""),
    **{method: (method, "/echo/x", {}, 200, echo(method)) for method in ("GET", "DELETE", "OPTIONS")},
    **{
        method: (method, "/echo/x", {"content": b"\0\xff", "headers": BINARY}, 200, echo(method, body=b"\0\xff"))
        for method in ("POST", "PUT", "PATCH")
    },
    "encoded path": ("GET", "/echo/caf%C3%A9/a%20b/100%25", {}, 200, echo(rest="café/a b/100%")),
    "encoded slash": ("GET", "/echo/a%2Fb", {}, 200, echo(rest="a/b")),
    "repeated query key": ("GET", "/echo/x?a=1&b=2&a=%C3%A9%26", {}, 200, echo(query=["1", "é&"])),
    "repeated header": ("GET", "/echo/x", {"headers": [("X-Many", "1"), ("X-Many", "2")]}, 200, echo(many="12")),
    "cookies in": ("GET", "/echo/x", {"headers": {"Cookie": "a=1; b=2"}}, 200, echo(cookies={"a": "1", "b": "2"})),
    "cookies out": ("GET", "/cookies", {}, 200, "set"),
    "broken JSON": (
        *("POST", "/echo/x", {"content": b"{", "headers": {"Content-Type": "application/json"}}),
        *(200, echo("POST", body=b"{")),
    ),
    "20 MB": ("PATCH", "/echo/x", {"content": LARGE, "headers": BINARY}, 200, echo("PATCH", body=LARGE)),
    "chunked": ("POST", "/echo/x", {"content": [b"ab", b"c"], "headers": BINARY}, 200, echo("POST", body=b"abc")),
    "upload": (
        *("POST", "/upload", {"data": {"note": "é"}, "files": {"file": ("a b.bin", LARGE[:3_000_000])}}),
        *(200, ["é", "a b.bin", 3_000_000]),
    ),
    "no content": ("GET", "/empty", {}, 204, ""),
    "not found": ("GET", "/missing", {}, 404, None),
    "error": ("GET", "/error", {}, 500, None),
    "reload path": ("POST", "/v2/specialize", {"json": {"filepath": "/", "functionName": "x"}}, 404, None),
    "absolute link": ("GET", "/link", {}, 200, "BASE/healthz"),
    "redirect": ("GET", "/redirect", {}, 302, None),
}


def answers(base, without=()):
    """Makes every call beneath `base`, checks each answer, and returns them in a form that can be compared."""
    found = {}
    # A new connection for each: uvicorn by itself closes one after an error. The router still keeps those to the pod.
    with httpx.Client(timeout=120, trust_env=False, limits=httpx.Limits(max_keepalive_connections=0)) as client:
        for name, (method, path, options, status, body) in CASES.items():
            if name not in without:
                client.cookies.clear()
                found[name] = described(client.request(method, base + path, **options), base)
                assert found[name]["status"] == status and body in (None, found[name]["body"]), (name, found[name])
        assert found["cookies out"]["vary"] == ["Accept", "Cookie"]
        assert [cookie.partition(";")[0] for cookie in found["cookies out"]["cookies"]] == ["a=1", "b=2"]
        assert found["redirect"]["location"] == "BASE/healthz"
        # The second line is written only once another request has been served, which must see the first arrive.
        with client.stream("GET", f"{base}/stream") as reply:
            lines = reply.iter_lines()
            assert next(lines) == "first"
            assert client.get(f"{base}/release").text == "released"
            assert list(lines) == ["second"]
    return found


def described(reply, base):
    kind = reply.headers.get("content-type", "").replace("application/octet-stream", "")  # A proxy's default.
    is_json = kind.startswith("application/json") and reply.content
    return {
        "status": reply.status_code,
        "type": kind if reply.content else None,
        "body": reply.json() if is_json else reply.text.replace(base, "BASE"),
        "cookies": reply.headers.get_list("set-cookie"),
        "vary": [
            each for each in reply.headers.get_list("vary", split_commas=True) if each != "Origin"
        ],  # the router's
        "location": urljoin(base, reply.headers["location"]).replace(base, "BASE") if reply.is_redirect else None,
    }
