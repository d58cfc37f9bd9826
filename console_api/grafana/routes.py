"""The route that gives a tenant the link to its Grafana dashboard."""

from fastapi import APIRouter

from console_api.grafana.dependencies import DashboardsDep
from console_api.grafana.schemas import DashboardLink
from console_api.tenants import CurrentTenant

router = APIRouter(tags=["usage"])


@router.get("/stats/dashboard-url")
async def get_dashboard_url(tenant: CurrentTenant, dashboards: DashboardsDep) -> DashboardLink:
    """The tenant's Grafana dashboard, which is set up first if need be."""
    return DashboardLink(url=await dashboards.url(tenant.namespace) if dashboards else None)
