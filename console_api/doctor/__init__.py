"""Checks an installation of the console: on demand with `fission-console doctor`, and at each start."""
