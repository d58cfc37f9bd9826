"""Tenants: one namespace for each user, and one for each team."""

from console_api.tenants.dependencies import CurrentTenant, current_tenant
from console_api.tenants.tenant import Tenant, is_tenant_namespace

__all__ = ["CurrentTenant", "Tenant", "current_tenant", "is_tenant_namespace"]
