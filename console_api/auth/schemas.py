"""The sign-in routes' request and response bodies."""

from typing import Literal

from pydantic import BaseModel, Field

from console_api.shared.schemas import RequestModel
from console_api.tenants.tenant import Env, Role

SignInMethod = Literal["oidc", "deck", "test"]


class Credentials(RequestModel):
    """A token to sign in with. What is left out is taken from the headers."""

    token: str = Field(default="", description="A JWT, an API token or a Deck token; in test mode, the sub.")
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
    login_url: str | None = Field(description="Where the sign-in button leads, if there is one.")


class SignedOut(BaseModel):
    """Confirms that a browser's session has ended."""

    issuer_url: str | None = Field(description="Where to send the browser, to sign out at the issuer too.")


class Membership(BaseModel):
    """A workspace that the user may open, by sending its team or namespace in `X-Workspace`."""

    namespace: str
    team: str | None = Field(description="Null for the personal workspace.")
    role: Role


class Account(BaseModel):
    """The signed-in user and their workspaces."""

    user: str = Field(description="The email, or else the user name, or else the sub.")
    env: Env
    workspaces: list[Membership] = Field(description="The first is the default.")
