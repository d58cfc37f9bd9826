"""Starts sign-in, and hands it to the routes and the middleware."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Annotated

import httpx
from fastapi import Depends, FastAPI

from console_api.auth.authenticator import PROVIDER_TIMEOUT
from console_api.auth.service import SignIn
from console_api.auth.settings import SignInSettings
from console_api.auth.verifier import TokenVerifier
from console_api.shared.dependencies import AppScoped
from console_api.tenants.service import TenantService

SIGN_IN = AppScoped[SignIn]()
SignInDep = Annotated[SignIn, Depends(SIGN_IN)]


@asynccontextmanager
async def start_auth(app: FastAPI, settings: SignInSettings, tenants: TenantService) -> AsyncIterator[SignIn]:
    # A session cookie that Deck set for one user would authenticate whoever is asked about next.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
    async with httpx.AsyncClient(timeout=PROVIDER_TIMEOUT, cookies=no_cookies) as http:
        yield SIGN_IN.set(app, SignIn(settings, TokenVerifier(http, settings), tenants))
