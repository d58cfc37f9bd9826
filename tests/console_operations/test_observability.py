"""Request IDs and request metrics."""

import httpx
from fastapi import FastAPI
from prometheus_client import REGISTRY

from console_api.observability.middleware import ObservabilityMiddleware


async def test_a_crash_is_counted_and_answered_with_its_request_id():
    app = FastAPI()
    app.add_middleware(ObservabilityMiddleware)

    @app.get("/crash/{number}")
    async def crash(number: int):
        raise RuntimeError("an inner detail")

    transport = httpx.ASGITransport(app, raise_app_exceptions=False)
    async with httpx.AsyncClient(transport=transport, base_url="http://console") as client:
        response = await client.get("/crash/1", headers={"X-Request-ID": "find-me"})
    assert (response.status_code, response.headers["X-Request-ID"]) == (500, "find-me")
    assert response.json()["error"] == "internal" and "inner" not in response.text
    labels = {"handler": "/crash/{number}", "method": "GET", "status": "500"}
    assert REGISTRY.get_sample_value("fission_console_requests_total", labels) == 1
