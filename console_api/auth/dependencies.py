"""Starts sign-in, and hands it to the routes and the middleware."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Annotated, cast

import httpx
from fastapi import Depends, FastAPI, Request

from console_api.auth.authenticator import PROVIDER_TIMEOUT
from console_api.auth.service import SignIn
from console_api.auth.settings import SignInSettings
from console_api.auth.verifier import TokenVerifier
from console_api.database import Database
from console_api.shared.dependencies import AppScoped
from console_api.tenants.service import Caller, TenantService

SIGN_IN = AppScoped[SignIn]()
SignInDep = Annotated[SignIn, Depends(SIGN_IN)]


@asynccontextmanager
async def start_auth(
    app: FastAPI, settings: SignInSettings, tenants: TenantService, database: Database
) -> AsyncIterator[SignIn]:
    # A session cookie that Deck set for one user would authenticate whoever is asked about next.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
    async with httpx.AsyncClient(timeout=PROVIDER_TIMEOUT, cookies=no_cookies) as http:
        yield SIGN_IN.set(app, SignIn(settings, TokenVerifier(http, settings), tenants, database))


async def _current_caller(request: Request) -> Caller:
    return cast(Caller, request.state.caller)


CurrentCaller = Annotated[Caller, Depends(_current_caller)]
"""Who SignInMiddleware found, with every workspace that they may open."""
