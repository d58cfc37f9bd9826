"""The TimeTrigger resource."""

from typing import Annotated

from pydantic import AfterValidator, Field

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.kinds.fields import Spec
from pulumi_fission.core.kinds.resource import Trigger
from pulumi_fission.core.kinds.rules import Cron, Method


def _subpath(subpath: str) -> str:
    # Fission appends it to the function's name as it stands, so `x` would call another function.
    if not subpath.startswith("/") or ".." in subpath.replace("%2e", ".").replace("%2E", ".").split("/"):
        raise ValueError(f"{subpath!r} must start with / and hold no .. segment")
    return subpath


class TimeTrigger(Trigger):
    """Calls a Function on a schedule."""

    api = apis.TIME_TRIGGER
    ready_condition = "Scheduled"

    cron: Annotated[Cron, Spec("cron")] = Field(
        description="Five cron fields, or six with seconds first, or a descriptor such as `@hourly` or `@every 1m`."
    )
    method: Annotated[Method, Spec("method")] = Field("POST", description="The HTTP method of each call.")
    subpath: Annotated[str, AfterValidator(_subpath), Spec("subpath")] = Field(
        "/", description="The path that the function sees."
    )
