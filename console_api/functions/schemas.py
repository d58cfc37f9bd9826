"""The function routes' request and response bodies."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from fastapi import UploadFile
from pydantic import BaseModel, Field, model_validator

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
from console_api.shared.schemas import Name, RequestModel
from pulumi_fission.core.kinds.route_exposure import Cors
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
    """A new function from one source file."""

    code: Code
    deps: Text | None = Field(None, description="The language's dependency file, such as requirements.txt.")
    env_vars: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _require_language_or_environment(self) -> Self:
        if not self.language and not self.environment:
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


class TimeoutChange(RequestModel):
    """A new timeout for a function."""

    timeout: Seconds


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


SourceType = Literal["code", "archive"]


class WithWarnings(BaseModel):
    """Base of the responses to a deploy."""

    warnings: list[str] = Field(
        default_factory=list,
        exclude_if=lambda warnings: not warnings,
        description="After a deploy: what in the code has no effect, and why.",
    )


class CreatedFunction(WithWarnings):
    """A function that was just created, and its URL."""

    name: str
    route: str
    httptrigger: str
    package: str
    expires_at: str | None
    url: str


class FunctionSummary(WithWarnings):
    """A function's settings and state, without its code."""

    name: str
    namespace: str
    language: str | None
    environment: str
    package: str
    entrypoint: str
    timeout: int = Field(description="Seconds; 0 when the function has none of its own.")
    state: Literal["building", "ready", "failed"] = Field(description="Of the Package that the function serves.")
    message: str = Field(description="Why it is not ready.")
    route: str | None
    methods: list[str]
    match_prefix: bool
    host: str | None = Field(description="The one host that Pulumi gave the route. The gateway does not serve it.")
    cors: Cors | None
    url: str | None
    short_url: str | None = Field(description="`/fn/<route>`, if this function was the first to claim it.")
    source_type: SourceType
    created_at: str
    updated_at: str
    expires_at: str | None
    read_only: bool = Field(description="True when Pulumi owns the function.")
    owner: str | None = Field(description="The Pulumi resource that owns it.")
    etag: str = Field(description="Send it as `If-Match` to change the function only if nobody else has.")


class SourceFile(BaseModel):
    """One file of a function's zip."""

    path: str
    text: str | None = Field(description="Null for a file that is large or not text.")


class Source(BaseModel):
    """A function's code."""

    code: str
    deps: str
    files: list[SourceFile] = Field(description="The first files of a zip.")


class FunctionDetail(FunctionSummary, Source):
    """A function with its code and variables."""

    archive_filename: str | None
    env_vars: dict[str, str]
    revision: int | None
    raw: dict[str, Any] = Field(description="The Function object.")


class Revision(BaseModel):
    """One deployed version of a function's code."""

    revision: int
    package: str
    created_at: str
    current: bool
    source_type: SourceType
    archive_filename: str | None


class RevisionDetail(Revision, Source):
    """A revision with its code."""


class Build(BaseModel):
    """The build that a deploy is waiting for."""

    state: Literal["idle", "pending", "running"] = Field(description="Pending: waiting for the builder to start.")
    package: str | None
    started_at: str | None
    log: str


class FunctionVariables(BaseModel):
    """A function's environment variables."""

    env_vars: dict[str, str]


class Deleted(BaseModel):
    """Confirms that a function was deleted."""

    name: str
    deleted: bool


class Logs(BaseModel):
    """What a function's pods have printed."""

    name: str
    pods: list[str]
    logs: str


class Invocation(BaseModel):
    """A function's reply to a test call."""

    status: int
    body: str = Field(description="The reply as text.")
    headers: dict[str, str]
    response_raw: str = Field(description="The same text.")
    body_base64: str | None = Field(description="The reply's bytes, when they are not UTF-8.")
    truncated: bool = Field(description="True when only the reply's first 4 MiB are here.")
    invoke_url: str
    latency_ms: float = Field(description="Until the reply began.")
    duration_ms: float = Field(description="Until it ended.")
    cold_start: bool | None
    pod: str | None


class EnvironmentSummary(BaseModel):
    """A Fission Environment, and the functions that run in it."""

    name: str
    namespace: str
    language: str | None
    image: str
    builder_image: str | None
    poolsize: int | None
    functions: list[str]
    created_at: str


class PackageSummary(BaseModel):
    """A Fission Package, and the functions that serve it."""

    name: str
    namespace: str
    environment: str
    status: str = Field(description="Fission's build status; `none` when there was nothing to build.")
    build_log: str
    functions: list[str]
    created_at: str


class HttpTriggerSummary(BaseModel):
    """A Fission HTTPTrigger and its URL."""

    name: str
    namespace: str
    function: str
    route: str
    methods: list[str]
    url: str
    created_at: str
