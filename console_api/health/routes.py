"""The liveness and readiness routes, which need no sign-in."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from console_api.health.dependencies import ReadinessChecksDep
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
async def ready(checks: ReadinessChecksDep) -> str:
    """The console has loaded what it needs to serve; until then, 503."""
    if waiting := [name for name, check in checks.items() if not check()]:
        raise ApiError(503, "unavailable", f"Not ready yet: {', '.join(waiting)}.")
    return "ok\n"
