"""The trigger routes' request and response bodies. An update changes only the fields that it names."""

import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr
from pydantic.alias_generators import to_camel

from console_api.shared.errors import error_text
from console_api.shared.schemas import NAME_PATTERN, Name, RequestModel
from pulumi_fission.core import cron
from pulumi_fission.core.characters import unwanted
from pulumi_fission.core.errors import InvalidInput
from pulumi_fission.core.router.requests import function_target

_URL = r"https?://[A-Za-z0-9.:\[\]_-]+(/[A-Za-z0-9._~/-]*)?"
_LABEL = r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
_TERM = r"\s*+([^=!\s]++)\s*+==?\s*+([^=\s]*+)\s*+"
_LONGEST_SELECTOR = 16_384


def _strip(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


def _method(value: object) -> object:
    return value.strip().upper() or "POST" if isinstance(value, str) else value


def _resource_type(value: object) -> object:
    return value.strip().lower().removesuffix("s") or "pod" if isinstance(value, str) else value


def runnable_schedule(text: str) -> str:
    if not cron.parse(text).next_runs(datetime.now().astimezone(), 1):
        raise ValueError("this schedule never runs. Check its day and month")
    return text


def _subpath(text: str) -> str:
    """Check a timer's subpath.

    Fission appends it to the function's path as it is, so it must not lead anywhere else.
    """
    text = "/" + text.strip().removeprefix("/")
    if named := unwanted(re.sub("%[0-9A-Fa-f]{2}", "", text), r"[A-Za-z0-9._~!$&'()*+,;=:@/?-]"):
        raise ValueError(f"must be a URL's path{named}. Percent-encode that")
    try:
        function_target("tenant", "function", text.partition("?")[0])
    except InvalidInput as error:
        raise ValueError(error_text(error).rstrip(".")) from None
    return text


def _selector(value: object) -> object:
    if not isinstance(value, str):
        return value
    if len(value) > _LONGEST_SELECTOR:
        raise ValueError(f"is over {_LONGEST_SELECTOR:,} characters. Name fewer labels")
    terms = [re.fullmatch(_TERM, term) for term in value.split(",") if term.strip()]
    if not all(terms):
        raise ValueError("write it like app=web,tier=front")
    return {term[1]: term[2] for term in terms if term}


def _labels(labels: dict[str, str]) -> dict[str, str]:
    for key, value in labels.items():
        if not re.fullmatch(rf"([a-z0-9.-]{{1,253}}/)?{_LABEL}", key) or not re.fullmatch(f"({_LABEL})?", value):
            named = unwanted(key.replace("/", "", 1) + value, "[A-Za-z0-9_.-]")
            raise ValueError(f"{key[:64]}={value[:64]} is not a Kubernetes label{named}")
    return labels


def _matching(pattern: str, advice: str, characters: str = "(?s).") -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text := text.strip()):
            named = "" if "://" in text else unwanted(text, characters)  # A URL may hold a password.
            raise ValueError(advice + named)
        return text

    return AfterValidator(check)


