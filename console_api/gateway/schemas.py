"""The gateway token route's response body."""

from pydantic import BaseModel, Field


class GatewayToken(BaseModel):
    """A new token for calling the tenant's functions by name."""

    token: str = Field(description="Shown only this once.")
    namespace: str
    url: str = Field(description="Append `/<name>` to call a function.")
