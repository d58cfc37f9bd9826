"""A real Prometheus from conda-forge, on loopback, which finds its targets among a local cluster's pods."""

import json
import subprocess
from contextlib import contextmanager, suppress

import httpx

from fission_local import tools
from tests.console_operations.postgres import free_port
from tests.support import eventually


class Prometheus:
    """A running Prometheus, and its HTTP API."""

    def __init__(self, url):
        self.url = url

    def get(self, path, **params):
        return httpx.get(f"{self.url}/api/v1/{path}", params=params, timeout=60).raise_for_status().json()["data"]

    def values(self, query, *labels):
        """The query's results, by the values of these labels, joined with spaces."""
        results = self.get("query", query=query)["result"]
        return {" ".join(each["metric"][label] for label in labels): float(each["value"][1]) for each in results}


@contextmanager
def running_prometheus(folder, cluster, job):
    """`job` is an entry of `scrape_configs`, as for a Prometheus that runs in the cluster."""
    discovery = [each | {"kubeconfig_file": str(cluster.kubeconfig)} for each in job["kubernetes_sd_configs"]]
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job | {"kubernetes_sd_configs": discovery}]}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    address, log_file = f"127.0.0.1:{free_port()}", folder / "prometheus.log"
    command = [tools.install(["prometheus"]) / "prometheus", f"--web.listen-address={address}"]
    with log_file.open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)

    def settled():
        with suppress(httpx.TransportError):
            return process.poll() is not None or httpx.get(f"http://{address}/-/ready").is_success

    try:
        eventually(settled, timeout=120)
        assert process.poll() is None, log_file.read_text()
        yield Prometheus(f"http://{address}")
    finally:
        process.kill()
        process.wait()
