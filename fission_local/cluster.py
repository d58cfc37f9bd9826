"""Starts and stops a cluster's processes, for the commands `up`, `down` and `env`."""

import asyncio
import fcntl
import os
import random
import signal
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import aiohttp

from fission_local import chart, console, control_plane, crds, pki, programs, shell
from fission_local.config import LOOPBACK, PORT_NAMES, SYSTEM_NAMESPACE, ClusterFolder, Config, Json
from fission_local.errors import LocalError
from fission_local.kube import ApiError, Kube
from fission_local.processes import Processes

START_TIMEOUT = 240
_CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager")
# In the order of stopping, with the seconds until each is killed. The API server would wait a minute for its watches.
_GRACE = {"console": 20.0, "stand-in": 10.0, "kube-controller-manager": 0.0, "kube-apiserver": 0.0, "etcd": 10.0}
# Below the range from which systems number outgoing connections.
_FIRST_PORTS = range(20000, 32000, len(PORT_NAMES))
_FIXED_AT_CREATION = ("fission_version", "crds", "tenancy")


def up(folder: ClusterFolder, options: dict[str, Any], *, with_console: bool) -> Config:
    """Starts whatever is not running. `options` holds the Config fields that the user gave."""
    config = _resolve_config(folder, options)
    folder.create()
    processes = Processes(folder)
    with _lock(folder), ExitStack() as stack:
        config = _resolve_config(folder, options)
        if not all(processes.find(name) for name in _CONTROL_PLANE):
            _stop_all(processes)
            programs.link_programs(folder)
            pki.ensure_certificates(folder)
            config = replace(config, first_port=stack.enter_context(_reserve_ports(config.first_port)))
            pki.write_kubeconfig(folder, config, folder.kubeconfig)
        elif config != folder.load():
            raise LocalError(
                f"The cluster in {folder.root} is running with other options. Run `fission-local down` first."
            )
        running = {name for name in _GRACE if processes.find(name)}
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            asyncio.run(_ClusterStarter(folder, config, processes).start(running, with_console))
        except BaseException:
            _stop_all(processes, keep=running)
            raise
    return config


def down(folder: ClusterFolder) -> bool:
    """Stops the cluster's processes, and says whether there were any."""
    if not (folder.root / "run").is_dir():
        return False
    with _lock(folder):
        processes = Processes(folder)
        was_running = any(processes.find(name) for name in processes.names())
        _stop_all(processes)
        return was_running


def environment(folder: ClusterFolder) -> dict[str, str]:
    """The variables that point a shell at the running cluster."""
    processes, config = Processes(folder), folder.load()
    if config is None or not processes.find("kube-apiserver"):
        raise LocalError(f"No cluster is running in {folder.root}. Start it with `fission-local up`.")
    return shell.variables(folder, config, console=processes.find("console") is not None)


def _resolve_config(folder: ClusterFolder, options: dict[str, Any]) -> Config:
    """The saved Config, or a new one, with the user's options applied. Refuses options that do not fit."""
    if saved := folder.load():
        for option in _FIXED_AT_CREATION:
            if option in options and options[option] != getattr(saved, option):
                raise LocalError(
                    f"The cluster in {folder.root} was made with another --{option.replace('_', '-')} "
                    f"({getattr(saved, option) or 'none'}). Give another --dir, or stop it and delete that folder."
                )
        return replace(saved, **options)
    config = Config(**options)
    if config.crds:
        version = crds.version_of(Path(config.crds))
        if options.get("fission_version", version) != version:
            raise LocalError(f"The CRDs in {config.crds} go with --fission-version {version}. Leave that option out.")
        config = replace(config, fission_version=version)
    if config.modern:
        return config
    if options.get("tenancy", "static") != "static":
        raise LocalError("Fission 1.22 has only static tenancy. Leave --tenancy out.")
    return replace(config, tenancy="static")


def _stop_all(processes: Processes, keep: Collection[str] = ()) -> None:
    for name, grace in _GRACE.items():
        if name not in keep:
            processes.stop(name, grace)
    if "stand-in" not in keep:
        for name in set(processes.names()) - set(_GRACE):  # functions of a stand-in that was killed
            processes.stop(name, 0)


