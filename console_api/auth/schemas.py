"""The sign-in routes' request and response bodies."""

from typing import Literal

from pydantic import BaseModel, Field

from console_api.shared.schemas import RequestModel
from console_api.tenants.tenant import Env

SignInMethod = Literal["oidc", "deck", "test"]


class Credentials(RequestModel):
    """A token to sign in with. What is left out is taken from the headers."""

    token: str = Field(default="", description="A JWT or a Deck token; in test mode, the sub.")
    env: str = Field(default="", description="prod (the default), dev or test.")


class SignedIn(BaseModel):
    """The tenant that a token belongs to."""

    ok: bool
    env: Env
    namespace: str
    email: str


class SignInMethods(BaseModel):
    """The ways in which one can sign in to this console."""

    methods: list[SignInMethod]
    envs: list[Env] = Field(description="The envs in which somebody can sign in.")
    oidc_issuer: str | None
