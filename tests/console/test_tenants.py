"""Making tenants, in static and dynamic tenancy, with two replicas at once."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from console_api import rbac
from console_api.functions.settings import FunctionSettings
from console_api.functions.single_pod import single_pod_arguments
from console_api.tenants.provisioner import Provisioner
from console_api.tenants.settings import TenantSettings
from console_api.tenants.static_tenancy import StaticRegistration
from pulumi_fission.core.cluster.apis import DEPLOYMENT
from pulumi_fission.core.errors import Forbidden, Unreachable
from tests.console.harness import CONSOLE, console_env, namespace_of, running_console, unique
from tests.console.pruning import create_large, finding
from tests.console.samples import create, ok, refusal, serves
from tests.console.sign_in_servers import Deck
from tests.support import eventually
from tests.support.clients import connect
from tests.support.pruner import archives_of, patch_storage, pruner_template, wait_for_prune

COMPONENTS = ("executor", "router", "buildermgr", "kubewatcher", "timer", "fetcher", "builder")


@pytest.fixture(scope="module")
def static(clusters, tmp_path_factory):
    cluster = clusters("v1.27.0", "static")
    settings = {"TENANT_BATCH_WINDOW": "1500ms", "TENANT_RECONCILE_INTERVAL": "3s"}
    with running_console(cluster, tmp_path_factory.mktemp("console"), **settings) as console:
        yield SimpleNamespace(cluster=cluster, console=console)


@pytest.fixture(params=[pytest.param(mode, marks=pytest.mark.slow) for mode in ("static", "dynamic")])
def tenancy(request):
    if request.param == "static":
        return request.getfixturevalue("static")
    return SimpleNamespace(cluster=request.getfixturevalue("cluster"), console=request.getfixturevalue("console"))


def first_requests(calls):
    def status(call):
        console, sub = call
        return console.http.get("/console/api/ns/status", headers={"X-Test-Sub": sub})

    with ThreadPoolExecutor(len(calls)) as pool:
        replies = list(pool.map(status, calls))
    assert all(reply.is_success for reply in replies), [reply.text for reply in replies]
    return [reply.json() for reply in replies]


def listed_namespaces(cluster):
    return {
        deployment["metadata"]["name"]: variable["value"].split(",")
        for deployment in cluster.list("deployment", "fission")
        for variable in deployment["spec"]["template"]["spec"]["containers"][0].get("env", [])
        if variable["name"] == "FISSION_RESOURCE_NAMESPACES"
    }


def names(cluster, kind, namespace):
    return {item["metadata"]["name"] for item in cluster.list(kind, namespace)}


def may(cluster, account, verb, resource, namespace, group=""):
    attributes = {"verb": verb, "resource": resource, "namespace": namespace, "group": group}
    review = {"spec": {"user": f"system:serviceaccount:{account.replace('/', ':')}", "resourceAttributes": attributes}}
    return cluster.api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", json=review).json()["status"][
        "allowed"
    ]


def test_outside_static_tenancy_a_function_on_fission_1_27_keeps_to_one_pod(tenancy, request):
    usual, single, chosen = (1, 500), (2**31 - 1, 1), (7, 3)
    cluster, wanted = tenancy.cluster, usual if request.node.callspec.id == "static" else single

    def limits():
        spec = cluster.get("Function", user.namespace, "f")["spec"]
        return spec.get("requestsPerPod", 1), spec["concurrency"]

    def after_new_code(requests, pods):
        cluster.patch("Function", user.namespace, "f", {"spec": {"requestsPerPod": requests, "concurrency": pods}})
        ok(user.put("/functions/f/code", json={"code": f"def main():\n    return '{requests}'\n", "verify": False}))
        return limits()

    with tenancy.console.user() as user:
        create(user, "f", verify=False)
        assert limits() == wanted
        # As an earlier release, another tenancy mode, and the function's owner left it.
        assert [after_new_code(*stored) for stored in (usual, single, chosen)] == [wanted, wanted, chosen]
        ok(user.delete("/functions/f"))


@pytest.mark.parametrize(
    ("setting", "version", "is_single"), [(None, (1, 26, 0), False), (False, (1, 27, 0), False), (True, None, True)]
)
async def test_the_operator_and_fissions_version_decide_on_one_pod(setting, version, is_single):
    installation = AsyncMock(**{"version.return_value": version, "tenancy_mode.return_value": "dynamic"})
    arguments = await single_pod_arguments(FunctionSettings(function_single_pod=setting), installation)
    assert arguments.get("concurrency") == (1 if is_single else None)


def test_fifty_first_requests_at_two_replicas_make_one_working_tenant(tenancy, tmp_path):
    cluster, sub = tenancy.cluster, unique("crowd")
    namespace = namespace_of(sub)
    with running_console(cluster, tmp_path) as second:
        answers = first_requests([(tenancy.console, sub), (second, sub)] * 25)
    assert {(answer["namespace"], answer["exists"], answer["functions"]) for answer in answers} == {
        (namespace, True, 0)
    }

    labels = cluster.get("namespace", None, namespace)["metadata"]["labels"]
    assert labels.items() >= {"managed-by": "fission-console", "fission.io/managed": "true"}.items()
    assert names(cluster, "serviceaccount", namespace) >= {"fission-fetcher", "fission-builder"}
    assert names(cluster, "rolebinding", namespace) >= set(map(rbac.tenant_role, COMPONENTS))
    assert may(cluster, "fission/fission-kubewatcher", "watch", "pods", namespace)
    assert may(cluster, f"{namespace}/fission-fetcher", "get", "packages", namespace, "fission.io")
    assert not may(cluster, f"{namespace}/fission-fetcher", "get", "secrets", "fission")
    (quota,) = cluster.list("resourcequota", namespace)
    assert quota["spec"]["hard"] == {
        "requests.cpu": "1",
        "limits.cpu": "12",
        "requests.memory": "2Gi",
        "limits.memory": "9Gi",
        "pods": "30",
        "count/functions.fission.io": "20",
    }
    (limits,) = cluster.list("limitrange", namespace)
    assert limits["spec"]["limits"][0]["default"] == {"cpu": "500m", "memory": "256Mi"}
    (ingress,) = cluster.get("networkpolicy", namespace, "deny-cross-tenant")["spec"]["ingress"]
    others = [peer["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"] for peer in ingress["from"][1:]]
    assert (ingress["from"][0], others) == ({"podSelector": {}}, ["fission", "kube-system"])
    egress = cluster.get("networkpolicy", namespace, "restrict-egress")["spec"]["egress"][0]["to"]
    assert [peer["ipBlock"]["except"] for peer in egress[1:]] == [["169.254.0.0/16"], ["fe80::/10"]]

    is_static = cluster.config.tenancy == "static"
    assert {listed.count(namespace) for listed in listed_namespaces(cluster).values()} == {int(is_static)}
    assert bool(cluster.get("fissiontenant", None, namespace)) is not is_static
    assert bool(cluster.get("secret", namespace, "fission-internal-auth")) is is_static
    with tenancy.console.user(sub) as user:
        assert user.get(create(user, "hello")["url"]).text == "hello"
        ok(user.delete("/functions/hello"))


def test_tenants_that_arrive_together_share_a_restart_of_fission(static):
    def restarts():
        return static.cluster.get("deployment", "fission", "executor")["metadata"]["generation"]

    subs, before = [unique("batch") for _ in range(5)], restarts()
    first_requests([(static.console, sub) for sub in subs])
    assert restarts() - before < len(subs)
    assert all(set(map(namespace_of, subs)) <= set(listed) for listed in listed_namespaces(static.cluster).values())


def test_the_list_of_namespaces_is_repaired_after_a_helm_upgrade(static):
    cluster, sub, gone = static.cluster, unique("kept"), namespace_of("deleted long ago")
    first_requests([(static.console, sub)])
    others = [name for name in listed_namespaces(cluster)["timer"] if name != namespace_of(sub)]
    cluster.kubectl(
        "-n", "fission", "set", "env", "deploy/timer", f"FISSION_RESOURCE_NAMESPACES={','.join([*others, gone])}"
    )
    eventually(lambda: set(listed_namespaces(cluster)["timer"]) == {*others, namespace_of(sub)})


async def test_a_repair_after_an_upgrade_is_tried_again_only_if_it_got_no_answer(static, monkeypatch):
    repair = AsyncMock(side_effect=[Unreachable("no answer"), Forbidden("refused")])
    monkeypatch.setattr(StaticRegistration, "reconcile", repair)
    async with connect(static.cluster) as fission:
        deployments = await fission.cluster.list(DEPLOYMENT, "fission")
        monkeypatch.setattr(fission.cluster, "list", AsyncMock(return_value=deployments))  # No change from here on.
        provisioner = Provisioner(fission, TenantSettings())
        for error in (Unreachable, Forbidden):
            with pytest.raises(error):
                await provisioner.follow_upgrades()
        await provisioner.follow_upgrades()
    assert repair.await_count == 2


@pytest.fixture
def pruning(static):
    patch_storage(static.cluster, {"template": pruner_template(enabled=True)})
    eventually(lambda: finding(static.cluster.kubeconfig)[0] == "ok" and len(storage_pods(static.cluster)) == 1)
    yield static
    off = pruner_template(enabled=False)
    off["spec"]["volumes"] = None
    patch_storage(static.cluster, {"template": off})


def storage_pods(cluster):
    return [pod["metadata"]["name"] for pod in cluster.list("Pod", "fission", "svc=storagesvc")]


def test_nothing_is_stored_until_the_last_pruner_that_does_not_know_the_tenant_has_gone(pruning):
    cluster = pruning.cluster
    (old,) = storage_pods(cluster)
    cluster.patch("Pod", "fission", old, {"metadata": {"finalizers": ["example.com/slow-to-stop"]}})
    with pruning.console.user() as user, ThreadPoolExecutor() as pool:
        try:
            ok(user.get("/ns/status"))
            large = pool.submit(create_large, user, "large")
            create(user, "small")
            status, advice = finding(cluster.kubeconfig)
            assert status == "warning" and f"Pod {old} does not list {user.namespace}" in advice
            assert not large.done() and not archives_of(cluster, user.namespace)
        finally:
            cluster.patch("Pod", "fission", old, {"metadata": {"finalizers": None}})
        ok(large.result())
    assert len(wait_for_prune(cluster, user.namespace)) == 1
    # Helm 4 refuses to upgrade a field that has another manager.
    entries = [entry for each in cluster.list("Deployment", "fission") for entry in each["metadata"]["managedFields"]]
    assert "pulumi-fission" not in {entry["manager"] for entry in entries}


def test_a_storage_service_without_a_volume_is_not_restarted_and_gets_no_code(pruning):
    cluster = pruning.cluster
    patch_storage(cluster, {"template": {"spec": {"volumes": [{"name": "fission-storage", "emptyDir": {}}]}}})
    with pruning.console.user() as user:
        built = user.post(
            "/functions", json={"name": "built", "language": "python", "code": "def main(): pass", "deps": "--no-index"}
        )
        for reply in (built, create_large(user, "large")):
            assert refusal(reply) == (503, "unavailable") and "pruner" in reply.text
    assert user.namespace not in listed_namespaces(cluster)["storagesvc"]
    assert not cluster.list("Package", user.namespace)
    status, advice = finding(cluster.kubeconfig)
    assert status == "failed" and "persistence.enabled=true" in advice


def test_a_half_made_namespace_is_completed(cluster, user):
    metadata = {"name": user.namespace, "labels": {"team": "blue"}}
    account = {"name": "fission-fetcher", "namespace": user.namespace}
    cluster.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account},
    )
    labels = user.get("/ns/debug").json()["labels"]
    assert (labels["team"], labels["fission-console/env"]) == ("blue", "prod")
    assert {"resource": "functions", "used": "0", "hard": "20"} in user.get("/ns/status").json()["quota"]
    assert names(cluster, "networkpolicy", user.namespace) == {"deny-cross-tenant", "restrict-egress"}


def test_the_consoles_role_ends_at_its_tenants(cluster, user, namespace):
    user.get("/ns/status").raise_for_status()
    console = "fission-console/fission-console"
    assert may(cluster, console, "get", "secrets", user.namespace)
    assert not may(cluster, console, "get", "secrets", namespace)
    assert not may(cluster, console, "list", "secrets", "fission")
    assert not may(cluster, console, "create", "pods", user.namespace)
    assert not may(cluster, console, "patch", "deployments", "fission", "apps")
    subject = rbac.service_account_subject(*console.split("/"))
    binding = rbac.role_binding("outside", namespace, "ClusterRole", rbac.tenant_role("tenant"), [subject])
    as_console = {"Impersonate-User": "system:serviceaccount:fission-console:fission-console"}
    url = cluster.url("rolebinding", namespace)
    eventually(
        lambda: (
            "only to its tenants"
            in cluster.api.post(url, json=binding, params={"dryRun": "All"}, headers=as_console).text
        )
    )


def test_outside_test_mode_fission_before_1_24_is_refused_unless_the_risk_is_accepted(clusters, tmp_path):
    old = clusters("v1.22.0")
    with Deck() as deck:
        settings = {"FISSION_TEST_MODE": "false", "DECK_URL_PROD": deck.url, "DECK_SUBJECT_FIELD": "user.uuid"}
        env = console_env(old, tmp_path, **settings)
        done = subprocess.run(CONSOLE, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 1
        assert "This is Fission 1.22.0" in done.stderr
        assert "ALLOW_INSECURE_FISSION" in done.stderr

        deck.users["token"] = unique("grace")
        with (
            running_console(old, tmp_path, ALLOW_INSECURE_FISSION="true", **settings) as console,
            console.user() as user,
        ):
            user.headers["Authorization"] = "Bearer token"
            serves(console.http, create(user, "hello")["url"], "hello")
            issued = ok(user.post("/gateway-token"))
            assert console.http.get(f"{issued['url']}/hello", auth=("", issued["token"])).text == "hello"
            ok(user.delete("/functions/hello"))
