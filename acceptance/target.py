"""Blocking access to the cluster in KUBECONFIG, for tests that are not async."""

import asyncio
import os
import threading
import time

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.cluster.portforward import PortForward, base_url
from pulumi_fission.core.fission import Fission

# Long enough for a node to pull a runtime's image.
TIMEOUT = float(os.environ.get("ACCEPTANCE_TIMEOUT") or 300)
FISSION_KINDS = (*apis.TRIGGERS, apis.FUNCTION, apis.PACKAGE, apis.ENVIRONMENT)


def eventually(check):
    """Calls `check` until it gives something true without failing an assertion, and returns that."""
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {TIMEOUT:g} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.3)


class TargetCluster:
    """The cluster under test. It runs the core's async clients on an event loop in another thread."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.fission = Fission()
        self.cluster = self.fission.cluster
        self.system = self.fission.settings.system_namespace
        # Unlike kubectl's, this port-forward outlives the router's pod, which static tenancy replaces.
        self._forward = PortForward(self.cluster, self.system, "router")

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(TIMEOUT)

    def open_router(self):
        given = self.fission.settings.router_url
        return base_url(given) if given else self.run(self._forward.start())

    def call(self, path):
        """The status and text of a route, signed in to the router if that asks for it."""
        return self.request(path)[:2]

    def request(self, path, **options):
        """The status, the text and the App's revision."""

        async def send():
            async with self.fission.router.stream_route(path, timeout=TIMEOUT, **options) as reply:
                return reply.status, await reply.text(), reply.headers.get("X-App-Revision")

        return self.run(send())

    def find(self, api, namespace, name):
        return self.run(self.cluster.find(api, namespace, name))

    def list(self, api, namespace, labels=""):
        return self.run(self.cluster.list(api, namespace, labels))

    def contents(self, namespace):
        """Fission's objects in the namespace, Apps' Secrets, and the archives that storage can tell are its own."""
        found = {
            f"{api.kind}/{item['metadata']['name']}" for api in FISSION_KINDS for item in self.list(api, namespace)
        }
        secrets = self.list(apis.SECRET, namespace, "pulumi-fission/app")
        archives = self.run(self.fission.archives.service.own_keys(namespace))
        return found | {f"Secret/{item['metadata']['name']}" for item in secrets} | archives

    def close(self):
        self.run(self._forward.aclose())
        self.run(self.fission.aclose())
        self._loop.call_soon_threadsafe(self._loop.stop)
