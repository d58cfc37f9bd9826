"""Sends the soak's requests as a load balancer and a patient client would, and keeps a record of the answers."""

import asyncio
import json
import random
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import aiohttp

from benchmarks.soak_services import Replica, Services

FAILURE = "failed on purpose"
# A change that a killed replica left unfinished is in the way until a sweep has removed it.
REPEAT_SECONDS = 240


class Failed(Exception):
    """A request failed, and that has been noted."""


class Answer(NamedTuple):
    """How one request ended. `status` is None if its replica was killed first."""

    replica: Replica
    at: float
    request_id: str
    status: int | None = None
    text: str = ""


@dataclass
class Client:
    """Sends each request to a replica picked at random, and again to another if that one is killed."""

    services: Services
    choices: random.Random
    requests: int = 0
    explained: list[str] = field(default_factory=list)
    unexplained: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    # By namespace and function.
    calls: dict[tuple[str, str], list[Answer]] = field(default_factory=dict)
    changes: list[Answer] = field(default_factory=list)

    async def __aenter__(self) -> Self:
        self._http = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=180))
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.close()

    async def invoke(self, namespace: str, name: str, token: str, query: str = "") -> tuple[int, str]:
        gateway = self.choices.choice(["fn", "fission-function"])
        headers = {} if gateway == "fn" else {"Authorization": f"Bearer {token}"}
        while True:
            answer = await self._send("GET", f"/{gateway}/{namespace}/{name}{query}", headers)
            self.calls.setdefault((namespace, name), []).append(answer._replace(text=""))
            if answer.status:
                return answer.status, answer.text

    async def api(
        self, sub: str, method: str, path: str, body: Any = None, form: Callable[[], aiohttp.FormData] | None = None
    ) -> Any:
        """The reply's JSON. Raises Failed on an error."""

        async def send() -> Answer:
            data = form() if form else None
            return await self._send(method, f"/console/api{path}", {"X-Test-Sub": sub}, json=body, data=data)

        answer, deadline = await send(), time.monotonic() + REPEAT_SECONDS
        is_repeat = answer.status is None
        while is_repeat and answer.status in (None, 409) and time.monotonic() < deadline:
            await asyncio.sleep(2)
            answer = await send()
        if is_repeat:
            self.explained.append(f"{method} {path} was repeated, and got {answer.status}")
            if (method, answer.status) == ("DELETE", 404):
                return None
        if answer.status is None or answer.status >= 300:
            if (answer.status or 0) < 500:
                self.wrong.append(f"{method} {path} of {sub}: {answer.status} {answer.text[:300]}")
            raise Failed
        if method != "GET" and not is_repeat:
            self.changes.append(answer._replace(text=f"{method} {path} of {sub}"))
        return json.loads(answer.text)

    async def _send(self, method: str, path: str, headers: dict[str, str], **options: Any) -> Answer:
        self.requests += 1
        replica, request_id, began = self.choices.choice(self.services.serving), uuid.uuid4().hex, time.monotonic()
        options["headers"] = headers | {"X-Request-ID": request_id}
        replica.open_changes += method != "GET"
        try:
            async with self._http.request(method, replica.console.url + path, **options) as reply:
                status, text = reply.status, await reply.text()
        except (aiohttp.ClientError, TimeoutError) as error:
            if replica.killed_at:
                self.explained.append("No answer from the replica that was killed")
                return Answer(replica, time.monotonic(), request_id)
            self.unexplained.append(f"{time.strftime('%T')} {method} {path}: no answer ({error!r})")
            raise Failed from None
        finally:
            replica.open_changes -= method != "GET"
        is_report = path.startswith(("/console/api/usage", "/console/api/audit"))
        if (status, text) == (500, FAILURE) and path.endswith("?fail=1"):
            self.explained.append("500 from a function that was asked to fail")
        elif status == 503 and is_report and self.services.database_was_down_since(began):
            self.explained.append("503 for usage or audit while the database was down")
        elif status >= 500:
            self.unexplained.append(f"{time.strftime('%T')} {method} {path}: {status} {text.strip()[:300]}")
        return Answer(replica, time.monotonic(), request_id, status, text)
