"""What a tenant is: an identity, and the namespace that it maps to."""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal

from console_api.rbac import TENANT_NAMESPACE_PATTERN

Env = Literal["prod", "dev", "test"]
Role = Literal["viewer", "editor"]
TEST_ISSUER = "test-mode"
_TENANT_NAMESPACE = re.compile(TENANT_NAMESPACE_PATTERN)


@dataclass(frozen=True)
class Identity:
    """Who a token belongs to, according to the issuer that accepted it."""

    subject: str
    email: str
    issuer: str
    env: Env
    expires_at: float | None = None

    @property
    def namespace(self) -> str:
        prefix = "fission-test-" if self.issuer == TEST_ISSUER else "fission-"
        return prefix + hashlib.sha256(self.subject.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Tenant:
    """A signed-in user and their namespace, as routes receive it."""

    namespace: str
    subject: str
    email: str
    env: Env
    role: Role = "editor"

    @property
    def can_edit(self) -> bool:
        """Whether the user may change things here, and read variables' values."""
        return self.role == "editor"

    @property
    def user(self) -> str:
        """How to name the user to a person."""
        return self.email or self.subject


def is_tenant_namespace(namespace: str) -> bool:
    return _TENANT_NAMESPACE.fullmatch(namespace) is not None
