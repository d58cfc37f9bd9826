"""The API token routes' request and response bodies."""

from datetime import datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema

from console_api.shared.schemas import Name, StrictRequestModel
from console_api.tenants.tenant import Role
from pulumi_fission.core.durations import parse_duration

_Lifetime = Annotated[
    timedelta,
    BeforeValidator(lambda value: parse_duration(str(value))),
    WithJsonSchema({"type": "string", "examples": ["30d"]}),
]


class NewApiToken(StrictRequestModel):
    """The name, life and role of an API token to make."""

    name: Name
    expires_in: _Lifetime | None = Field(None, description="Defaults to 30 days, or the operator's limit if shorter.")
    role: Annotated[Role, BeforeValidator(lambda value: str(value).lower())] = "editor"


class ApiToken(BaseModel):
    """An API token, without its secret."""

    name: str
    role: Role
    created_by: str
    created_at: datetime
    expires_at: datetime
    last_used_at: datetime | None = Field(description="To the minute.")


class IssuedApiToken(ApiToken):
    """An API token that was just made."""

    token: str = Field(description="Send it as a bearer token. It is not shown again.")


class RevokedApiToken(BaseModel):
    """Confirms that an API token no longer signs in."""

    name: str
    revoked: bool
