"""The dashboard route's response body."""

from pydantic import BaseModel, Field


class DashboardLink(BaseModel):
    """The link to the tenant's Grafana dashboard."""

    url: str | None = Field(description="A public link: whoever has it sees the dashboard. Null without Grafana.")