@contextmanager
def _lock(folder: ClusterFolder) -> Iterator[None]:
    with (folder.root / "run" / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def _reserve_ports(previous: int) -> Iterator[int]:
    """Reserves a block of free ports while the cluster starts, and yields its first. Prefers the previous block."""
    for first in [previous] * bool(previous) + random.sample(_FIRST_PORTS, 100):
        with socket.socket() as reservation:
            try:
                reservation.bind((LOOPBACK, first))
                for port in range(first + 1, first + len(PORT_NAMES)):
                    socket.create_server((LOOPBACK, port)).close()
            except OSError:
                continue
            yield first
            return
    raise LocalError(f"Found no {len(PORT_NAMES)} free ports in a row on {LOOPBACK}. Stop some servers and try again.")


async def _is_installed(kube: Kube, config: Config) -> bool:
    """Whether Fission's pods run, and the namespace `default` is onboarded."""
    if not all(d["status"].get("readyReplicas") for d in await kube.list("Deployment", SYSTEM_NAMESPACE, "svc,chart")):
        return False
    tenant = await kube.find("FissionTenant", None, "default") if config.tenancy != "static" else None
    return tenant is None or "status" in tenant


class _ClusterStarter:
    """Starts the processes that are not running, in order, and waits until each is ready."""

    def __init__(self, folder: ClusterFolder, config: Config, processes: Processes) -> None:
        self._folder, self._config, self._processes = folder, config, processes
        self._started: list[str] = []

    async def start(self, running: set[str], with_console: bool) -> None:
        async with Kube(self._folder, self._config) as kube:
            if "kube-apiserver" not in running:
                await self._start_control_plane(kube)
            if "stand-in" not in running:
                self._folder.ready_marker.unlink(missing_ok=True)
                self._run("stand-in", [sys.executable, "-P", "-m", "fission_local.standin", str(self._folder.root)])
                await self._wait("stand-in", lambda: asyncio.to_thread(self._folder.ready_marker.exists))
                await self._wait("stand-in", lambda: _is_installed(kube, self._config))
            if with_console and "console" not in running:
                self._run("console", list(console.ARGV), await console.prepare(kube, self._folder, self._config))
                await self._wait("console", lambda: console.is_ready(self._config))

    async def _start_control_plane(self, kube: Kube) -> None:
        # Stray ETCD_* variables would be read as flags.
        inherited = ("PATH", "HOME", "TMPDIR", "TZ", "GOGC", "GOMAXPROCS")
        env = {"GOGC": "200"} | {name: value for name, value in os.environ.items() if name in inherited}
        self._run("etcd", control_plane.etcd(self._folder, self._config), env)
        # The API server backs off for a second when etcd is not there yet.
        await self._wait("etcd", self._etcd_listens)
        self._run("kube-apiserver", control_plane.api_server(self._folder, self._config), env)
        definitions = [] if self._folder.load() else crds.definitions(self._config)
        await self._wait("kube-apiserver", lambda: kube.request("GET", "/readyz"))
        try:
            await asyncio.gather(*(self._install_crd(kube, crd) for crd in definitions))
            self._folder.save(self._config)
            # The controllers look for new kinds only every 30 seconds, so they start after the CRDs.
            self._run("kube-controller-manager", control_plane.controller_manager(self._folder), env)
            await chart.install(kube, self._folder, self._config)
        except ApiError as error:
            raise LocalError(f"The API server refused a part of Fission's installation: {error}") from None
        await self._wait("kube-controller-manager", lambda: kube.find("ServiceAccount", "default", "default"))

    async def _install_crd(self, kube: Kube, crd: Json) -> None:
        await kube.ensure(crd)
        # Listing makes the API server compile the schema now, not on a user's first call.
        served = f"/apis/{crd['spec']['group']}/{crd['spec']['versions'][0]['name']}/{crd['spec']['names']['plural']}"
        await self._wait("kube-apiserver", lambda: kube.request("GET", served, limit="1"))

    def _run(self, name: str, argv: list[str], env: dict[str, str] | None = None) -> None:
        self._processes.start(name, argv, env)
        self._started.append(name)

    async def _wait(self, name: str, ready: Callable[[], Awaitable[object]]) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while time.monotonic() < deadline:
            for started in self._started:
                if not self._processes.find(started):
                    raise self._processes.failure(started, "stopped while starting")
            with suppress(OSError, ApiError, aiohttp.ClientError):
                if await ready():
                    return
            await asyncio.sleep(0.1)
        raise self._processes.failure(name, f"was not ready after {START_TIMEOUT} s")

    async def _etcd_listens(self) -> bool:
        socket.create_connection((LOOPBACK, self._config.port("etcd")), timeout=5).close()
        return True
