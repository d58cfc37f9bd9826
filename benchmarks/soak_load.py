"""What the soak's tenants do. Every request goes to a replica picked at random, and every answer is checked."""

import asyncio
import json
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Self

import aiohttp

from tests.console.harness import namespace_of
from tests.console.samples import zipped

HANDLER = """import os
from flask import request
def main():
    if request.args.get("fail"):
        return "FAILURE", 500
    return "VERSION " + os.environ["WORD"]
"""
FAILURE = "failed on purpose"
# Never deleted, so callers can use it while its tenant changes it.
STEADY = "steady"
MAX_FUNCTIONS = 3
TTL_SECONDS = 20
CATCH_UP_SECONDS = 30
EDITOR_PAUSE, CALLER_PAUSE = 0.3, 0.1


class Failed(Exception):
    """A request failed, and that has been noted."""


@dataclass
class Function:
    """What one of a tenant's functions should answer."""

    version: str
    word: str
    expires: bool = False
    packages: list[str] = field(default_factory=list)


@dataclass
class Tenant:
    """One simulated user, and the functions that it should have."""

    sub: str
    namespace: str
    token: str = ""
    functions: dict[str, Function] = field(default_factory=dict)

    def kept(self) -> dict[str, Function]:
        return {name: function for name, function in self.functions.items() if not function.expires}


def code(version: str) -> str:
    return HANDLER.replace("VERSION", version).replace("FAILURE", FAILURE)


