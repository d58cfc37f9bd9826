"""A credential's row, when the database is slow."""

import asyncio
from datetime import timedelta
from types import SimpleNamespace

from console_api.auth import stored_credentials
from console_api.database.tables import api_tokens


async def test_a_revocation_counts_once_a_slow_database_has_answered(monkeypatch):
    monkeypatch.setattr(stored_credentials, "_SHORT_WAIT", 0.01)
    answers = asyncio.Queue()
    database = SimpleNamespace(look_up=lambda _: answers.get())
    rows = stored_credentials.StoredCredentials(database, api_tokens.c.hash, timedelta(minutes=5))
    answers.put_nowait({"name": "ci"})
    assert await rows.find("hash") == await rows.find("hash") == {"name": "ci"}

    answers.put_nowait(None)
    while not answers.empty():
        await asyncio.sleep(0)
    waiting = asyncio.create_task(rows.find("hash"))
    await asyncio.sleep(0.05)
    answers.put_nowait(None)
    assert await waiting is None
