"""The liveness and readiness routes, which need no sign-in."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from console_api.gateway.dependencies import GatewayDep
from console_api.shared.errors import ApiError

router = APIRouter(tags=["health"], default_response_class=PlainTextResponse)


@router.get("/health")
@router.head("/health", include_in_schema=False)
@router.head("/console/health", include_in_schema=False)
@router.get("/console/health", name="console_health")
async def health() -> str:
    """The process is alive."""
    return "ok\n"


@router.get("/readyz")
async def ready(gateway: GatewayDep) -> str:
    """The console has loaded what it needs to serve; until then, 503."""
    if not gateway.cache.is_loaded():
        raise ApiError(503, "unavailable", "Not ready yet: routes.")
    return "ok\n"
