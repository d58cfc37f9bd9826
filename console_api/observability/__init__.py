"""Metrics, JSON logs and request IDs."""
