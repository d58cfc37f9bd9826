"""The signed-in tenant, as routes receive it."""

import re
from dataclasses import dataclass
from typing import Annotated, cast

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from console_api.auth.identity import Env
from console_api.rbac import TENANT_NAMESPACE_PATTERN

_TENANT_NAMESPACE = re.compile(TENANT_NAMESPACE_PATTERN)
_BEARER = HTTPBearer(auto_error=False, description="Send `X-Auth-Env: dev` or `test` with a token that is not prod's.")


@dataclass(frozen=True)
class Tenant:
    namespace: str
    subject: str
    email: str
    env: Env

    @property
    def user(self) -> str:
        """How to name the user to a person."""
        return self.email or self.subject


def is_tenant_namespace(namespace: str) -> bool:
    return _TENANT_NAMESPACE.fullmatch(namespace) is not None


async def current_tenant(request: Request, _documented: Annotated[object, Depends(_BEARER)]) -> Tenant:
    return cast(Tenant, request.state.tenant)


CurrentTenant = Annotated[Tenant, Depends(current_tenant)]
