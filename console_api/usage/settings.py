from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from console_api.durations import Duration
from console_api.settings import CommaList, EnvSettings


def _forever_is_none(value: object) -> object:
    return None if isinstance(value, str) and value.strip().lower() in {"forever", "off", "0"} else value


class UsageSettings(EnvSettings):
    # The default deletes nothing: an inherited table may be somebody's billing history.
    usage_retention: Annotated[Duration | None, BeforeValidator(_forever_is_none)] = Field(
        default="forever",
        validate_default=True,
        description="How long rows of `invocations` are kept, such as `90d`; or `forever`.",
    )
    router_metrics_enabled: bool = Field(
        default=True, description="Count calls that go straight to the router, cron's among them, from its metrics."
    )
    router_metrics_interval: Duration = Field(
        default="15s", validate_default=True, description="How often the router's metrics are read."
    )
    fission_router_metrics_url: CommaList = Field(
        default=(),
        description="The metrics URL of each router process, separated by commas; never a load balancer's. "
        "Unset, every router pod is found and read on its own address.",
    )

    @field_validator("fission_router_metrics_url")
    @classmethod
    def _http(cls, urls: tuple[str, ...]) -> tuple[str, ...]:
        if not all(url.lower().startswith(("http://", "https://")) for url in urls):
            raise ValueError("must be addresses that start with http:// or https://")
        return urls
