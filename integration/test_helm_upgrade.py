"""`helm upgrade` of Fission under a console that has tenants, with real Helm 3 and 4.

The chart is made of the local cluster's Deployments, and lists namespaces as Fission's chart does.
"""

import json

import pytest

from console_api import rbac
from fission_local.chart import components
from integration.helm import MAJOR_VERSIONS, Helm
from tests.conftest import start_cluster
from tests.console.harness import console_kubeconfig, running_console
from tests.console.pruning import create_large, finding
from tests.console.samples import create, ok, refusal, serves
from tests.support import eventually
from tests.support.pruner import archives_of, pruner_template, wait_for_prune

pytestmark = pytest.mark.timeout(900)

VARIABLE = "FISSION_RESOURCE_NAMESPACES"
NAMES = ("executor", "router", "buildermgr", "storagesvc")


class Release:
    """A Helm release that has replaced four of a local cluster's Deployments, and has the pruner on."""

    def __init__(self, cluster, major, folder):
        self.cluster, self._helm, self._chart, self._revision = cluster, Helm(major, cluster), folder, 0
        (folder / "templates").mkdir(parents=True)
        (folder / "Chart.yaml").write_text("apiVersion: v2\nname: fission-like\nversion: 1.0.0\n")
        for deployment in components.deployments(cluster.config):
            if (name := deployment["metadata"]["name"]) in NAMES:
                cluster.delete("Deployment", "fission", name)
                (folder / "templates" / f"{name}.yaml").write_text(json.dumps(_as_template(deployment)))
        eventually(lambda: not cluster.list("Pod", "fission", f"svc in ({','.join(NAMES)})"))
        assert (done := self.upgrade("--install")).returncode == 0, done.stderr

    def upgrade(self, *flags):
        self._revision += 1
        values = {"revision": self._revision}
        return self._helm.attempt("upgrade", "fission", self._chart, "-n", "fission", *flags, values=values)

    def listing(self, namespace):
        """The Deployments that list the namespace, once nobody but Helm manages their specs."""
        found = [self.cluster.get("Deployment", "fission", name) for name in NAMES]
        entries = [entry for each in found for entry in each["metadata"]["managedFields"]]
        assert {entry["manager"] for entry in entries if "f:spec" in entry["fieldsV1"]} == {"helm"}
        return {each["metadata"]["name"] for each in found if namespace in json.dumps(each["spec"])}


def _as_template(deployment):
    template = deployment["spec"]["template"]
    template["metadata"]["annotations"] = pruner_template(True)["metadata"]["annotations"]
    template["metadata"]["annotations"]["revision"] = "{{ .Values.revision }}"
    for variable in template["spec"]["containers"][0]["env"]:
        if variable["name"] == "PRUNE_ENABLED":
            variable["value"] = "true"
    return deployment


@pytest.fixture
def install(tmp_path_factory, request):
    def start(major, tenancy):
        cluster = start_cluster(tmp_path_factory, "v1.27.0", tenancy, False)
        request.addfinalizer(cluster.stop)
        return Release(cluster, major, tmp_path_factory.mktemp("release") / "chart")

    return start


@pytest.mark.parametrize("major", MAJOR_VERSIONS)
@pytest.mark.parametrize(("tenancy", "listing"), [("static", set(NAMES)), ("dynamic", {"storagesvc"})])
def test_an_upgrade_succeeds_and_tenants_keep_their_functions_and_archives(install, major, tenancy, listing, tmp_path):
    release = install(major, tenancy)
    cluster = release.cluster
    with running_console(cluster, tmp_path, TENANT_RECONCILE_INTERVAL="1h") as console, console.user() as user:
        url = ok(create_large(user, "large"))["url"]
        stored = archives_of(cluster, user.namespace)
        assert len(stored) == 1
        for _ in range(2):
            eventually(lambda: release.listing(user.namespace) == listing)
            done = release.upgrade()
            assert done.returncode == 0, done.stderr
        eventually(lambda: release.listing(user.namespace) == listing)
        eventually(lambda: finding(cluster.kubeconfig)[0] == "ok")
        assert wait_for_prune(cluster, user.namespace) == stored
        serves(console.http, url, "large")


def test_a_console_frees_the_list_that_an_earlier_one_still_manages(install, tmp_path):
    release = install(4, "static")
    cluster = release.cluster
    with running_console(cluster, tmp_path) as console, console.user() as user:
        ok(user.get("/ns/status"))
    assert release.upgrade().returncode == 0
    edit = ("--field-manager=pulumi-fission", f"{VARIABLE}=default,{user.namespace}")
    for name in NAMES:
        cluster.kubectl("-n", "fission", "set", "env", f"deploy/{name}", *edit)
    assert 'conflict with "pulumi-fission"' in release.upgrade().stderr
    before = cluster.get("Deployment", "fission", "router")["metadata"]["generation"]
    with running_console(cluster, tmp_path):
        eventually(lambda: release.listing(user.namespace) == set(NAMES))
    assert cluster.get("Deployment", "fission", "router")["metadata"]["generation"] == before
    done = release.upgrade()
    assert done.returncode == 0, done.stderr


def test_under_an_earlier_releases_role_archives_are_refused_until_it_is_renewed(install, tmp_path):
    cluster = install(4, "dynamic").cluster
    kubeconfig = console_kubeconfig(cluster)
    rules = cluster.get("Role", "fission", "fission-console")["rules"]
    cluster.patch("Role", "fission", "fission-console", {"rules": [r for r in rules if "patch" not in r["verbs"]]})
    settings = {"KUBECONFIG": kubeconfig, "TENANT_RECONCILE_INTERVAL": "2s"}
    with running_console(cluster, tmp_path, **settings) as console, console.user() as user:
        serves(console.http, create(user, "small")["url"], "small")
        assert refusal(create_large(user, "large")) == (503, "unavailable")
        status, advice = finding(kubeconfig)
        assert status == "failed" and "may not patch Deployment fission/storagesvc" in advice
        assert "may not patch Deployment fission/storagesvc" in console.log

        cluster.apply(*rbac.manifests(tenancy="dynamic"))
        eventually(lambda: finding(kubeconfig)[0] == "ok")
        ok(create_large(user, "large"))
        assert len(wait_for_prune(cluster, user.namespace)) == 1
