"""Makes Fission watch a namespace, as an operator would in each tenancy mode."""

from fission_local.chart import rbac
from tests.support.waiting import eventually

VARIABLE = "FISSION_RESOURCE_NAMESPACES"


def onboard(cluster, namespace):
    if cluster.config.tenancy == "static":
        grant_access(cluster, namespace)
        list_on_deployments(cluster, namespace)
        return
    cluster.patch("Namespace", None, namespace, {"metadata": {"labels": {"fission.io/enabled": "true"}}})
    # The tenant controller leaves these out, and watch triggers need them.
    roles = rbac.for_namespace(namespace, cluster.config)
    cluster.apply(*(each for each in roles if each["metadata"]["name"] == "fission-kubewatcher"))
    eventually(lambda: "status" in (cluster.get("FissionTenant", None, namespace) or {}))


def grant_access(cluster, namespace):
    cluster.apply(*rbac.for_namespace(namespace, cluster.config))
    if master := cluster.get("Secret", "fission", "fission-internal-auth"):
        cluster.apply(master | {"metadata": {"name": "fission-internal-auth", "namespace": namespace}})


def list_on_deployments(cluster, namespace):
    def add(name):
        deployment = cluster.get("Deployment", "fission", name)
        for variable in deployment["spec"]["template"]["spec"]["containers"][0]["env"]:
            if variable["name"] == VARIABLE:
                variable["value"] += f",{namespace}"
        return cluster.api.put(cluster.url("Deployment", "fission", name), json=deployment).is_success

    for deployment in cluster.list("Deployment", "fission", "svc,chart"):
        eventually(lambda name=deployment["metadata"]["name"]: add(name))
