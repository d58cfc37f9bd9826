"""The routes that need no sign-in: signing in, and listing the ways to."""

from fastapi import APIRouter, Request

from console_api.auth.dependencies import SignInDep
from console_api.auth.schemas import Credentials, SignedIn, SignInMethods
from console_api.shared.paths import API_PREFIX

router = APIRouter(prefix=f"{API_PREFIX}/auth", tags=["sign-in"])


@router.post("")
async def authenticate(request: Request, sign_in: SignInDep, credentials: Credentials | None = None) -> SignedIn:
    """Check a token, and make its owner's namespace if this is their first visit."""
    credentials = credentials or Credentials()
    tenant = await sign_in.authenticate(request, credentials.token.strip(), credentials.env)
    for listener in sign_in.listeners:
        listener(tenant)
    return SignedIn(ok=True, env=tenant.env, namespace=tenant.namespace, email=tenant.email)


@router.get("/methods")
async def get_sign_in_methods(sign_in: SignInDep) -> SignInMethods:
    """How one can sign in to this console."""
    return sign_in.list_methods()
