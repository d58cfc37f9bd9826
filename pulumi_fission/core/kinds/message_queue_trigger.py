"""The MessageQueueTrigger resource."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import Field

from pulumi_fission.core.changes import Change
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.kinds.connectors import missing_keys
from pulumi_fission.core.kinds.fields import Replaces, Spec
from pulumi_fission.core.kinds.resource import Trigger
from pulumi_fission.core.kinds.rules import ObjectName, one_of
from pulumi_fission.core.values import Problem, is_known

_LONGEST_KEDA_NAME = 63 - len("keda-hpa-")
QUEUE_TYPES = {
    "fission": ("kafka", "statestore"),
    "keda": (
        "kafka",
        "aws-sqs-queue",
        "aws-kinesis-stream",
        "gcp-pubsub",
        "stan",
        "rabbitmq",
        "redis",
        "nats-jetstream",
    ),
}
_KEDA_FIELDS = ("polling_interval", "cooldown_period", "min_replicas", "max_replicas", "metadata", "secret", "pod_spec")


class MessageQueueTrigger(Trigger):
    """Calls a Function with each message of a queue or topic."""

    api = apis.MESSAGE_QUEUE_TRIGGER
    ready_condition = "BindingReady"

    topic: Annotated[str, Spec("topic")] = Field(min_length=1, description="The topic or queue to read.")
    queue_type: Annotated[str, Spec("messageQueueType"), Replaces()] = Field(
        "kafka", description=f"Under `keda`, one of {', '.join(f'`{name}`' for name in QUEUE_TYPES['keda'])}."
    )
    consumer: Annotated[str, one_of(*QUEUE_TYPES), Spec("mqtkind", absent="fission"), Replaces()] = Field(
        "keda", description="Who reads the queue: a `keda` connector, or `fission` itself."
    )
    response_topic: Annotated[str | None, Spec("respTopic")] = Field(None, description="Where answers are sent.")
    error_topic: Annotated[str | None, Spec("errorTopic")] = Field(None, description="Where failures are sent.")
    max_retries: Annotated[int, Spec("maxRetries")] = Field(0, ge=0, description="How often a message is tried again.")
    content_type: Annotated[str, Spec("contentType", absent="")] = Field(
        "application/json", description="The `Content-Type` of each call."
    )
    polling_interval: Annotated[int, Spec("pollingInterval")] = Field(
        30, ge=0, description="Seconds between KEDA's looks at the queue."
    )
    cooldown_period: Annotated[int, Spec("cooldownPeriod")] = Field(
        300, ge=0, description="Seconds without messages before KEDA scales down."
    )
    min_replicas: Annotated[int, Spec("minReplicaCount")] = Field(0, ge=0, description="The fewest connectors.")
    max_replicas: Annotated[int, Spec("maxReplicaCount")] = Field(100, ge=0, description="The most connectors.")
    metadata: Annotated[dict[str, str] | None, Spec("metadata")] = Field(
        None, description="The KEDA scaler's settings. Adding or removing a key replaces the trigger."
    )
    secret: Annotated[ObjectName | None, Spec("secret")] = Field(
        None, description="The name of the Secret that holds the queue's credentials."
    )
    pod_spec: Annotated[dict[str, Any] | None, Spec("podspec")] = Field(
        None, description="A Kubernetes pod spec, merged over the connector's."
    )

    def problems(self) -> Iterator[Problem]:
        # An imported trigger may have a consumer that is not listed.
        choices = QUEUE_TYPES.get(self.consumer) if is_known(self.consumer, self.queue_type) else None
        if choices and self.queue_type not in choices:
            yield Problem("queue_type", f"under {self.consumer}, must be one of {', '.join(choices)}")
        if is_known(self.min_replicas, self.max_replicas) and self.max_replicas < self.min_replicas:
            yield Problem("max_replicas", "must be at least min_replicas")

    def name_problems(self) -> Iterator[str]:
        if self.effective_value("consumer") == "keda" and is_known(self.name) and len(self.name) > _LONGEST_KEDA_NAME:
            yield (
                "is too long. KEDA names its autoscaler keda-hpa-<name>, which may have 63 characters, so the trigger "
                f"could not scale. Use at most {_LONGEST_KEDA_NAME}"
            )

    def warnings(self) -> Iterator[str]:
        consumer = self.effective_value("consumer")
        if consumer == "fission":
            remedy = 'Fission connects as its Helm chart says; set consumer="keda" to choose here.'
            yield from self.no_effect(self.non_default(*_KEDA_FIELDS), "when Fission itself reads the queue", remedy)
        elif consumer == "keda":
            yield from self._connector_warnings()

    def _connector_warnings(self) -> Iterator[str]:
        if self.effective_value("content_type") == "":
            yield f"{self.title}: its connector does not start with an empty content_type. Give one."
        queue_type, metadata = self.effective_value("queue_type"), self.effective_value("metadata") or {}
        if not (is_known(queue_type) and isinstance(metadata, dict)):
            return
        keys = [key for key, value in metadata.items() if value]
        if missing := missing_keys(queue_type, keys, has_secret=bool(self.effective_value("secret"))):
            yield (
                f"{self.title}: KEDA cannot deliver from {queue_type} without {', '.join(missing)}. "
                f"Add {'them' if missing[1:] else 'it'} to metadata."
            )

    def changes_from(self, old: Self, ignore: Collection[str] = ()) -> list[Change]:
        return [
            replace(change, replaces=True) if self.consumer == "keda" and _is_lost_on_update(change) else change
            for change in super().changes_from(old, ignore)
        ]

    def amend(self, live: Json, old: Self) -> None:
        super().amend(live, old)
        if self.consumer == "keda":  # An imported trigger may lack them, and Fission's updates crash without.
            for key in ("pollingInterval", "cooldownPeriod", "minReplicaCount", "maxReplicaCount"):
                live["spec"].setdefault(key, self.to_spec()[key])


def _is_lost_on_update(change: Change) -> bool:
    """Whether Fission would ignore the change: its KEDA manager updates values, but adds or removes none."""
    if change.path[0] == "metadata":
        return change.kind != "update"
    return change.path[0] in ("response_topic", "error_topic", "secret") and change.kind == "delete"
