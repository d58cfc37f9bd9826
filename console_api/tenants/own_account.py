"""Asks the API server who the console is signed in as."""

from console_api.rbac import RBAC, service_account_subject
from console_api.tenants.settings import TenantSettings
from pulumi_fission.core.cluster import Cluster
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import Forbidden, NotFound


async def read_own_subject(cluster: Cluster, settings: TenantSettings) -> Json:
    """The subject of a RoleBinding that stands for the console's credentials."""
    group = "authentication.k8s.io/v1"
    try:
        body = {"apiVersion": group, "kind": "SelfSubjectReview"}
        review = await cluster.request("POST", f"/apis/{group}/selfsubjectreviews", body=body)
    except (NotFound, Forbidden):
        return service_account_subject(*settings.console_service_account.split("/"))
    user: str = review["status"]["userInfo"]["username"]
    if user.startswith("system:serviceaccount:"):
        return service_account_subject(*user.split(":")[2:])
    return {"kind": "User", "name": user, "apiGroup": RBAC}
