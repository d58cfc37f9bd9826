"""Settings of tenants' functions."""

from pydantic import Field

from console_api.shared.settings import Duration, Quantity, text_default
from console_api.tenants.settings import StorageSettings


class FunctionSettings(StorageSettings):
    """The resources of functions and builders, and the timing of deploys and of the reaper."""

    function_cpu_limit: Quantity = Field(default="400m", description="A function's CPU, in a new Environment.")
    function_memory_limit: Quantity = Field(default="192Mi", description="A function's memory, in a new Environment.")
    builder_cpu_limit: Quantity = Field(default="1", description="A new builder's CPU.")
    builder_memory_limit: Quantity = Field(
        default="640Mi", description="A builder's memory. A higher value reaches an existing builder at its next build."
    )
    builder_fetcher_memory_limit: Quantity = Field(
        default="1Gi",
        description="The same for a builder's fetcher, which needs about four times the size of a build's output.",
    )
    function_single_pod: bool | None = Field(
        default=None,
        description="Let one pod take all of a function's calls. Unset, only on Fission 1.27 outside static tenancy.",
    )
    reaper_interval: Duration = text_default("5m", description="How often expired functions and leftovers are removed.")
    sweep_grace: Duration = text_default(
        "2m", description="How long an unfinished change may show no sign of life before it is swept away."
    )
    create_takeover_timeout: Duration = text_default(
        "10s", description="How long a create may show no sign of life before a repeat of its request takes over."
    )
    build_timeout: Duration = text_default(
        "10m", description="How long a create or update may take, with its build and its checks."
    )
