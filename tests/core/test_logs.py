"""Following logs through what a local cluster cannot be made to do, with a scripted API server and kubelet."""

import asyncio
import json
from contextlib import aclosing
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web

from pulumi_fission.core.fission import Fission
from pulumi_fission.core.log_position import LONGEST_LINE, LineSplitter
from pulumi_fission.core.logs import FunctionLogs
from pulumi_fission.core.settings import Settings

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
FUNCTION = {"metadata": {"namespace": "shop", "name": "api", "uid": "u", "creationTimestamp": ""}, "spec": {}}


class Node:
    """Each pod has runs, and each run has lines. Streams are written in small pieces."""

    def __init__(self):
        self.runs, self.warnings, self.streams = {}, [], []
        self.is_cut_off, self.cut_after_bytes = False, None

    def pod(self, name):
        status = {"phase": "Running", "containerStatuses": [{"name": "c", "restartCount": len(self.runs[name]) - 1}]}
        metadata = {"namespace": "shop", "name": name, "uid": name, "creationTimestamp": "", "resourceVersion": "1"}
        return {"metadata": metadata, "spec": {"containers": [{"name": "c"}]}, "status": status}

    def print(self, name, seconds, *texts, end="\n"):
        self.runs.setdefault(name, [[]])[-1].extend((NOON + timedelta(seconds=seconds), text + end) for text in texts)

    def cut_off(self):
        self.is_cut_off = True
        for transport in self.streams:
            transport.abort()

    async def handle(self, request):
        if self.is_cut_off:
            request.transport.abort()
            return web.Response()
        if request.path.endswith("/log"):
            return await self._log(request, request.path.split("/")[-2])
        if "watch" not in request.query:
            items = [self.pod(name) for name in self.runs] if request.path.endswith("/pods") else [FUNCTION]
            return web.json_response({"metadata": {"resourceVersion": "1"}, "items": items})
        response, told = await self._stream(request), {}
        while request.path.endswith("/pods"):
            now = {name: self.pod(name) for name in self.runs}
            for name, pod in (told | now).items():
                if told.get(name) != now.get(name):
                    event = {"type": "MODIFIED" if name in now else "DELETED", "object": pod}
                    await response.write(json.dumps(event).encode() + b"\n")
            told = now
            await asyncio.sleep(0.01)
        return await asyncio.Future()

    async def _stream(self, request):
        self.streams.append(request.transport)
        response = web.StreamResponse()
        await response.prepare(request)
        return response

    async def _log(self, request, name):
        query, runs = request.query, self.runs.get(name)
        if runs is None or ("previous" in query and len(runs) == 1):
            return web.json_response({"message": "not found"}, status=400 if runs else 404)
        since = datetime.fromisoformat(query.get("sinceTime", "2000-01-01T00:00:00Z"))
        assert since.microsecond == 0
        run, response = runs[-2 if "previous" in query else -1], await self._stream(request)
        sent = max(len(run) - int(query["tailLines"]), 0) if "tailLines" in query else 0
        while True:
            lines, sent = run[sent:], len(run)
            data = "".join(f"{at:%Y-%m-%dT%H:%M:%S.%f}000Z {text}" for at, text in lines if at >= since).encode()
            if data and self.cut_after_bytes:
                await response.write(data[: self.cut_after_bytes])
                self.cut_after_bytes = None
                await asyncio.sleep(0.05)
                request.transport.abort()
                return response
            await response.write(data)
            if sent == len(run) and (query["follow"] == "false" or name not in self.runs or run is not runs[-1]):
                return response
            await asyncio.sleep(0.01)


@pytest.fixture
async def node():
    node, app = Node(), web.Application()
    app.router.add_get("/{path:.*}", node.handle)
    runner = web.AppRunner(app, shutdown_timeout=0.01, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    kubeconfig = {
        "current-context": "c",
        "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{runner.addresses[0][1]}"}}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "users": [{"name": "c", "user": {"token": "any"}}],
    }
    async with Fission(Settings(kubeconfig=json.dumps(kubeconfig))) as fission:
        node.logs = FunctionLogs(fission, FUNCTION, warn=node.warnings.append)
        yield node
    await runner.cleanup()


