"""The doctor's checks of the cluster. Each test has a namespace of its own in the place of Fission's."""

import base64

import pytest

from console_api import rbac
from console_api.doctor.exposure import check_exposure
from console_api.doctor.fission_checks import FissionChecks
from console_api.doctor.rights import RightsChecks
from console_api.settings import ConsoleSettings
from console_api.tenants.provisioner import Provisioner
from pulumi_fission.core.errors import StorageError, Unauthenticated
from tests.console.harness import console_kubeconfig, namespace_of, retire, unique
from tests.support.clients import connect, serve_gateway_kind


class Scratch:
    """Namespaces for a Fission and a console that run nothing, and the objects that their charts would make."""

    def __init__(self, cluster):
        console_kubeconfig(cluster)  # The roles for tenants, which the whole cluster shares.
        self.cluster, self.system, self.home = cluster, cluster.new_namespace(False), cluster.new_namespace(False)
        self.settings = ConsoleSettings(fission_system_namespace=self.system, tenant_batch_window="10ms")

    def add(self, api_version, kind, name, namespace=None, **fields):
        metadata = {"name": name, "namespace": namespace or self.system}
        self.cluster.apply({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})

    def deployment(self, name, *env, release="1.27.0", namespace=None, replicas=0):
        container = {"name": name, "image": f"fission-bundle:v{release}", "env": list(env)}
        template = {"metadata": {"labels": {"svc": name}}, "spec": {"containers": [container]}}
        template["spec"]["serviceAccountName"] = name
        spec = {"replicas": replicas, "paused": bool(replicas), "selector": {"matchLabels": {"svc": name}}}
        self.add("apps/v1", "Deployment", name, namespace, spec=spec | {"template": template})

    def service(self, name, component, port, target, **spec):
        ports = [{"name": "first", "port": port, "targetPort": target}]
        self.add("v1", "Service", name, spec={"selector": {"svc": component}, "ports": ports, **spec})

    def fission(self, tenancy="dynamic", **options):
        self.deployment("executor", {"name": "FISSION_TENANCY_MODE", "value": tenancy}, **options)
        self.service("router", "router", 80, 8888)
        self.service("router-internal", "router", 9000, 9000)  # As with `router.internalPort=9000`.
        self.service("storagesvc", "storagesvc", 80, 8000)

    def console(self, without=(), **options):
        """A client with the roles of `rbac.manifests`, less some (resource, verb) pairs."""
        account = unique("console")
        objects = rbac.manifests(namespace=self.home, service_account=account, system_namespace=self.system, **options)
        own = [each for each in objects if each["kind"] in ("Role", "RoleBinding", "ClusterRoleBinding")]
        own.append(next(each for each in objects if each["kind"] == "ClusterRole"))
        for each in own:
            each["metadata"]["name"] = account
            if "roleRef" in each:
                each["roleRef"]["name"] = account
                continue
            each["rules"] = [
                rule | {"resources": [resource], "verbs": verbs}
                for rule in each["rules"]
                for resource in rule["resources"]
                if (verbs := [verb for verb in rule["verbs"] if (resource, verb) not in without])
            ]
            if not each["rules"]:
                del each["rules"]
        self.cluster.apply(*own)
        return self.client(kubeconfig=str(self.cluster.kubeconfig_for(self.home, account)))

    def client(self, **settings):
        urls = {"router_internal_url": self.cluster.router_internal_url, "storage_url": self.cluster.storage_url}
        return connect(self.cluster, system_namespace=self.system, **urls, **settings)


@pytest.fixture
def scratch(cluster):
    return Scratch(cluster)


