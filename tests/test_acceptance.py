"""The acceptance suite, run as on any cluster: with a kubeconfig, and no address of Fission's."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support import eventually

CLUSTER_WIDE = (
    "Namespace",
    "ClusterRole",
    "ClusterRoleBinding",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
)


@contextmanager
def suite(cluster, tmp_path, *arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("FISSION_", "PYTEST_"))}
    env |= {"ACCEPTANCE_TEST": "1", "KUBECONFIG": str(cluster.kubeconfig), "PATH": cluster.env["PATH"]}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--basetemp", tmp_path / "run", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], env=env, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def names(cluster, kind, namespace=None):
    return {item["metadata"]["name"] for item in cluster.list(kind, namespace)}


def footprint(cluster):
    found = {kind: names(cluster, kind) for kind in CLUSTER_WIDE}
    found |= {kind: names(cluster, kind, "fission") for kind in ("Role", "RoleBinding")}
    found["archives"] = {path for path in (cluster.dir / "archives").rglob("*") if path.is_file()}
    return found | {item["metadata"]["name"]: item["spec"] for item in cluster.list("Deployment", "fission")}


def test_the_journeys_pass_and_spare_another_consoles_tenant(cluster, tmp_path):
    neighbour = "fission-" + os.urandom(8).hex()
    metadata = {"name": neighbour, "labels": {"managed-by": "fission-console"}}
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    try:
        with suite(cluster, tmp_path, "acceptance") as run:
            output, _ = run.communicate()
        assert run.returncode == 0, output
        subjects = [subject for item in cluster.list("RoleBinding", neighbour) for subject in item["subjects"]]
        assert not any(subject.get("namespace", "").startswith("fission-acceptance-") for subject in subjects)
        assert not any(name.startswith("fission-acceptance-") for kind in CLUSTER_WIDE for name in names(cluster, kind))
    finally:
        cluster.delete("Namespace", None, neighbour)


def test_an_interrupted_run_undoes_its_registration_in_static_tenancy(clusters, tmp_path):
    cluster = clusters("v1.22.0")
    before = footprint(cluster)

    def has_deployed():
        return any(item["metadata"]["namespace"] not in before["Namespace"] for item in cluster.list("Function"))

    with suite(cluster, tmp_path, "acceptance/test_provider.py") as run:
        eventually(lambda: run.poll() is not None or has_deployed(), timeout=400)
        during = footprint(cluster)
        run.terminate()
        output, _ = run.communicate()
    assert "KeyboardInterrupt" in output, output
    assert during["executor"] != before["executor"] and during["archives"] > before["archives"]
    assert footprint(cluster) == before, output
