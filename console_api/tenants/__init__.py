"""Tenants: one namespace for each identity."""

from console_api.tenants.tenant import CurrentTenant, Tenant, current_tenant, is_tenant_namespace

__all__ = ["CurrentTenant", "Tenant", "current_tenant", "is_tenant_namespace"]