FunctionName = Annotated[str, Field(pattern=NAME_PATTERN, max_length=63)]
Cron = Annotated[str, Field(max_length=256), BeforeValidator(_strip), AfterValidator(runnable_schedule)]
Method = Annotated[Literal["GET", "POST", "PUT", "DELETE", "HEAD"], BeforeValidator(_method)]
Subpath = Annotated[str, Field(max_length=1024), AfterValidator(_subpath)]
ResourceType = Annotated[Literal["pod", "service", "replicationcontroller", "job"], BeforeValidator(_resource_type)]
LabelSelector = Annotated[
    dict[str, str],
    Field(max_length=32),
    AfterValidator(_labels),
    BeforeValidator(_selector, json_schema_input_type=dict[str, str] | str),
]
Queue = Annotated[
    str,
    Field(max_length=1024),
    _matching(rf"[A-Za-z0-9_-]{{1,80}}(\.fifo)?|{_URL}", "give the queue's name or its URL", "[A-Za-z0-9_.-]"),
]
Endpoint = Annotated[
    str, Field(max_length=1024), _matching(f"({_URL})?", "give an http:// or https:// address, with no password in it")
]
Region = Annotated[str, _matching(r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)?", "write it like eu-west-1", "[a-z0-9-]")]
Key = Annotated[SecretStr, Field(max_length=1024), BeforeValidator(_strip)]
Concurrency = Annotated[int, Field(ge=1, le=10)]
TriggerState = Literal["active", "starting", "failing", "paused"]


class _Change(RequestModel):
    model_config = ConfigDict(alias_generator=to_camel)

    name: str | None = Field(default=None, description="A trigger cannot be renamed.")
    function_name: FunctionName | None = None


class _New(RequestModel):
    model_config = ConfigDict(alias_generator=to_camel)

    name: Name
    function_name: FunctionName


class _Trigger(BaseModel):
    name: str
    namespace: str
    function_name: str = Field(serialization_alias="functionName")
    created_at: datetime
    read_only: bool = Field(description="Pulumi owns it, so it is changed there.")
    ready: bool | None = Field(description="Null where nothing reports on it.")
    state: TriggerState | None = Field(description="Null where nothing reports on it.")
    message: str | None = Field(description="Why it is not ready.")
    etag: str = Field(description="Send it as `If-Match` to change the trigger only if nobody else has.")


class NewTimeTrigger(_New):
    """A new trigger that calls a function on a schedule."""

    cron: Cron = Field(
        description="Five fields, six with seconds first, or `@hourly`, `@every 5m`; `CRON_TZ=` may lead."
    )
    method: Method = "POST"
    subpath: Subpath = "/"
    paused: bool = False


class TimeTriggerChange(_Change):
    """A change to a time trigger."""

    cron: Cron | None = None
    method: Method | None = None
    subpath: Subpath | None = None
    paused: bool | None = Field(default=None, description="True pauses it, and false resumes it.")


class TimeTrigger(_Trigger):
    """A trigger that calls a function on a schedule."""

    cron: str = Field(description="While it is paused, the schedule that it resumes with.")
    words: str = Field(description="The schedule as Fission's timer reads it. Empty if the timer cannot.")
    paused: bool
    method: str
    subpath: str
    next_runs: list[datetime] = Field(
        description="`@every` counts from the last change. A restart of Fission's timer moves its times."
    )


class CronPreview(BaseModel):
    """When a schedule would run, or why it is not valid."""

    valid: bool
    words: str = Field(default="", description="The schedule as Fission's timer reads it.")
    warnings: list[str] = Field(default=[], description="Where that may not be what was meant.")
    next_runs: list[datetime]
    cause: str | None = Field(description="What is wrong with it.")


class NewWatchTrigger(_New):
    """A new trigger that calls a function when Kubernetes objects change."""

    resource_type: ResourceType = "pod"
    namespace: str | None = Field(default=None, description="Only the tenant's own, which is the default.")
    label_selector: LabelSelector = Field(default_factory=dict, description="Stored, but Fission ignores it.")


class WatchTriggerChange(_Change):
    """A change to a watch trigger."""

    resource_type: ResourceType | None = None
    namespace: str | None = None
    label_selector: LabelSelector | None = None


class WatchTrigger(_Trigger):
    """A trigger that calls a function when Kubernetes objects change."""

    resource_type: str = Field(serialization_alias="resourceType")
    label_selector: dict[str, str] = Field(serialization_alias="labelSelector")
    warning: str | None = Field(description="Set with a label selector, which Fission ignores.")


class NewQueueTrigger(_New):
    """A new trigger that calls a function with each message of an SQS queue."""

    queue: Queue
    sqs_endpoint: Endpoint = Field(default="", description="Empty for Amazon's own.")
    region: Region = Field(default="", description="Empty for the one in the queue's URL, or else us-east-1.")
    access_key: Key = Field(min_length=1)
    secret_key: Key = Field(min_length=1)
    concurrency: Concurrency = Field(default=1, description="Messages handled at once.")


class QueueTriggerChange(_Change):
    """A change to a queue trigger."""

    queue: Queue | None = None
    sqs_endpoint: Endpoint | None = None
    region: Region | None = None
    access_key: Key | None = Field(default=None, description="Left out or empty, it stays.")
    secret_key: Key | None = Field(default=None, description="Left out or empty, it stays.")
    concurrency: Concurrency | None = None


class QueueTrigger(_Trigger):
    """A trigger that calls a function with each message of an SQS queue. Its keys are never returned."""

    queue: str
    sqs_endpoint: str = Field(serialization_alias="sqsEndpoint")
    region: str
    concurrency: int


class LogEntry(BaseModel):
    """One line of a consumer's log, for people."""

    time: datetime | None
    level: str
    text: str


class ConsumerLog(BaseModel):
    """The latest log lines of a queue trigger's consumer, the oldest first."""

    lines: list[str] = Field(description="As they were printed, which is mostly JSON.")
    entries: list[LogEntry]


class TriggerDeleted(BaseModel):
    """Confirms that a trigger was deleted."""

    name: str
    deleted: bool = True
