"""What the storage service holds."""

import asyncio

from pulumi_fission.core.errors import NotFound
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.settings import Settings


def still_stored(cluster, namespace, urls):
    async def look():
        found = set()
        async with Fission(Settings(kubeconfig=str(cluster.kubeconfig), storage_url=cluster.storage_url)) as fission:
            for url in urls:
                try:
                    (await fission.archives.get({"url": url}, namespace)).close()
                except NotFound:
                    continue
                found.add(url)
        return found

    return asyncio.run(look())
