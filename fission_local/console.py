"""Runs the console against a local cluster, in test mode and under its own least-privilege role."""

import asyncio
import os
import sys

import aiohttp
import yaml

from fission_local import pki, shell
from fission_local.config import LOOPBACK, SYSTEM_NAMESPACE, ClusterFolder, Config
from fission_local.errors import LocalError
from fission_local.kube import ApiError, Kube, manifest, path

ARGV = (sys.executable, "-P", "-m", "console_api")
_ACCOUNT = "fission-console"
_TOKEN_LIFETIME = 365 * 24 * 3600


async def prepare(kube: Kube, folder: ClusterFolder, config: Config) -> dict[str, str]:
    """Installs the console's role, and returns the environment to run it in."""
    try:
        await kube.ensure(manifest("Namespace", None, _ACCOUNT))
        for item in yaml.safe_load_all(await _rbac(config)):
            await kube.apply(item, manager="fission-local")
        # The chart's default is a LoadBalancer. A cluster with a console needs `routerServiceType=ClusterIP`.
        private = manifest("Service", SYSTEM_NAMESPACE, "router", spec={"type": "ClusterIP"})
        await kube.apply(private, manager="fission-local")
        request = {"spec": {"expirationSeconds": _TOKEN_LIFETIME}}
        issued = await kube.request("POST", path("ServiceAccount", _ACCOUNT, _ACCOUNT, "token"), request)
    except ApiError as error:
        raise LocalError(f"The API server refused the console's role: {error}") from None
    kubeconfig = folder.root / "console.kubeconfig"
    pki.write_kubeconfig(folder, config, kubeconfig, token=issued["status"]["token"])
    port = config.port("console")
    return {
        "BILLING_DSN": f"sqlite:///{folder.root / 'console.db'}",
        "ROUTER_METRICS_INTERVAL": "3s",
        "CONSOLE_IMAGE": "fission-console:local",
        **os.environ,
        **shell.variables(folder, config, console=True),
        "KUBECONFIG": str(kubeconfig),
        "FISSION_TEST_MODE": "true",
        "HOST": LOOPBACK,
        "PORT": str(port),
        "ALLOWED_HOSTS": f"{LOOPBACK}:{port},localhost:{port}",
        "CONSOLE_URL": config.url("console"),
        "CONSOLE_INTERNAL_URL": config.url("console"),
    }


async def is_ready(config: Config) -> bool:
    async with aiohttp.request("GET", f"{config.url('console')}/readyz", timeout=aiohttp.ClientTimeout(10)) as response:
        return response.status == 200


async def _rbac(config: Config) -> bytes:
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(*ARGV, "rbac", "--tenancy", config.tenancy, stdout=pipe, stderr=pipe)
    manifests, errors = await asyncio.wait_for(child.communicate(), 120)
    if child.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise LocalError(f"The console cannot run ({cause}). Install the project with its `console` extra.")
    return manifests
