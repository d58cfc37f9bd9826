"""The KubernetesWatchTrigger resource."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at
from pulumi_fission.core.kinds.fields import Spec
from pulumi_fission.core.kinds.resource import Trigger
from pulumi_fission.core.kinds.rules import Name, one_of
from pulumi_fission.core.values import is_known


class KubernetesWatchTrigger(Trigger):
    """Calls a Function when Kubernetes objects change. Fission cannot filter them by label; the function must."""

    api = apis.WATCH_TRIGGER
    # Fission never applies a label selector, and its webhook refuses every one.
    override_paths = (*Trigger.override_paths, "labelselector")
    ready_condition = "Subscribed"

    resource_type: Annotated[str, one_of("pod", "service", "replicationcontroller", "job"), Spec("type")] = Field(
        "pod", description="`pod`, `service`, `replicationcontroller` or `job`."
    )
    watch_namespace: Annotated[Name | None, Spec("namespace")] = Field(
        None,
        description="The namespace to watch. Defaults to the trigger's own, the only one allowed from Fission 1.24.",
    )

    def warnings(self) -> Iterator[str]:
        if is_known(selector := at(self.spec_overrides, "labelselector")) and selector:
            when = "since Fission never applies it"
            yield from self.no_effect(["labelselector in spec_overrides"], when, "Filter in the function.")

    def to_spec(self) -> Json:
        return {"namespace": self.namespace} | super().to_spec()

    def read_unmarked_fields(self, spec: Json, old: Self | None) -> None:
        self.resource_type = self.resource_type.lower()
        spec["type"] = self.resource_type  # Fission takes any case, so the spelling is no override.
        if self.watch_namespace == self.namespace and not (old and old.watch_namespace):
            self.watch_namespace = None
