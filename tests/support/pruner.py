"""Drives the stand-in's archive pruner, on a cluster that no other test is using at the time."""

import os
import uuid

from fission_local.standin.pruner import MINUTE
from tests.support.waiting import eventually


def pruner_template(enabled):
    """The part of storagesvc's pod template that turns the pruner on or off. Its hour lasts 0.6 s."""
    container = {"name": "storagesvc", "env": [{"name": "PRUNE_ENABLED", "value": str(enabled).lower()}]}
    return {"metadata": {"annotations": {MINUTE: "0.01"}}, "spec": {"containers": [container]}}


def patch_storage(cluster, spec):
    headers = {"Content-Type": "application/strategic-merge-patch+json"}
    url = cluster.url("Deployment", "fission", "storagesvc")
    cluster.api.patch(url, json={"spec": spec}, headers=headers).raise_for_status()


def archives_of(cluster, namespace):
    return set((cluster.dir / "archives" / "_tenant_" / namespace).glob("*"))


def wait_for_prune(cluster, namespace):
    """Makes the namespace's archives old enough to be pruned, and returns those that a whole run has left."""
    for archive in archives_of(cluster, namespace):
        os.utime(archive, (0, 0))
    for _ in range(2):  # The first run may have begun already.
        orphan = cluster.dir / "archives" / str(uuid.uuid4())
        orphan.touch()
        os.utime(orphan, (0, 0))
        eventually(lambda orphan=orphan: not orphan.exists())
    return archives_of(cluster, namespace)
