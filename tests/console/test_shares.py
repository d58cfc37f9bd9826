"""No tenant has the whole of a replica."""

import asyncio
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from console_api.bodies import MAX_ARCHIVE_BYTES, BodyLimit
from console_api.errors import RateLimited
from console_api.functions.requests import RouteChange
from console_api.shares import Shares, Turns


def test_shares_end_at_each_tenants_limit_and_at_the_total():
    shares = Shares("bytes", each=4, total=6)
    shares.take("a", 4)
    for namespace, amount in (("a", 1), ("b", 3)):
        with pytest.raises(RateLimited):
            shares.take(namespace, amount)
    shares.take("b", 2)
    shares.give_back("a", 4)
    shares.take("a", 4)


async def test_a_tenants_further_work_waits_and_anothers_does_not():
    turns = Turns("deploys", slots=3, each=2, patience=0.01)
    async with turns.turn("a"), turns.turn("a"):
        with pytest.raises(RateLimited):
            await turns.turn("a").__aenter__()
        async with turns.turn("b"):
            pass


async def test_a_tenants_open_requests_hold_four_archives_at_most():
    archive, done = {"type": "http.request", "body": bytes(MAX_ARCHIVE_BYTES)}, asyncio.Event()

    async def app(scope, receive, send):
        await receive()
        await done.wait()

    def upload(namespace):
        scope = {"type": "http", "path": "/", "headers": [(b"content-type", b"multipart/form-data")]}
        scope["state"] = {"tenant": SimpleNamespace(namespace=namespace)}
        return limit(scope, lambda: asyncio.sleep(0, archive), None)

    limit = BodyLimit(app)
    uploads = [asyncio.create_task(upload(namespace)) for namespace in "aaaaab"]
    await asyncio.wait(uploads, timeout=5, return_when=asyncio.FIRST_COMPLETED)
    done.set()
    outcomes = await asyncio.gather(*uploads, return_exceptions=True)
    assert [isinstance(each, RateLimited) for each in outcomes] == [False] * 4 + [True, False]
    await upload("a")


@pytest.mark.parametrize("body", [{"methods": "[" * 100_000}, {"other": [[]] * 30_000}], ids=["deep", "wide"])
def test_json_of_a_costly_shape_is_refused(body):
    with pytest.raises(ValidationError, match=r"must be among|Send fewer"):
        RouteChange.model_validate(body)
