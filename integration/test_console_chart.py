"""The console's chart under real Helm 3 and 4: lint, install, upgrade, roll back, uninstall and install again."""

import json
import os
import subprocess

import httpx
import pytest
import yaml

from console_api import rbac
from integration.helm import Helm
from integration.installed_console import NAME, NAMESPACE, ConsoleRelease
from tests.conftest import start_cluster
from tests.console.harness import CONSOLE
from tests.console.samples import create, ok, serves
from tests.console.sign_in_servers import Issuer
from tests.console_operations.deployments import CHART
from tests.console_operations.test_chart import (
    CASES,
    stacks,
    test_a_bad_value_is_refused_by_name_and_no_secret_is_shown,
    test_text_stays_text_and_secrets_stay_out_of_the_pod,
    test_the_chart_makes_the_stacks_objects,
)
from tests.support import eventually

__all__ = [
    "stacks",
    "test_a_bad_value_is_refused_by_name_and_no_secret_is_shown",
    "test_text_stays_text_and_secrets_stay_out_of_the_pod",
    "test_the_chart_makes_the_stacks_objects",
]

TENANTS_KINDS = ("Function", "Package", "HTTPTrigger", "Environment", "Secret", "RoleBinding", "ResourceQuota")


@pytest.fixture(scope="module")
def major():
    """For the tests imported above, which CI runs with Helm 4."""
    return 3


@pytest.fixture(scope="module", params=[(3, "dynamic"), (4, "static")], ids=["helm3-dynamic", "helm4-static"])
def flavour(request):
    return request.param


@pytest.fixture(scope="module")
def cluster(flavour, tmp_path_factory):
    """One of its own, because a cluster has room for one console's roles."""
    started = start_cluster(tmp_path_factory, "v1.27.0", flavour[1], False)
    yield started
    started.stop()


@pytest.fixture
def release(flavour, cluster, postgres):
    with Issuer() as issuer:
        release = ConsoleRelease(flavour[0], cluster, issuer, postgres.new_database())
        yield release
    release.helm.run("uninstall", NAME, "--namespace", NAMESPACE, "--ignore-not-found")
    eventually(lambda: not cluster.list("Pod", NAMESPACE))


def contents(cluster, namespace):
    return {(kind, each["metadata"]["uid"]) for kind in TENANTS_KINDS for each in cluster.list(kind, namespace)}


