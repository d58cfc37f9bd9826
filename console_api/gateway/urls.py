"""The addresses that callers are given."""

from typing import Annotated

from fastapi import Depends, Request

from console_api.services import SharedServices


async def _console_url(request: Request, services: SharedServices) -> str:
    return services.settings.console_url or str(request.base_url).rstrip("/")


ConsoleUrl = Annotated[str, Depends(_console_url)]
