"""The gateways: `/fn/` for anybody, and `/fission-function/` for the holder of a tenant's token."""
