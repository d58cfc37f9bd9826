"""Only for acceptance/cluster_changes.py, which should import from `console_api.tenants.baseline`."""

from console_api.tenants.baseline import ROLE_BINDING as ROLE_BINDING
