"""Hands the readiness checks to the probe's route."""

from collections.abc import Callable, Mapping
from typing import Annotated

from fastapi import Depends, FastAPI

from console_api.shared.dependencies import AppScoped

ReadinessChecks = Mapping[str, Callable[[], bool]]

_CHECKS = AppScoped[ReadinessChecks]()
ReadinessChecksDep = Annotated[ReadinessChecks, Depends(_CHECKS)]


def start_health(app: FastAPI, checks: ReadinessChecks) -> None:
    """Make `/readyz` fail, and name the check, while any of `checks` is false."""
    _CHECKS.set(app, checks)
