"""Fission as a library. Nothing here imports Pulumi or FastAPI."""