def may(cluster, account, verb, group, resource, namespace):
    asked = {"verb": verb, "group": group, "resource": resource, "namespace": namespace}
    review = {"spec": {"user": f"system:serviceaccount:{account}", "resourceAttributes": asked}}
    return ok(cluster.api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", json=review))["status"]["allowed"]


@pytest.mark.parametrize("case", ["defaults", "every value", "existing Secret"])
def test_the_chart_passes_lint(flavour, cluster, case, tmp_path):
    values = tmp_path / "values.yaml"
    given = {key: value for key, value in CASES[case].items() if key != "namespace"}
    values.write_text(json.dumps(given, ensure_ascii=False), encoding="utf-8")
    assert "0 chart(s) failed" in Helm(flavour[0], cluster).run("lint", "--strict", CHART, "--values", values)


def test_a_tenants_function_outlives_an_upgrade_a_rollback_and_an_uninstall(release, cluster, tmp_path):
    assert "exec deployment/fission-console -- fission-console doctor" in release.deploy()
    first, user = release.pod(), release.user()
    with release.running(tmp_path) as console:
        (container,) = first["spec"]["containers"]
        for probe in (container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")):
            headers = {each["name"]: each["value"] for each in probe["httpHeaders"]}
            assert console.http.get(probe["path"], headers=headers).is_success
        assert console.http.get("/health", headers={"Host": f"{NAME}.{NAMESPACE}.svc"}).is_success
        assert console.http.get("/health", headers={"Host": "elsewhere.example"}).status_code == 403
        url = httpx.URL(create(user, "hello", route="/hello")["url"])
        assert (url.scheme, url.host) == ("https", "console.example")
        serves(console.http, url.path, "hello")
    account = f"system:serviceaccount:{NAMESPACE}:{NAME}"
    refused = cluster.api.post(
        "/api/v1/namespaces", json={"metadata": {"name": "no-tenant"}}, headers={"Impersonate-User": account}
    )
    assert refused.status_code == 403 and "only to its tenants' namespaces" in refused.text

    # The DSN moves to a Secret of the operator's, and a setting changes.
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mine", "namespace": NAMESPACE}}
    cluster.apply(secret | {"stringData": {"BILLING_DSN": release.values["billingDsn"]}})
    release.deploy(billingDsn="", existingSecret="mine", settings={"GATEWAY_MAX_BODY_BYTES": 1048576})
    assert release.pod()["metadata"]["uid"] != first["metadata"]["uid"]
    assert not cluster.get("Secret", NAMESPACE, "fission-console-settings")
    with release.running(tmp_path) as console:
        serves(console.http, url.path, "hello")
        assert console.http.request("GET", url.path, content=b"x" * 1048577).status_code == 413
    release.helm.run("rollback", NAME, "--namespace", NAMESPACE)
    assert release.environment(release.pod())["BILLING_DSN"] == release.values["billingDsn"]
    assert "GATEWAY_MAX_BODY_BYTES" not in release.environment(release.pod())

    before = contents(cluster, user.namespace)
    release.uninstall()
    shipped = rbac.manifests(namespace=NAMESPACE)
    left = [m for m in shipped if cluster.get(m["kind"], m["metadata"].get("namespace"), m["metadata"]["name"])]
    kept = ("executor", "buildermgr", "router", "kubewatcher", "timer", "fetcher", "builder", "observer")
    assert [each["metadata"]["name"] for each in left] == [f"{NAME}-{component}" for component in kept]
    assert not any(cluster.list(kind, NAMESPACE) for kind in ("Deployment", "Service", "Ingress", "pdb"))
    eventually(lambda: not may(cluster, f"{NAMESPACE}:{NAME}", "get", "", "secrets", user.namespace))
    assert may(cluster, "fission:fission-router", "watch", "fission.io", "httptriggers", user.namespace)
    assert contents(cluster, user.namespace) == before and cluster.get("Secret", NAMESPACE, "mine")
    (trigger,) = cluster.list("HTTPTrigger", user.namespace)
    serves(httpx, cluster.router_url + trigger["spec"]["relativeurl"], "hello")

    eventually(lambda: not cluster.list("Pod", NAMESPACE))
    release.deploy()
    with release.running(tmp_path) as console:
        serves(console.http, url.path, "hello")
        assert "hello" in json.dumps(ok(user.get("/audit")))


def test_the_doctor_finds_no_failure_with_the_pods_settings_and_rights(release, tmp_path):
    release.deploy()
    with release.running(tmp_path):
        env = os.environ | release.environment(release.pod())
        done = subprocess.run([*CONSOLE, "doctor"], env=env, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr


def test_helm_takes_over_roles_that_were_applied_without_it(release, flavour, cluster):
    roles = rbac.manifests(namespace=NAMESPACE, tenancy=cluster.config.tenancy)
    cluster.kubectl("apply", "--filename", "-", input=yaml.safe_dump_all(roles))
    role = cluster.get("ClusterRole", None, NAME)["metadata"]
    with pytest.raises(AssertionError, match="cannot be imported into the current release"):
        release.deploy()
    release.deploy("--take-ownership", *(["--force-conflicts"] if flavour[0] == 4 else []))
    taken = cluster.get("ClusterRole", None, NAME)["metadata"]
    assert (taken["uid"], taken["annotations"]["meta.helm.sh/release-name"]) == (role["uid"], NAME)
