"""Settings of usage recording."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from console_api.shared.settings import CommaList, CommonSettings, Duration, text_default


def _forever_is_none(value: object) -> object:
    return None if isinstance(value, str) and value.strip().lower() in {"forever", "off", "0"} else value


def _check_urls(urls: tuple[str, ...]) -> tuple[str, ...]:
    if not all(url.lower().startswith(("http://", "https://")) for url in urls):
        raise ValueError("must be addresses that start with http:// or https://")
    return urls


class UsageSettings(CommonSettings):
    """How long usage is kept, and how the router's own calls are counted."""

    # The default deletes nothing: an inherited table may be somebody's billing history.
    usage_retention: Annotated[Duration | None, BeforeValidator(_forever_is_none)] = text_default(
        "forever", description="How long rows of `invocations` are kept, such as `90d`; or `forever`."
    )
    router_metrics_enabled: bool = Field(
        default=True, description="Count calls that go straight to the router, cron's among them, from its metrics."
    )
    router_metrics_interval: Duration = text_default("15s", description="How often the router's metrics are read.")
    fission_router_metrics_url: Annotated[CommaList, AfterValidator(_check_urls)] = Field(
        default=(),
        description="The metrics URL of each router process, separated by commas; never a load balancer's. "
        "Unset, every router pod is found and read on its own address.",
    )
