"""What the tests of tenants' archives and Fission's pruner share."""

import asyncio
import random

from console_api.tenants.pruner import check_pruner
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.settings import Settings
from tests.console.samples import says


def create_large(user, name):
    """Asks for a function whose code is too large to stay in its Package."""
    code = says(name) + f"# {random.Random(0).randbytes(300_000).hex()}\n"
    return user.post("/functions", json={"name": name, "language": "python", "code": code})


def finding(kubeconfig):
    async def check():
        async with Fission(Settings(kubeconfig=str(kubeconfig))) as fission:
            return await check_pruner(fission)

    return asyncio.run(check())
