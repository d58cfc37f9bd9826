"""API tokens for scripts and CI: making, listing and revoking them. `auth` signs them in."""
