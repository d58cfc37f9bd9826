"""Settings of the console's logs."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from console_api.shared.settings import EnvSettings

AccessLog = Literal["all", "api", "off"]


class LogSettings(EnvSettings):
    """How much the console logs."""

    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = Field(
        default="info", description="`debug`, `info`, `warning` or `error`."
    )
    access_log: Annotated[AccessLog, BeforeValidator(str.lower)] = Field(
        default="api",
        description="`all`, `off`, or `api`, which leaves out probes and gateway calls unless they end in a 5xx.",
    )
