"""The lifecycle as a front end drives it, and what it leaves in the cluster."""

import asyncio
import random
import time
from functools import cache

import httpx

from pulumi_fission.core import kinds
from pulumi_fission.core.errors import Incomplete
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.lifecycle import Lifecycle, Operation
from pulumi_fission.core.settings import Settings
from tests.support import PLAIN_HTTP

PYTHON = {"image": "ghcr.io/fission/python-env", "builder_image": "ghcr.io/fission/python-builder", "poolsize": 1}


def connect(cluster, namespace, **settings):
    usual = {
        "kubeconfig": str(cluster.kubeconfig),
        "router_url": cluster.router_url,
        "router_internal_url": cluster.router_internal_url,
        "storage_url": cluster.storage_url,
    }
    return Fission(Settings(**usual | settings, namespace=namespace))


@cache
def lifecycle_of(fission):
    """One for all of a connection's resources, as in one run of the plugin."""
    return Lifecycle(fission)


async def call(cluster, path, **options):
    """An anonymous caller's request to the router."""
    async with httpx.AsyncClient(base_url=cluster.router_url, timeout=90, **PLAIN_HTTP) as client:
        return await client.get(path, **options)


def answering(text):
    return f"def main():\n    return {text!r}\n"


def folder(path, text, *, large=False, **files):
    """A function's folder. A large one does not fit in a literal."""
    path.mkdir(parents=True, exist_ok=True)
    for name, content in ({"main.py": answering(text)} | files).items():
        (path / name).write_text(content)
    if large:
        (path / "data.bin").write_bytes(random.Random(1).randbytes(270_000))
    return str(path)


class Resource:
    """Keeps one resource's state between runs, as Pulumi's engine does."""

    def __init__(self, kind, name):
        self.kind, self.name = kinds.KINDS[kind], name
        self.state, self.is_incomplete, self.warnings = None, False, []

    @property
    def id(self):
        return f"{self.state['namespace']}/{self.state['name']}"

    def operation(self, timeout=None):
        return Operation(
            f"urn:pulumi:dev::tests::{self.kind.__name__}::{self.name}", timeout, warn=self.warnings.append
        )

    async def changes(self, fission, **arguments):
        lifecycle = Lifecycle(fission)
        checked = await lifecycle.check(self.kind, arguments, self.name)
        assert checked.problems == []
        if self.state is None:
            return checked.inputs, None
        changes = lifecycle.diff(self.kind, self.state, checked.inputs)
        return checked.inputs, changes + lifecycle.repairs(self.kind, self.state, checked.inputs, (), print)

    async def up(self, fission, *, seconds=None, **arguments):
        inputs, changes = await self.changes(fission, **arguments)
        lifecycle, op = lifecycle_of(fission), self.operation(seconds)
        try:
            if self.state is None:
                self.state = (await lifecycle.create(self.kind, inputs, op)).state
            elif changes or self.is_incomplete:
                self.state = (await lifecycle.update(self.kind, self.id, self.state, inputs, op)).state
        except Incomplete as error:
            self.state, self.is_incomplete = error.state, True
            raise
        self.is_incomplete = False
        return self

    async def refresh(self, fission):
        result = await Lifecycle(fission).read(self.kind, self.id, self.state)
        self.state, self.is_incomplete = result and result.state, False

    async def destroy(self, fission):
        if self.state is not None:
            await Lifecycle(fission).delete(self.kind, self.id, self.state, self.operation())
            self.state = None


async def answers(fission, name, expected, seconds=90):
    deadline = time.monotonic() + seconds
    while True:
        said = (await fission.router.invoke(fission.settings.namespace, name, timeout=60)).body.decode()
        if said == expected:
            return
        assert time.monotonic() < deadline, f"{name} still answers {said!r}, not {expected!r}"
        await asyncio.sleep(0.2)


def contents(cluster, namespace):
    """`Kind/name` of everything that a deploy may make."""
    objects = ("Environment", "Package", "Function", "HTTPTrigger", "TimeTrigger", "Secret")
    found = [(kind, item["metadata"]["name"]) for kind in objects for item in cluster.list(kind, namespace)]
    return sorted(f"{kind}/{name}" for kind, name in found if not name.startswith("fission-"))
