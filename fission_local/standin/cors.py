"""The CORS headers and preflight responses of an HTTPTrigger that has a `corsConfig`."""

import re

from aiohttp import web

from fission_local.config import Json

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


def is_preflight(request: web.BaseRequest) -> bool:
    return request.method == "OPTIONS" and all(map(request.headers.get, ("Origin", "Access-Control-Request-Method")))


def answer_preflight(request: web.BaseRequest, config: Json, methods: list[str]) -> web.Response:
    if not (headers := _origin_headers(request, config)):
        return web.Response(status=403, text="cross-origin requests not permitted\n")
    parts = re.findall(r"([\d.]+)([a-z]+)", config.get("maxAge") or "")
    headers |= {
        "Access-Control-Allow-Methods": ", ".join(config.get("allowMethods") or methods),
        "Access-Control-Allow-Headers": ", ".join(config.get("allowHeaders") or []),
        "Access-Control-Max-Age": str(int(sum(float(amount) * _SECONDS[unit] for amount, unit in parts)) or ""),
    }
    return web.Response(status=204, headers={name: value for name, value in headers.items() if value})


def reply_headers(request: web.BaseRequest, config: Json) -> dict[str, str]:
    headers = _origin_headers(request, config)
    if headers and config.get("exposeHeaders"):
        headers["Access-Control-Expose-Headers"] = ", ".join(config["exposeHeaders"])
    return headers


def _origin_headers(request: web.BaseRequest, config: Json) -> dict[str, str]:
    origin, allowed = request.headers.get("Origin"), config.get("allowOrigins") or []
    if not origin or not (origin in allowed or "*" in allowed):
        return {}
    credentials = {"Access-Control-Allow-Credentials": "true"} if config.get("allowCredentials") else {}
    return {"Access-Control-Allow-Origin": origin if origin in allowed else "*"} | credentials
