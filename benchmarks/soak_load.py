"""What the soak's tenants do. Every answer is checked."""

import asyncio
import math
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import aiohttp

from benchmarks.soak_client import FAILURE, Client, Failed
from tests.console.harness import namespace_of
from tests.console.samples import zipped

HANDLER = """import os
from flask import request
def main():
    if request.args.get("fail"):
        return "FAILURE", 500
    return "VERSION " + os.environ["WORD"]
"""
# Never deleted, so callers can use it while its tenant changes it.
STEADY = "steady"
MAX_FUNCTIONS = 3
TTL_SECONDS = 20
CATCH_UP_SECONDS = 30
EDITOR_PAUSE, CALLER_PAUSE = 0.3, 0.1


@dataclass
class Function:
    """What one of a tenant's functions should answer."""

    version: str
    word: str
    expires: bool = False
    packages: list[str] = field(default_factory=list)
    # Until when each earlier answer may still come.
    earlier: dict[str, float] = field(default_factory=dict)

    @property
    def answer(self) -> str:
        return f"{self.version} {self.word}"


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
    """Makes the tenants' requests, and notes the wrong answers."""

    def __init__(self, client: Client, tenants: int, editors: int, callers: int, seed: int) -> None:
        self.client = client
        self.tenants = [Tenant(f"soak-{number}", namespace_of(f"soak-{number}")) for number in range(tenants)]
        self.steps: Counter[str] = Counter()
        self._editors, self._callers = editors, callers
        self._random = random.Random(seed)

    async def sign_up(self) -> None:
        async def sign_up(tenant: Tenant) -> None:
            tenant.token = (await self.client.api(tenant.sub, "POST", "/gateway-token"))["token"]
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
                revisions = await self.client.api(tenant.sub, "GET", f"/functions/{name}/revisions")
                function.packages = [revision["package"] for revision in revisions]

        await self._for_each_tenant(note)

    async def delete_everything(self) -> None:
        async def delete(tenant: Tenant) -> None:
            for name in tenant.kept():
                await self.client.api(tenant.sub, "DELETE", f"/functions/{name}")
                del tenant.functions[name]

        await self._for_each_tenant(delete)

    async def call(self, tenant: Tenant) -> None:
        function, began = tenant.functions[STEADY], time.monotonic()
        status, text = await self._invoke(tenant, STEADY)
        is_right = text == function.answer or began < function.earlier.get(text, 0)
        if status < 500 and not (status == 200 and is_right):
            self.client.wrong.append(f"{tenant.sub}'s {STEADY} answered {status} {text[:200]}")

    async def fail(self, tenant: Tenant) -> None:
        await self._invoke(tenant, STEADY, "?fail=1")

    async def create(self, tenant: Tenant) -> None:
        if len(tenant.kept()) == MAX_FUNCTIONS:
            await self.delete(tenant)
        await self._create(tenant, self._unique("f"))

    async def update(self, tenant: Tenant) -> None:
        name, version = self._pick(tenant), self._unique(f"{tenant.sub}.")
        request = self.client.api(tenant.sub, "PUT", f"/functions/{name}/code", {"code": code(version)})
        await self._change(tenant, name, request, version=version)

    async def upload(self, tenant: Tenant) -> None:
        """Too large for a literal, so it goes through the storage service."""
        name, version = self._pick(tenant), self._unique(f"{tenant.sub}.")
        archive = zipped({"main.py": code(version), "model.bin": self._random.randbytes(300_000)})

        def form() -> aiohttp.FormData:
            fields = aiohttp.FormData()
            fields.add_field("archive", archive, filename="code.zip")
            return fields

        request = self.client.api(tenant.sub, "PUT", f"/functions/{name}/archive", form=form)
        await self._change(tenant, name, request, version=version)

    async def variables(self, tenant: Tenant) -> None:
        name, word = self._pick(tenant), self._unique("w")
        request = self.client.api(tenant.sub, "PUT", f"/functions/{name}/envvars", {"env_vars": {"WORD": word}})
        await self._change(tenant, name, request, word=word)

    async def roll_back(self, tenant: Tenant) -> None:
        name = self._pick(tenant)
        revisions = await self.client.api(tenant.sub, "GET", f"/functions/{name}/revisions")
        number = self._random.choice(revisions)["revision"]
        source = await self.client.api(tenant.sub, "GET", f"/functions/{name}/revisions/{number}")
        text = source["code"] or next(file["text"] for file in source["files"] if file["path"] == "main.py")
        request = self.client.api(tenant.sub, "POST", f"/functions/{name}/rollback", {"revision": number})
        await self._change(tenant, name, request, version=text.rpartition('return "')[2].partition(" ")[0])

    async def schedule(self, tenant: Tenant) -> None:
        """It never fires, and must go with its function."""
        trigger = {"name": self._unique("t"), "functionName": self._pick(tenant), "cron": "@every 24h"}
        await self.client.api(tenant.sub, "POST", "/timetriggers", trigger)

    async def expire(self, tenant: Tenant) -> None:
        name = await self._disposable(tenant)
        await self.client.api(tenant.sub, "PUT", f"/functions/{name}/ttl", {"ttl": f"{TTL_SECONDS}s"})
        tenant.functions[name].expires = True

    async def delete(self, tenant: Tenant) -> None:
        name = await self._disposable(tenant)
        await self.client.api(tenant.sub, "DELETE", f"/functions/{name}")
        del tenant.functions[name]

    async def list_functions(self, tenant: Tenant) -> None:
        listed = {function["name"] for function in await self.client.api(tenant.sub, "GET", "/functions")}
        if not tenant.kept().keys() <= listed <= tenant.functions.keys():
            self.client.wrong.append(f"{tenant.sub} has {sorted(tenant.kept())}, and was shown {sorted(listed)}")

    async def usage(self, tenant: Tenant) -> None:
        await self.client.api(tenant.sub, "GET", self._random.choice(["/usage", "/usage/calls", "/audit"]))

    async def _create(self, tenant: Tenant, name: str) -> None:
        function = Function(self._unique(f"{tenant.sub}."), self._unique("w"))
        body = {"name": name, "language": "python", "code": code(function.version), "env_vars": {"WORD": function.word}}
        await self.client.api(tenant.sub, "POST", "/functions", body)
        tenant.functions[name] = function
        await self._expect(tenant, name)

    async def _change(
        self, tenant: Tenant, name: str, request: Awaitable[object], version: str = "", word: str = ""
    ) -> None:
        """Callers may get either answer while the request runs, and the old one for a moment after it."""
        function = tenant.functions[name]
        old = function.answer
        function.earlier[old] = math.inf
        function.version, function.word = version or function.version, word or function.word
        await request
        function.earlier[old] = time.monotonic() + CATCH_UP_SECONDS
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
        wanted = (200, function.answer)
        while (answer := await self._invoke(tenant, name)) != wanted:
            if time.monotonic() > deadline:
                self.client.wrong.append(f"{tenant.sub}'s {name} answered {answer}, and not {wanted}")
                return
            await asyncio.sleep(0.2)

    async def _invoke(self, tenant: Tenant, name: str, query: str = "") -> tuple[int, str]:
        return await self.client.invoke(tenant.namespace, name, tenant.token, query)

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
