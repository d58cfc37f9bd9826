"""The route that issues a tenant's gateway token. The gateways' own paths are served by `middleware.py`."""

from fastapi import APIRouter

from console_api.audit.dependencies import AuditLogDep
from console_api.gateway.dependencies import GatewayDep
from console_api.gateway.schemas import GatewayToken
from console_api.shared.dependencies import ConsoleUrl
from console_api.shared.paths import BY_NAME_PREFIX
from console_api.tenants import CurrentTenant

router = APIRouter(tags=["gateways"])


@router.post("/gateway-token")
async def rotate_gateway_token(
    tenant: CurrentTenant, gateway: GatewayDep, audit: AuditLogDep, base: ConsoleUrl
) -> GatewayToken:
    """Issue the token for `/fission-function/<namespace>/<name>`. The one before it stops working."""
    with audit.recording(tenant.namespace, tenant.user, "gateway-token.rotate", tenant.namespace):
        token = await gateway.cache.tokens.rotate(tenant.namespace)
    return GatewayToken(token=token, namespace=tenant.namespace, url=f"{base}{BY_NAME_PREFIX}/{tenant.namespace}")
