"""The routes that need no sign-in: signing in, and asking how."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Literal

import httpx
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from console_api.auth.deck import deck_urls
from console_api.auth.identity import PROVIDER_TIMEOUT, Env
from console_api.auth.middleware import sign_in
from console_api.auth.sign_in import SignIn
from console_api.feature import API_PREFIX, Feature
from console_api.models import RequestModel
from console_api.services import Services, SharedServices
from console_api.tenants.registry import Tenants

router = APIRouter(prefix=f"{API_PREFIX}/auth", tags=["sign-in"])


class Credentials(RequestModel):
    token: str = Field(default="", description="A JWT or a Deck token; in test mode, the sub.")
    env: str = Field(default="", description="prod (the default), dev or test.")


class SignedIn(BaseModel):
    ok: bool
    env: Env
    namespace: str
    email: str


class SignInMethods(BaseModel):
    methods: list[Literal["oidc", "deck", "test"]]
    envs: list[Env] = Field(description="The envs in which somebody can sign in.")
    oidc_issuer: str | None


@router.post("")
async def authenticate(request: Request, services: SharedServices, credentials: Credentials | None = None) -> SignedIn:
    """Check a token, and make its owner's namespace if this is their first visit."""
    credentials = credentials or Credentials()
    tenant = await sign_in(request, credentials.token.strip(), credentials.env)
    for listener in services.get(Tenants).on_sign_in:
        listener(tenant)
    return SignedIn(ok=True, env=tenant.env, namespace=tenant.namespace, email=tenant.email)


@router.get("/methods")
async def get_sign_in_methods(services: SharedServices) -> SignInMethods:
    """How one can sign in to this console."""
    settings = services.settings
    answer = SignInMethods(methods=[], envs=list(deck_urls(settings)), oidc_issuer=settings.oidc_issuer)
    if settings.oidc_issuer:
        answer.methods.append("oidc")
    if answer.envs:
        answer.methods.append("deck")
    if settings.fission_test_mode:
        answer.methods.append("test")
    if "prod" not in answer.envs and answer.methods != ["deck"]:
        answer.envs.insert(0, "prod")
    return answer


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    # A session cookie that Deck set for one user would vouch for whoever is asked about next.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
    async with httpx.AsyncClient(timeout=PROVIDER_TIMEOUT, cookies=no_cookies) as http:
        services.provide(SignIn(http, services.settings))
        yield


feature = Feature(root=router, lifespan=lifespan)
