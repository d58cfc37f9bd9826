"""Checks the settings and Fission's version, then runs the console under uvicorn."""

import asyncio
import math

import click
import uvicorn

from console_api.app import create_app
from console_api.doctor.fission_checks import insecure_version
from console_api.observability.logs import configure_logging
from console_api.settings import ConsoleSettings, read_settings
from console_api.shared.connections import protocol_with
from console_api.shared.garbage import collect_rarely
from pulumi_fission.core.errors import FissionError, InvalidInput
from pulumi_fission.core.fission import Fission


def run() -> None:
    try:
        settings = read_settings()
        configure_logging(settings.log_level)
        if not settings.fission_test_mode and not settings.allow_insecure_fission:
            asyncio.run(_refuse_insecure_fission(settings))
    except FissionError as error:
        raise click.ClickException(str(error)) from None
    app = create_app(settings)
    collect_rarely()
    uvicorn.run(
        app,
        host=settings.host,
        port=settings.port,
        log_config=None,
        access_log=False,
        server_header=False,
        http=protocol_with(settings),
        ws="none",
        lifespan="on",
        forwarded_allow_ips=settings.forwarded_allow_ips,
        timeout_keep_alive=math.ceil(settings.idle_timeout.total_seconds()),
        timeout_graceful_shutdown=max(1, round(settings.shutdown_timeout.total_seconds())),
    )


async def _refuse_insecure_fission(settings: ConsoleSettings) -> None:
    async with Fission(settings.core_settings()) as fission:
        if problem := await insecure_version(fission):
            raise InvalidInput(f"{problem} Use 1.24 or later, or accept the risk with ALLOW_INSECURE_FISSION=true.")
