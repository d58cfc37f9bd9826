"""The stand-in for Fission's router."""

import hashlib
import hmac
import json
import random
import time

import jwt
from aiohttp import web

from fission_local.chart.components import LOGIN_PATH, LOGIN_SECRET, TOKEN_LIFETIME, release
from fission_local.config import SYSTEM_NAMESPACE, Json
from fission_local.standin import cors, signatures
from fission_local.standin.context import Context
from fission_local.standin.objects import dig
from fission_local.standin.proxy import Call, Proxy
from fission_local.standin.routes import RouteTable

SIGNING_SERVICE = "router-internal"
_DIRECT_PREFIX = "/fission-function/"
_SIGNED_BODY_LIMIT = 64 * 2**20


def direct_path(namespace: str, name: str) -> str:
    return f"{_DIRECT_PREFIX}{name}" if namespace == "default" else f"{_DIRECT_PREFIX}{namespace}/{name}"


class Router:
    """Handles both listeners: the public one for HTTPTriggers, and the internal one for signed, direct calls."""

    def __init__(self, context: Context, proxy: Proxy) -> None:
        self._context, self._proxy, self._modern = context, proxy, context.config.modern
        self._routes = RouteTable(context)
        self._functions = context.view("router", "Function")
        self._paths_without_login = (LOGIN_PATH, "/router-healthz") + ("/readyz",) * self._modern

    async def handle_public(self, request: web.BaseRequest) -> web.StreamResponse:
        if self._context.config.router_auth and request.path not in self._paths_without_login:
            self._require_token(request)
        match = self._routes.match(request.host, request.path, request.method)
        if match is None:
            if self._routes.has_path(request.host, request.path):
                return web.Response(status=405, text="405 method not allowed\n")
            if request.path.startswith(_DIRECT_PREFIX) and not self._modern:
                return await self._call_directly(request, await request.content.read())
            return await self._handle_builtin(request)
        route, variables = match
        allowed = route.trigger["spec"].get("corsConfig")
        if allowed is not None and cors.is_preflight(request):
            return cors.answer_preflight(request, allowed, dig(route.trigger, "spec.methods", []))
        if not any(weight > 0 for weight in route.weights.values()):
            return web.Response()
        [name] = random.choices(list(route.weights), [max(weight, 0) for weight in route.weights.values()])
        function = self._functions.get(route.trigger["metadata"]["namespace"], name) or {}
        spec, path = route.trigger["spec"], "/"
        if prefix := spec.get("prefix"):
            path = _rooted(request.path if spec.get("keepPrefix") else request.path.removeprefix(prefix))
        elif request.path.startswith(own := direct_path(route.trigger["metadata"]["namespace"], name)):
            path = _rooted(request.path.removeprefix(own))  # as for a direct call, if variables match such a path
        call = Call(request, await request.content.read(), function, path, prefix or spec["relativeurl"], variables)
        call.reply_headers = cors.reply_headers(request, allowed) if allowed else {}
        return await self._proxy.forward(call)

    async def handle_internal(self, request: web.BaseRequest) -> web.StreamResponse:
        keys = [signatures.service_key(master, SIGNING_SERVICE) for master in self._context.master_secrets()]
        if keys:
            signatures.require_recent(request)
        body = bytearray()
        async for chunk in request.content.iter_any():
            body += chunk
            if len(body) > _SIGNED_BODY_LIMIT:
                return web.Response(status=413)
        if keys and not signatures.is_signed_with(request, keys, hashlib.sha256(body).hexdigest()):
            return web.Response(status=401)
        return await self._call_directly(request, bytes(body))

    async def _call_directly(self, request: web.BaseRequest, body: bytes) -> web.StreamResponse:
        first, second, *_ = (request.path.removeprefix(_DIRECT_PREFIX) + "/").split("/")
        for namespace, name in (("default", first), (first, second)):
            own = direct_path(namespace, name)
            if f"{request.path}/".startswith(f"{own}/") and (function := self._functions.get(namespace, name)):
                return await self._proxy.forward(Call(request, body, function, _rooted(request.path.removeprefix(own))))
        return _not_found()

    async def _handle_builtin(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path == LOGIN_PATH and request.method == "POST" and self._context.config.router_auth:
            return await self._log_in(request)
        if request.method != "GET":
            return _not_found()
        if request.path == "/_version":
            return web.json_response({"Build": {"Version": f"v{release(self._context.config)}"}, "ServerTime": {}})
        return web.Response() if request.path in ("/", *self._paths_without_login[1:]) else _not_found()

    async def _log_in(self, request: web.BaseRequest) -> web.StreamResponse:
        account = self._context.secret(SYSTEM_NAMESPACE, LOGIN_SECRET)
        try:
            given: Json = json.loads(await request.content.read())
        except ValueError as error:
            return web.Response(status=400, text=f"{error}\n")
        if not all(hmac.compare_digest(str(dig(given, f, "")).encode(), account[f]) for f in ("username", "password")):
            return web.Response(status=401, text="unauthorized: invalid username or password\n")
        issued = int(time.time())
        token = jwt.encode({"iss": "fission", "nbf": issued, "exp": issued + TOKEN_LIFETIME}, account["jwtSigningKey"])
        # Fission sends no JSON content type here.
        return web.Response(status=201, text=json.dumps({"accesstoken": token, "tokentype": "Bearer"}))

    def _require_token(self, request: web.BaseRequest) -> None:
        key = self._context.secret(SYSTEM_NAMESPACE, LOGIN_SECRET)["jwtSigningKey"]
        try:
            jwt.decode(request.headers.get("Authorization", "").partition("Bearer ")[2], key, algorithms=["HS256"])
        except (jwt.ExpiredSignatureError, jwt.ImmatureSignatureError):
            raise web.HTTPUnauthorized(text="unauthorized: token is either expired or not active yet\n") from None
        except (jwt.InvalidTokenError, UnicodeError):
            raise web.HTTPUnauthorized(text="unauthorized: malformed token\n") from None


def _rooted(path: str) -> str:
    return path if path.startswith("/") else f"/{path}"


def _not_found() -> web.Response:
    return web.Response(status=404, text="404 page not found\n")
