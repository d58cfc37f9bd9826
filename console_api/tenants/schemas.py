"""The namespace routes' response bodies."""

from pydantic import BaseModel, Field


class QuotaUse(BaseModel):
    """How much of one resource's quota is used."""

    resource: str = Field(description="`functions`, `storage`, `pods`, `requests.cpu`, `limits.memory` and so on.")
    used: str = Field(description="A Kubernetes quantity, such as `3`, `250m` or `512Mi`.")
    hard: str


class NamespaceStatus(BaseModel):
    """The tenant's namespace and its use of the quota."""

    namespace: str
    exists: bool
    functions: int
    quota: list[QuotaUse]


class NamespaceDebug(BaseModel):
    """The signed-in user and the labels of their namespace."""

    namespace: str
    user: str
    labels: dict[str, str]