def from_secret(variable, name, key):
    return {"name": variable, "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}


async def test_every_way_in_from_outside_is_named_with_its_fix(scratch):
    scratch.fission()
    scratch.service("unrelated", "webhook", 443, 9443, type="LoadBalancer")
    async with scratch.console(tenancy="dynamic") as fission:
        assert (await check_exposure(fission))[0] == "ok"
        scratch.service("router", "router", 80, 8888, type="NodePort")
        scratch.service("by-name", "router", 80, "internal", externalIPs=["192.0.2.1"])
        scratch.service("metrics", "router", 80, 8080, type="LoadBalancer")
        backend = {"service": {"name": "storagesvc", "port": {"name": "first"}}}
        rule = {"http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
        scratch.add("networking.k8s.io/v1", "Ingress", "archives", spec={"rules": [rule, {"host": "a.example"}]})
        backends = [{"name": "router-internal", "port": 9000}, {"name": "router", "namespace": "other", "port": 80}]
        create_route = serve_gateway_kind(scratch.cluster, "HTTPRoute")
        create_route(scratch.system, "calls", {"rules": [{"backendRefs": backends}, {}]})
        create_grant = serve_gateway_kind(scratch.cluster, "ReferenceGrant", "v1beta1")
        create_grant(scratch.system, "edge", {"to": [{"group": "", "kind": "Service", "name": "router"}]})
        status, detail = await check_exposure(fission)
    detail = detail.replace(f"{scratch.system}/", "").replace(" is open outside the cluster, through", ":")
    assert status == "warning" and "unrelated" not in detail
    for expected in (
        "The router: Service router (NodePort), ReferenceGrant edge. Callers can go round the gateway's tokens",
        "routerServiceType=ClusterIP",
        "internal listener: Service by-name (externalIPs), HTTPRoute calls.",
        "metrics or profiler: Service metrics (LoadBalancer).",
        "The storage service: Ingress archives.",
    ):
        assert expected in detail


async def test_the_routers_login_guards_its_public_listener_only(scratch):
    scratch.fission()
    scratch.service("router", "router", 80, 8888, type="LoadBalancer")
    features = base64.b64encode(b"auth:\n  enabled: true").decode()
    scratch.add("v1", "ConfigMap", "feature-config", data={"config.yaml": features})
    async with scratch.client() as fission:
        status, detail = await check_exposure(fission)
        assert status == "ok" and "demands its own login" in detail
        backend = {"service": {"name": "router-internal", "port": {"number": 9000}}}
        scratch.add("networking.k8s.io/v1", "Ingress", "all", spec={"defaultBackend": backend})
        status, detail = await check_exposure(fission)
        assert status == "warning" and detail.startswith("The router's internal listener is open")


async def test_with_an_older_role_what_cannot_be_checked_is_said_and_nothing_fails(scratch):
    scratch.fission()
    async with scratch.console(rbac.OPTIONAL_RIGHTS, tenancy="dynamic") as fission:
        for binding in scratch.cluster.list("RoleBinding", scratch.home):
            scratch.cluster.delete("RoleBinding", scratch.home, binding["metadata"]["name"])
        rights = RightsChecks(fission, scratch.settings)
        status, detail = await rights.own()
        assert status == "warning" and f"list ingresses in {scratch.system}" in detail
        replicas = await FissionChecks(fission, scratch.settings).replicas()
        for status, detail in (await rights.tenant_roles(), await check_exposure(fission), replicas):
            assert status == "unknown" and detail.startswith("Could not check")


async def test_roles_for_another_tenancy_are_named_with_the_command_that_mends_them(scratch):
    scratch.fission("static")
    async with scratch.console(tenancy="dynamic") as fission:
        status, detail = await RightsChecks(fission, scratch.settings).tenancy()
        assert status == "failed" and f"--system-namespace {scratch.system} --tenancy static | kubectl" in detail
    async with scratch.console(tenancy="static") as fission:
        status, detail = await RightsChecks(fission, scratch.settings).tenancy()
        assert status == "failed" and "router.deployAsDaemonSet=false" in detail
        scratch.deployment("router")
        fission.installation.forget()
        assert (await RightsChecks(fission, scratch.settings).tenancy())[0] == "ok"
        scratch.fission("cluster")
        fission.installation.forget()
        status, detail = await RightsChecks(fission, scratch.settings).tenancy()
        assert status == "warning" and "--tenancy cluster" in detail


async def test_a_right_that_is_added_to_the_roles_is_checked_with_no_other_change(scratch, monkeypatch):
    added = {"apiGroups": ["batch"], "resources": ["cronjobs"], "verbs": ["get", "list"]}
    monkeypatch.setitem(rbac.TENANT_ROLES, "timer", [*rbac.TENANT_ROLES["timer"], added])
    monkeypatch.setitem(rbac.TENANT_ROLES, "new", [added])
    async with scratch.client() as fission:
        status, detail = await RightsChecks(fission, scratch.settings).tenant_roles()
    assert status == "failed"
    assert "fission-console-timer lacks: get, list cronjobs. ClusterRole fission-console-new does not exist." in detail


async def test_several_replicas_cannot_share_sqlite(scratch):
    async with scratch.console() as fission:
        [account] = [each["metadata"]["name"] for each in scratch.cluster.list("Role", scratch.home)]
        scratch.deployment(account, namespace=scratch.home, replicas=2)
        status, detail = await FissionChecks(fission, scratch.settings).replicas()
        assert status == "failed" and detail.startswith("2 replicas cannot share SQLite")
        postgres = ConsoleSettings(billing_dsn="postgres://db/billing")
        assert (await FissionChecks(fission, postgres).replicas())[0] == "ok"


async def test_a_fission_that_is_unsafe_for_tenants_is_named(scratch):
    scratch.fission(release="1.23.0")
    async with scratch.client() as fission:
        status, detail = await FissionChecks(fission, scratch.settings).release()
    assert status == "failed" and "This is Fission 1.23.0" in detail and "The console will not start" in detail


async def test_secrets_that_the_operator_named_are_found_and_their_names_are_asked_for(scratch, cluster):
    scratch.fission("static")
    listed = {"name": "FISSION_RESOURCE_NAMESPACES", "value": "default"}
    scratch.deployment("storagesvc", listed, from_secret("FISSION_INTERNAL_AUTH_SECRET", "own-master", "secret"))
    scratch.deployment("router", from_secret("AUTH_USERNAME", "own-login", "username"))
    master = cluster.get("Secret", "fission", "fission-internal-auth")["data"]
    scratch.add("v1", "Secret", "own-master", data=master)

    async with scratch.console() as fission:
        status, detail = await RightsChecks(fission, scratch.settings).own()
        assert status == "failed" and f"get secrets (own-login, own-master) in {scratch.system}" in detail
        assert "--internal-auth-secret own-master --router-auth-secret own-login" in detail
        with pytest.raises(Unauthenticated, match=f"Secret {scratch.system}/own-master cannot be read"):
            await fission.router.check(by_name=True)
        with pytest.raises(StorageError, match=f"Secret {scratch.system}/own-master"):
            await fission.archives.service.check(scratch.home)

    tenant = namespace_of(unique("user"))
    labels = {"managed-by": "fission-console"}
    [namespace] = cluster.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": tenant, "labels": labels}}
    )
    try:
        async with scratch.console(internal_auth_secret="own-master", router_auth_secret="own-login") as fission:
            assert await fission.router.check(by_name=True) == "signed"
            assert await FissionChecks(fission, scratch.settings).storage() == ("ok", "Takes requests signed.")
            await Provisioner(fission, scratch.settings).provision(namespace)
        assert cluster.get("Secret", tenant, "own-master")["data"] == master
    finally:
        retire(cluster, tenant)
