"""The limits that keep one tenant from using up a replica."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from console_api.functions.schemas import RouteChange
from console_api.gateway.body_memory import BodyMemory
from console_api.shared.body_limit import MAX_ARCHIVE_BYTES, MIB, SMALL_BODY_BYTES, BodyLimitMiddleware
from console_api.shared.errors import ApiError, RateLimited
from console_api.shared.limits import TenantLimiter, TenantSemaphore


def test_the_limiter_refuses_at_each_tenants_limit_and_at_the_total():
    limiter = TenantLimiter("bytes", per_tenant=4, total=6)
    limiter.take("a", 4)
    for namespace, amount in (("a", 1), ("b", 3)):
        with pytest.raises(RateLimited):
            limiter.take(namespace, amount)
    limiter.take("b", 2)
    limiter.release("a", 4)
    limiter.take("a", 4)


def test_large_gateway_bodies_leave_room_for_other_tenants_and_for_smaller_bodies():
    memory, held = BodyMemory(32 * MIB), []
    for namespace in "abc":
        for _ in range(12):
            size = 0
            with suppress(RateLimited):
                while size < 32 * MIB:
                    memory.grow(namespace, size, size + 300_000)
                    size += 300_000
            held.append((namespace, size))
    assert 200 * MIB < sum(size for _, size in held) < 300 * MIB
    for namespace, size in (("a", MIB), ("d", 16 * MIB)):
        memory.grow(namespace, 0, size)
        held.append((namespace, size))
    for namespace, size in held:
        memory.release(namespace, size)

    for _ in range(96):
        memory.grow("a", 0, MIB)
    with pytest.raises(RateLimited):
        memory.grow("a", 0, SMALL_BODY_BYTES + 1)
    memory.grow("a", 0, SMALL_BODY_BYTES)
    memory.grow("b", 0, 32 * MIB)


async def test_a_tenants_further_work_waits_and_anothers_does_not():
    semaphore = TenantSemaphore("deploys", slots=3, per_tenant=2, timeout=0.01)
    async with semaphore.slot("a"), semaphore.slot("a"):
        with pytest.raises(RateLimited):
            await semaphore.slot("a").__aenter__()
        async with semaphore.slot("b"):
            pass


@pytest.mark.parametrize(("tenants", "refused"), [("aaaaab", 4), ("aaaabbbbccccd", 12)], ids=["each", "total"])
async def test_open_requests_hold_four_archives_for_a_tenant_and_twelve_in_all(tenants, refused):
    done = asyncio.Event()

    async def app(scope, receive, send):
        await receive()
        await done.wait()

    def upload(namespace, size=MAX_ARCHIVE_BYTES + MIB):
        scope = {"type": "http", "path": "/", "headers": [(b"content-type", b"multipart/form-data")]}
        scope["state"] = {"tenant": SimpleNamespace(namespace=namespace)}
        return limit(scope, lambda: asyncio.sleep(0, {"type": "http.request", "body": bytes(size)}), None)

    limit = BodyLimitMiddleware(app)
    uploads = [asyncio.create_task(upload(namespace)) for namespace in tenants]
    uploads.append(asyncio.create_task(upload("a", size=1000)))  # An ordinary request still gets through.
    await asyncio.wait(uploads, timeout=5, return_when=asyncio.FIRST_COMPLETED)
    done.set()
    outcomes = await asyncio.gather(*uploads, return_exceptions=True)
    assert [place for place, each in enumerate(outcomes) if each] == [refused]
    assert isinstance(outcomes[refused], RateLimited)
    await upload("a")


async def test_a_stalled_body_is_refused_and_a_finished_one_may_wait(monkeypatch):
    async def app(scope, receive, send):
        await receive()
        return await receive()

    async def call(more_body):
        messages = [(0, {"type": "http.request", "body": b"x", "more_body": more_body}), (0.05, {"type": "late"})]
        scope = {"type": "http", "path": "/", "headers": []}
        return await BodyLimitMiddleware(app)(scope, lambda: asyncio.sleep(*messages.pop(0)), None)

    monkeypatch.setattr("console_api.shared.body_limit.UPLOAD_SECONDS", 0)
    assert await call(more_body=False) == {"type": "late"}
    with pytest.raises(ApiError, match="408"):
        await call(more_body=True)


@pytest.mark.parametrize("body", [{"methods": "[" * 100_000}, {"other": [[]] * 30_000}], ids=["deep", "wide"])
def test_json_of_a_costly_shape_is_refused(body):
    with pytest.raises(ValidationError, match=r"must be among|Send fewer"):
        RouteChange.model_validate(body)