class Load:
    """Makes the tenants' requests, and collects the failures."""

    def __init__(self, urls: list[str], tenants: int, editors: int, callers: int, seed: int) -> None:
        self.tenants = [Tenant(f"soak-{number}", namespace_of(f"soak-{number}")) for number in range(tenants)]
        self.requests = 0
        self.steps: Counter[str] = Counter()
        self.explained: list[str] = []
        self.unexplained: list[str] = []
        self.wrong: list[str] = []
        self._urls, self._editors, self._callers = urls, editors, callers
        self._random = random.Random(seed)

    async def __aenter__(self) -> Self:
        self._http = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=180))
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.close()

    async def sign_up(self) -> None:
        async def sign_up(tenant: Tenant) -> None:
            tenant.token = (await self._api(tenant, "POST", "/gateway-token"))["token"]
            await self._create(tenant, STEADY)

        await self._for_each_tenant(sign_up)

    async def run(self, seconds: float) -> None:
        end, idle = time.monotonic() + seconds, list(self.tenants)
        weights = {self.create: 3, self.update: 2, self.upload: 1, self.variables: 2, self.roll_back: 1}
        weights |= {
            self.schedule: 1,
            self.expire: 1,
            self.delete: 2,
            self.list_functions: 4,
            self.usage: 3,
            self.fail: 1,
        }

        async def edit() -> None:
            while time.monotonic() < end and idle:
                tenant = idle.pop(self._random.randrange(len(idle)))
                await self._attempt(self._random.choices(list(weights), list(weights.values()))[0], tenant)
                idle.append(tenant)
                await asyncio.sleep(EDITOR_PAUSE)

        async def call() -> None:
            while time.monotonic() < end:
                await self._attempt(self.call, self._random.choice(self.tenants))
                await asyncio.sleep(CALLER_PAUSE)

        await asyncio.gather(*(edit() for _ in range(self._editors)), *(call() for _ in range(self._callers)))

    async def note_revisions(self) -> None:
        async def note(tenant: Tenant) -> None:
            for name, function in tenant.kept().items():
                revisions = await self._api(tenant, "GET", f"/functions/{name}/revisions")
                function.packages = [revision["package"] for revision in revisions]

        await self._for_each_tenant(note)

    async def delete_everything(self) -> None:
        async def delete(tenant: Tenant) -> None:
            for name in tenant.kept():
                await self._api(tenant, "DELETE", f"/functions/{name}")
                del tenant.functions[name]

        await self._for_each_tenant(delete)

    async def call(self, tenant: Tenant) -> None:
        status, text = await self._invoke(tenant, STEADY)
        if status < 500 and not (status == 200 and text.startswith(f"{tenant.sub}.")):
            self.wrong.append(f"{tenant.sub}'s {STEADY} answered {status} {text[:200]}")

    async def fail(self, tenant: Tenant) -> None:
        await self._invoke(tenant, STEADY, "?fail=1")

    async def create(self, tenant: Tenant) -> None:
        if len(tenant.kept()) == MAX_FUNCTIONS:
            await self.delete(tenant)
        await self._create(tenant, self._unique("f"))

    async def update(self, tenant: Tenant) -> None:
        name, version = self._pick(tenant), self._unique(f"{tenant.sub}.")
        await self._api(tenant, "PUT", f"/functions/{name}/code", json={"code": code(version)})
        tenant.functions[name].version = version
        await self._expect(tenant, name)

    async def upload(self, tenant: Tenant) -> None:
        """Too large for a literal, so it goes through the storage service."""
        name, version, form = self._pick(tenant), self._unique(f"{tenant.sub}."), aiohttp.FormData()
        files = {"main.py": code(version), "model.bin": self._random.randbytes(300_000)}
        form.add_field("archive", zipped(files), filename="code.zip")
        await self._api(tenant, "PUT", f"/functions/{name}/archive", data=form)
        tenant.functions[name].version = version
        await self._expect(tenant, name)

    async def variables(self, tenant: Tenant) -> None:
        name, word = self._pick(tenant), self._unique("w")
        await self._api(tenant, "PUT", f"/functions/{name}/envvars", json={"env_vars": {"WORD": word}})
        tenant.functions[name].word = word
        await self._expect(tenant, name)

    async def roll_back(self, tenant: Tenant) -> None:
        name = self._pick(tenant)
        number = self._random.choice(await self._api(tenant, "GET", f"/functions/{name}/revisions"))["revision"]
        source = await self._api(tenant, "GET", f"/functions/{name}/revisions/{number}")
        text = source["code"] or next(file["text"] for file in source["files"] if file["path"] == "main.py")
        await self._api(tenant, "POST", f"/functions/{name}/rollback", json={"revision": number})
        tenant.functions[name].version = text.rpartition('return "')[2].partition(" ")[0]
        await self._expect(tenant, name)

    async def schedule(self, tenant: Tenant) -> None:
        """It never fires, and must go with its function."""
        trigger = {"name": self._unique("t"), "functionName": self._pick(tenant), "cron": "@every 24h"}
        await self._api(tenant, "POST", "/timetriggers", json=trigger)

    async def expire(self, tenant: Tenant) -> None:
        name = await self._disposable(tenant)
        await self._api(tenant, "PUT", f"/functions/{name}/ttl", json={"ttl": f"{TTL_SECONDS}s"})
        tenant.functions[name].expires = True

    async def delete(self, tenant: Tenant) -> None:
        name = await self._disposable(tenant)
        await self._api(tenant, "DELETE", f"/functions/{name}")
        del tenant.functions[name]

    async def list_functions(self, tenant: Tenant) -> None:
        listed = {function["name"] for function in await self._api(tenant, "GET", "/functions")}
        if not tenant.kept().keys() <= listed <= tenant.functions.keys():
            self.wrong.append(f"{tenant.sub} has {sorted(tenant.kept())}, and was shown {sorted(listed)}")

    async def usage(self, tenant: Tenant) -> None:
        await self._api(tenant, "GET", self._random.choice(["/usage", "/usage/calls", "/audit"]))

    async def _create(self, tenant: Tenant, name: str) -> None:
        function = Function(self._unique(f"{tenant.sub}."), self._unique("w"))
        body = {"name": name, "language": "python", "code": code(function.version), "env_vars": {"WORD": function.word}}
        await self._api(tenant, "POST", "/functions", json=body)
        tenant.functions[name] = function
        await self._expect(tenant, name)

    async def _disposable(self, tenant: Tenant) -> str:
        if len(tenant.kept()) == 1:
            await self._create(tenant, self._unique("f"))
        return self._random.choice([name for name in tenant.kept() if name != STEADY])

    def _pick(self, tenant: Tenant) -> str:
        return self._random.choice(list(tenant.kept()))

    def _unique(self, stem: str) -> str:
        return f"{stem}{self._random.getrandbits(40):x}"

    async def _expect(self, tenant: Tenant, name: str) -> None:
        """Fission and the other replica learn of a change a moment after it is made."""
        function, deadline = tenant.functions[name], time.monotonic() + CATCH_UP_SECONDS
        wanted = (200, f"{function.version} {function.word}")
        while (answer := await self._invoke(tenant, name)) != wanted:
            if time.monotonic() > deadline:
                self.wrong.append(f"{tenant.sub}'s {name} answered {answer}, and not {wanted}")
                return
            await asyncio.sleep(0.2)

    async def _invoke(self, tenant: Tenant, name: str, query: str = "") -> tuple[int, str]:
        gateway = self._random.choice(["fn", "fission-function"])
        headers = {} if gateway == "fn" else {"Authorization": f"Bearer {tenant.token}"}
        return await self._send("GET", f"/{gateway}/{tenant.namespace}/{name}{query}", headers=headers)

    async def _api(self, tenant: Tenant, method: str, path: str, **options: Any) -> Any:
        status, text = await self._send(method, f"/console/api{path}", headers={"X-Test-Sub": tenant.sub}, **options)
        if status >= 300:
            self.wrong += [f"{method} {path} of {tenant.sub}: {status} {text[:300]}"] * (status < 500)
            raise Failed
        return json.loads(text)

    async def _send(self, method: str, path: str, **options: Any) -> tuple[int, str]:
        self.requests += 1
        try:
            async with self._http.request(method, self._random.choice(self._urls) + path, **options) as reply:
                status, text = reply.status, await reply.text()
        except (aiohttp.ClientError, TimeoutError) as error:
            self.unexplained.append(f"{time.strftime('%T')} {method} {path}: no answer ({error!r})")
            raise Failed from None
        if (status, text) == (500, FAILURE) and path.endswith("?fail=1"):
            self.explained.append("500 from a function that was asked to fail")
        elif status >= 500:
            self.unexplained.append(f"{time.strftime('%T')} {method} {path}: {status} {text.strip()[:300]}")
        return status, text

    async def _attempt(self, step: Callable[[Tenant], Awaitable[None]], tenant: Tenant) -> None:
        try:
            await step(tenant)
        except Failed:
            return
        self.steps[step.__name__] += 1

    async def _for_each_tenant(self, step: Callable[[Tenant], Awaitable[None]]) -> None:
        waiting = iter(self.tenants)

        async def work() -> None:
            for tenant in waiting:
                await self._attempt(step, tenant)

        await asyncio.gather(*(work() for _ in range(self._editors)))
