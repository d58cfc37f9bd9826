"""The routes that check a token, list the ways to sign in, and say who is signed in."""

from fastapi import APIRouter, Request

from console_api.auth.dependencies import CurrentCaller, SignInDep
from console_api.auth.schemas import Account, Credentials, Membership, SignedIn, SignInMethods
from console_api.auth.service import AUTH_PREFIX
from console_api.shared.dependencies import ConsoleUrl

router = APIRouter(prefix=AUTH_PREFIX, tags=["sign-in"])
account_router = APIRouter(tags=["sign-in"])


@router.post("")
async def authenticate(request: Request, sign_in: SignInDep, credentials: Credentials | None = None) -> SignedIn:
    """Check a token, and make its owner's namespace if this is their first visit."""
    credentials = credentials or Credentials()
    tenant = await sign_in.authenticate(request, credentials.token.strip(), credentials.env)
    for listener in sign_in.listeners:
        listener(tenant)
    return SignedIn(ok=True, env=tenant.env, namespace=tenant.namespace, email=tenant.email)


@router.get("/methods")
async def get_sign_in_methods(sign_in: SignInDep, base: ConsoleUrl) -> SignInMethods:
    """How one can sign in to this console."""
    return sign_in.list_methods(base)


@account_router.get("/me")
async def get_account(caller: CurrentCaller) -> Account:
    """Who is signed in, and the workspaces that they may open."""
    workspaces = [Membership(namespace=each.namespace, team=each.team, role=each.role) for each in caller.workspaces]
    return Account(user=caller.identity.user, env=caller.identity.env, workspaces=workspaces)
