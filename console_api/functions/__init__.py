"""Functions: thin routes over core's Apps."""
