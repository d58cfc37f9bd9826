from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from console_api.settings import EnvSettings


class LogSettings(EnvSettings):
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = Field(
        default="info", description="`debug`, `info`, `warning` or `error`."
    )
    access_log: Annotated[Literal["all", "api", "off"], BeforeValidator(str.lower)] = Field(
        default="api",
        description="`all`, `off`, or `api`, which leaves out probes and gateway calls unless they end in a 5xx.",
    )
