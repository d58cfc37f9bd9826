"""A client for Grafana's HTTP API."""

import httpx

from console_api.grafana.dashboard import DASHBOARD_UID, DATA_SOURCE_UID
from pulumi_fission.core.documents import Json
from pulumi_fission.core.errors import Unreachable

_PUBLIC_DASHBOARDS = f"/api/dashboards/uid/{DASHBOARD_UID}/public-dashboards"


class GrafanaClient:
    """The calls that set up a tenant in Grafana. Each can be repeated."""

    def __init__(self, http: httpx.AsyncClient, user: str) -> None:
        self._http = http
        self._user = user

    async def ensure_organisation(self, name: str) -> int:
        if created := await self._call("POST", "/api/orgs", body={"name": name}, none_on=(409,)):
            org_id = int(created["orgId"])
        else:
            org_id = int((await self._call("GET", f"/api/orgs/name/{name}") or {})["id"])
        # Even a server admin can act only in organisations of which it is a member.
        member = {"loginOrEmail": self._user, "role": "Admin"}
        await self._call("POST", f"/api/orgs/{org_id}/users", body=member, none_on=(409,))
        return org_id

    async def put_data_source(self, org_id: int, source: Json) -> None:
        path = f"/api/datasources/uid/{DATA_SOURCE_UID}"
        if await self._call("GET", path, org_id, none_on=(404,)):
            await self._call("PUT", path, org_id, source)
        else:
            await self._call("POST", "/api/datasources", org_id, source)

    async def put_dashboard(self, org_id: int, dashboard: Json) -> None:
        await self._call("POST", "/api/dashboards/db", org_id, {"dashboard": dashboard, "overwrite": True})

    async def share_dashboard(self, org_id: int) -> str:
        """Make the dashboard public, and return its link's access token, which stays the same once it exists."""
        wanted = {"isEnabled": True, "timeSelectionEnabled": True, "annotationsEnabled": False, "share": "public"}
        share = await self._call("GET", _PUBLIC_DASHBOARDS, org_id, none_on=(404,))
        if not share or not share.get("uid"):
            share = await self._call("POST", _PUBLIC_DASHBOARDS, org_id, wanted) or {}
        elif not share.get("isEnabled"):
            await self._call("PATCH", f"{_PUBLIC_DASHBOARDS}/{share['uid']}", org_id, wanted)
        return str(share["accessToken"])

    async def find_public_token(self, namespace: str, org_id: int) -> str | None:
        """Return the public link's access token, or None if the organisation, data source or link is gone."""
        # A Grafana that lost its data gives the same number to another tenant.
        organisation = await self._call("GET", f"/api/orgs/name/{namespace}", none_on=(404,))
        if not organisation or organisation["id"] != org_id:
            return None
        if not await self._call("GET", f"/api/datasources/uid/{DATA_SOURCE_UID}", org_id, none_on=(401, 403, 404)):
            return None
        share = await self._call("GET", _PUBLIC_DASHBOARDS, org_id, none_on=(404,))
        return str(share["accessToken"]) if share and share.get("isEnabled") else None

    async def _call(
        self, method: str, path: str, org_id: int | None = None, body: Json | None = None, none_on: tuple[int, ...] = ()
    ) -> Json | None:
        headers = {"X-Grafana-Org-Id": str(org_id)} if org_id else {}
        try:
            response = await self._http.request(method, path, headers=headers, json=body)
            if response.status_code in none_on:
                return None
            if response.is_success:
                return dict(response.json())
            cause = f"status {response.status_code}"
            if response.status_code in (401, 403):
                cause += "; GRAFANA_ADMIN_USER must be a server admin, with the right GRAFANA_ADMIN_PASSWORD"
        except (httpx.HTTPError, ValueError, TypeError) as error:
            cause = type(error).__name__
        raise Unreachable(f"Grafana: {method} {path} failed ({cause}). Try again, or tell the console's operator.")
