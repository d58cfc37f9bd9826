"""The function routes' response bodies."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from pulumi_fission.core.kinds.route_exposure import Cors

_ROLLED_BACK_FROM = "The newest revision, while a rollback has an older one serve."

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
    uid: str = Field(description="Tells the function from a deleted one of the same name.")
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
    revision: int = Field(description="The one that is serving.")
    rolled_back_from: int | None = Field(description=_ROLLED_BACK_FROM)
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
    env_vars: dict[str, str] = Field(description="A viewer gets the names, with empty values.")
    raw: dict[str, Any] = Field(description="The Function object.")


class Revision(BaseModel):
    """One deployed version of a function's code."""

    revision: int
    package: str
    created_at: str
    current: bool
    rolled_back_from: int | None = Field(description=f"{_ROLLED_BACK_FROM} Only the current one has it.")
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
