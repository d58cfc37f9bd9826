"""Creating, changing, calling and deleting a tenant's functions, each of which is one of core's Apps."""
