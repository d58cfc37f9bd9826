"""Checks the settings and Fission's version, then runs the console under uvicorn."""

import asyncio
import gc
import math

import click
import uvicorn
from pydantic import ValidationError

from console_api.app import create_app
from console_api.observability.logs import configure_logging
from console_api.settings import ConsoleSettings
from console_api.shared.connections import protocol_with
from console_api.shared.errors import problem_text
from pulumi_fission.core.errors import FissionError, InvalidInput
from pulumi_fission.core.fission import Fission

_FIRST_SAFE_FISSION = (1, 24, 0)


def run() -> None:
    try:
        settings = ConsoleSettings()
        configure_logging(settings.log_level)
        settings.require_sign_in_method()
        if not settings.fission_test_mode and not settings.allow_insecure_fission:
            asyncio.run(_refuse_insecure_fission(settings))
    except ValidationError as error:
        problems = (f"{str(p['loc'][0]).upper()}: {problem_text(p)}." for p in error.errors())
        raise click.ClickException(" ".join(problems)) from None
    except FissionError as error:
        raise click.ClickException(str(error)) from None
    app = create_app(settings)
    # With many calls in flight, the collector would keep walking them and everything imported.
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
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
        version = await fission.installation.version()
    if version is None or version < _FIRST_SAFE_FISSION:
        found = f"This is Fission {'.'.join(map(str, version))}" if version else "Fission's version could not be read"
        raise InvalidInput(
            f"{found}. Before 1.24 a function or a build gets a token that reads Secrets, so tenants are not safe "
            "from each other. Use 1.24 or later, or accept the risk with ALLOW_INSECURE_FISSION=true."
        )
