"""The routes for a workspace's API tokens."""

from fastapi import APIRouter

from console_api.api_tokens.dependencies import ApiTokensDep
from console_api.api_tokens.schemas import ApiToken, IssuedApiToken, NewApiToken, RevokedApiToken
from console_api.auth.dependencies import CurrentCaller
from console_api.shared.schemas import PathName
from console_api.tenants import CurrentTenant

router = APIRouter(prefix="/tokens", tags=["API tokens"])


@router.get("")
async def list_api_tokens(tenant: CurrentTenant, tokens: ApiTokensDep) -> list[ApiToken]:
    """The workspace's API tokens, whoever made them. One that has expired stays until it is revoked."""
    return await tokens.list_tokens(tenant.namespace)


@router.post("", status_code=201)
async def create_api_token(
    request: NewApiToken, tenant: CurrentTenant, caller: CurrentCaller, tokens: ApiTokensDep
) -> IssuedApiToken:
    """Make a bearer token that opens this workspace and no other."""
    return await tokens.issue(tenant, caller, request)


@router.delete("/{name}")
async def revoke_api_token(name: PathName, tenant: CurrentTenant, tokens: ApiTokensDep) -> RevokedApiToken:
    """End a token at once, on every replica."""
    await tokens.revoke(tenant, name)
    return RevokedApiToken(name=name, revoked=True)
