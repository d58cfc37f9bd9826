"""What the console's benchmarks share. They run the console as its tests do, so they need a checkout."""

import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from tests.support import LocalCluster

cluster_option = click.option(
    "--cluster", "running", type=click.Path(exists=True), help="A running local cluster. Otherwise one is started."
)
crds_option = click.option("--crds", type=click.Path(exists=True), help="Fission's own CRDs, for the one started.")


@contextmanager
def local_cluster(running: str | None, crds: str | None) -> Iterator[tuple[LocalCluster, Path]]:
    """A cluster, and a scratch folder."""
    with tempfile.TemporaryDirectory(prefix="console-benchmark-") as scratch:
        folder = Path(scratch)
        if running:
            yield LocalCluster(running), folder
            return
        cluster = LocalCluster.start(folder / "cluster", "--lag", "0", *(["--crds", crds] if crds else []))
        try:
            yield cluster, folder
        finally:
            cluster.stop()


def spread(values: Sequence[float], digits: int = 0) -> str:
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"
