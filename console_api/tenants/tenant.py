"""What a tenant is: an identity, the workspaces that it may open, and their namespaces."""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal

from console_api.rbac import TENANT_NAMESPACE_PATTERN

Env = Literal["prod", "dev", "test"]
Role = Literal["viewer", "editor"]
TEST_ISSUER = "test-mode"
DECK_ISSUER = "deck"
_TENANT_NAMESPACE = re.compile(TENANT_NAMESPACE_PATTERN)
# No UTF-8 text starts with this byte, so no user's name maps to a team's namespace.
_TEAM_MARK = b"\xff"


@dataclass(frozen=True)
class Workspace:
    """A namespace that a user may open: their own, or a team's."""

    namespace: str
    team: str | None = None
    role: Role = "editor"


@dataclass(frozen=True)
class Identity:
    """Who a token belongs to, according to the issuer that accepted it."""

    subject: str
    email: str
    issuer: str
    env: Env
    expires_at: float | None = None
    username: str = ""
    groups: tuple[str, ...] = ()

    @property
    def namespace(self) -> str:
        """The namespace of the user's personal workspace."""
        return self._namespace_for(self.subject.encode())

    @property
    def user(self) -> str:
        """How to name the user to a person."""
        return self.email or self.username or self.subject

    @property
    def sign_in_method(self) -> str:
        """`oidc`, `deck-<env>` or `test`. Within one method, a subject always means the same person."""
        return {TEST_ISSUER: "test", DECK_ISSUER: f"deck-{self.env}"}.get(self.issuer, "oidc")

    def team_workspace(self, team: str, role: Role) -> Workspace:
        return Workspace(self._namespace_for(_TEAM_MARK + team.encode()), team, role)

    def _namespace_for(self, owner: bytes) -> str:
        prefix = "fission-test-" if self.issuer == TEST_ISSUER else "fission-"
        return prefix + hashlib.sha256(owner).hexdigest()[:16]


@dataclass(frozen=True)
class Tenant:
    """A signed-in user and the namespace that their request is for, as routes receive it."""

    namespace: str
    subject: str
    email: str
    env: Env
    role: Role = "editor"
    username: str = ""
    api_token: str | None = None
    """The name of the API token that signed the request in."""

    @property
    def can_edit(self) -> bool:
        """Whether the user may change things here, and read variables' values."""
        return self.role == "editor"

    @property
    def user(self) -> str:
        """How to name the user to a person, as the audit log does."""
        person = self.email or self.username or self.subject
        return f"{person} (API token {self.api_token})" if self.api_token else person


def is_tenant_namespace(namespace: str) -> bool:
    return _TENANT_NAMESPACE.fullmatch(namespace) is not None