async def expect(lines, *texts):
    async with asyncio.timeout(30):
        assert [(await anext(lines)).text for _ in texts] == list(texts)


async def test_reading_merges_pods_and_runs_by_time(node):
    node.print("a", 1.2, "too early")
    node.print("a", 1.7, "crash", end="")
    node.runs["a"].append([])
    node.print("a", 4, "stdout")
    node.print("a", 3.9, "stderr, stamped earlier")
    node.print("b", 2, "same", "same")
    node.print("b", 5, "no line end", end="")
    lines = await node.logs.read(NOON + timedelta(seconds=1.5))
    assert [line.text for line in lines] == [
        *("crash", "same", "same", "stdout", "stderr, stamped earlier", "no line end")
    ]
    assert (lines[1].time, lines[1].pod, lines[1].revision) == (NOON + timedelta(seconds=2), "b", None)


async def test_following_takes_each_line_once_through_breaks_and_restarts(node):
    node.print("a", 0, "left out")
    node.print("a", 0.5, "one")
    node.print("b", 0.7, "two")
    async with aclosing(node.logs.follow(tail=1)) as lines:
        await expect(lines, "one", "two")
        node.cut_after_bytes = 36 * 2 + 33  # In the middle of the third line.
        node.print("a", 10.5, *["same"] * 4)
        await expect(lines, *["same"] * 4)

        node.cut_off()
        node.print("a", 10.5, "same")
        node.print("a", 10.4, "stamped earlier")
        node.print("a", 11, "last words", end="")
        node.runs["a"].append([])
        node.print("a", 12, "restarted")
        node.is_cut_off = False
        await expect(lines, "same", "stamped earlier", "last words", "restarted")

        node.print("brief", 13, "hello")
        await expect(lines, "hello")
        node.print("brief", 14, "bye", end="")
        del node.runs["brief"]
        await expect(lines, "bye")
        node.print("a", 16, "end of a")
        node.print("b", 15, "end of b")
        await expect(lines, "end of b", "end of a")
    assert node.warnings == []


async def test_a_tail_of_none_starts_with_the_next_line(node):
    node.print("a", 0, "old", "old")
    assert await node.logs.read(tail=0) == []
    async with aclosing(node.logs.follow(tail=0)) as lines:
        first = asyncio.create_task(expect(lines, "new"))
        while len(node.streams) < 5:  # The read above, two watches, and the past and the future of the log.
            await asyncio.sleep(0.01)
        node.print("a", 0.1, "new")
        await first


async def test_a_pod_that_went_during_a_break_is_reported(node):
    node.print("a", 0, "one")
    async with aclosing(node.logs.follow()) as lines:
        await expect(lines, "one")
        node.cut_off()
        del node.runs["a"]
        node.print("b", 1, "two")
        node.is_cut_off = False
        await expect(lines, "two")
        async with asyncio.timeout(30):
            while not node.warnings:
                await asyncio.sleep(0.02)
    assert node.warnings == ["Pod a was deleted while its log could not be read. Its last lines may be missing."]


@pytest.mark.parametrize("chunk", [70_000, 10**7])
def test_an_endless_line_is_cut_in_the_same_places_however_it_arrives(chunk):
    data, splitter = b"2026-01-01T13:00:00.000000001+01:00 " + b"x" * (2 * LONGEST_LINE) + b"\n", LineSplitter()
    entries = [entry for start in range(0, len(data), chunk) for entry in splitter.feed(data[start : start + chunk])]
    assert [(entry.time, len(entry.text)) for entry in entries] == [(NOON, LONGEST_LINE - 36)] * 2 + [(NOON, 72)]
