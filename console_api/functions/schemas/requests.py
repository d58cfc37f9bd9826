"""The function routes' request bodies."""

from collections.abc import Mapping
from typing import Annotated, Self

from fastapi import UploadFile
from pydantic import Field, model_validator

from console_api.functions.fields import (
    BlankIsAbsent,
    Checks,
    Code,
    CorsRule,
    Flag,
    Lifetime,
    Methods,
    RoutePath,
    Seconds,
    Text,
)
from console_api.functions.schemas.files import FileChange, NewFile
from console_api.shared.schemas import Name, RequestModel, StrictRequestModel
from pulumi_fission.core.values import Values

_NO_HOST = "a tenant's functions are served at the console's own address. Deploy it with Pulumi to give it a host"
_ONLY_IN_PULUMI = {
    "host": _NO_HOST,
    "ingress": _NO_HOST,
    "route_config": _NO_HOST,
    "include": "put the files in the zip",
    "keep_revisions": "the console keeps the same number for every function",
}


class DeployOptions(RequestModel):
    """How this one change is tested. Neither field is stored."""

    verify: Flag = Field(None, description="Load the code in a pod before it gets traffic. Defaults to true.")
    checks: Checks = Field(
        None, max_length=20, description="Requests that the new code must answer correctly before it gets traffic."
    )

    def deploy_arguments(self) -> Values:
        arguments: Values = {} if self.verify is None else {"verify": self.verify}
        return arguments | ({"checks": [check.values() for check in self.checks]} if self.checks else {})


class RouteOptions(RequestModel):
    """How a function's route matches paths and origins."""

    match_prefix: Flag = Field(
        None, description="Also serve every path beneath the route. The default for a new application."
    )
    cors: CorsRule = Field(None, description="Let only these origins' pages call the route. `{}` lets any again.")

    @model_validator(mode="before")
    @classmethod
    def _refuse_pulumi_only_fields(cls, given: object) -> object:
        for name, reason in _ONLY_IN_PULUMI.items():
            if isinstance(given, Mapping) and given.get(name):
                raise ValueError(f"{name} cannot be set here: {reason}")
        return given

    @model_validator(mode="after")
    def _has_usable_cors(self) -> Self:
        if self.cors and self.cors.allow_credentials:
            raise ValueError("cors cannot allow credentials: the gateway passes no cookies")
        if self.cors and not self.cors.allow_origins and any(self.cors.values().values()):
            raise ValueError("cors needs allow_origins")
        return self

    def route_arguments(self) -> Values:
        arguments: Values = {} if self.match_prefix is None else {"match_prefix": self.match_prefix}
        return arguments | ({"cors": self.cors.values() if self.cors.allow_origins else None} if self.cors else {})


class NewFunction(RouteOptions, DeployOptions):
    """What every new function needs, apart from its code."""

    name: Name
    language: Annotated[str | None, BlankIsAbsent] = Field(None, description="python, nodejs, go, php, ruby or perl.")
    environment: Annotated[Name | None, BlankIsAbsent] = Field(None, description="One of the tenant's Environments.")
    entrypoint: Annotated[Annotated[str, Field(max_length=253)] | None, BlankIsAbsent] = None
    route: Annotated[RoutePath | None, BlankIsAbsent] = Field(None, description="Defaults to `/<name>`.")
    methods: Annotated[Methods | None, BlankIsAbsent] = Field(
        None, description="`*` is every one. Defaults to GET and POST, and for an application to `*`."
    )
    timeout: Annotated[Seconds | None, BlankIsAbsent] = Field(None, description="Seconds.")
    ttl: Annotated[Lifetime | None, BlankIsAbsent] = Field(None, description="Delete the function after this long.")


class NewFunctionFromCode(NewFunction):
    """A new function from one source file, or from several."""

    code: Code | None = None
    deps: Text | None = Field(None, description="The language's dependency file, such as requirements.txt.")
    files: list[NewFile] | None = Field(
        None, description="In place of `code` and `deps`. The language is then detected, if none is given."
    )
    env_vars: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_code_beside_files(cls, given: object) -> object:
        """Go clients send an empty value for what they leave out."""
        if isinstance(given, dict) and given.get("files") and given.get("code") == "":
            return given | {"code": None}
        return given

    @model_validator(mode="after")
    def _has_code_that_can_run(self) -> Self:
        if self.files and (self.code or self.deps):
            raise ValueError("give either files, or code and deps")
        if not self.files and self.code is None:
            raise ValueError("code: give the source file, or a list of files")
        if not self.files and not self.language and not self.environment:
            raise ValueError("give a language (python, nodejs, go, php, ruby or perl) or an environment")
        return self


class NewFunctionFromArchive(NewFunction):
    """A new function from a zip."""

    archive: UploadFile = Field(description="A zip of at most 32 MiB.")


class CodeChange(DeployOptions):
    """New code for a function, as one source file."""

    code: Code
    deps: Text | None = Field(None, description="Left out, the dependencies stay; empty, they are removed.")
    timeout: Annotated[Seconds | None, BlankIsAbsent] = None


class ArchiveChange(DeployOptions):
    """New code for a function, as a zip."""

    archive: UploadFile = Field(description="A zip of at most 32 MiB.")
    entrypoint: Annotated[Annotated[str, Field(max_length=253)] | None, BlankIsAbsent] = None
    timeout: Annotated[Seconds | None, BlankIsAbsent] = None


class FilesChange(DeployOptions, StrictRequestModel):
    """Changes to a function's files, which are deployed together."""

    changes: list[FileChange] = Field(description="At most one for each path. Their order does not matter.")
    base_revision: int | None = Field(
        None, ge=0, le=10**9, description="The revision whose files are changed. Defaults to the one that is serving."
    )
    entrypoint: str | None = Field(
        None, max_length=253, description="Left out, it stays, and follows a renamed file. Empty, it is detected."
    )
    timeout: Annotated[Seconds | None, BlankIsAbsent] = None


class TimeoutChange(RequestModel):
    """A new timeout for a function."""

    timeout: Seconds | None = Field(None, description="Null leaves the function none of its own.")

    @model_validator(mode="before")
    @classmethod
    def _require_timeout_key(cls, given: object) -> object:
        if isinstance(given, dict) and "timeout" not in map(str.lower, given):
            raise ValueError("timeout: give a number of seconds, or null for the default")
        return given


class TtlChange(RequestModel):
    """A new lifetime for a function."""

    ttl: Annotated[Lifetime | None, BlankIsAbsent] = Field(None, description="Counted from now. Null removes the TTL.")

    @model_validator(mode="before")
    @classmethod
    def _require_ttl_key(cls, given: object) -> object:
        if isinstance(given, dict) and "ttl" not in map(str.lower, given):
            raise ValueError("give ttl: a duration such as 24h, or null to keep the function for ever")
        return given


class RouteChange(RouteOptions):
    """A change to a function's route. What is left out stays."""

    route: Annotated[RoutePath | None, BlankIsAbsent] = None
    methods: Annotated[Methods | None, BlankIsAbsent] = None


class Variables(DeployOptions):
    """A function's new environment variables."""

    env_vars: dict[str, str] = Field(description="All of the function's variables; those left out are removed.")


class CloneRequest(RequestModel):
    """The name and route of a function's copy."""

    new_name: Name
    route: Annotated[RoutePath | None, BlankIsAbsent] = Field(None, description="Defaults to `/<new_name>`.")


class RollbackRequest(RequestModel):
    """The revision to serve again."""

    revision: int = Field(ge=0, le=10**9, description="A `revision` from the function's list of revisions.")
