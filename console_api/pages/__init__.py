"""Serves the web UI, which is built from `console_api/web`."""
