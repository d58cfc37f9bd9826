"""The CanaryConfig resource."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json
from pulumi_fission.core.kinds.fields import Replaces, Spec
from pulumi_fission.core.kinds.resource import Resource
from pulumi_fission.core.kinds.rules import Duration, Name
from pulumi_fission.core.renamed import renamed_argument
from pulumi_fission.core.values import Problem


class CanaryConfig(Resource):
    """Shifts a weighted route's traffic to a new Function, and back if it fails. Fission needs Prometheus for it."""

    api = apis.CANARY_CONFIG

    # Fission never restarts a rollout that has finished, so a new one needs a new object.
    trigger: Annotated[Name, Spec("trigger"), Replaces()] = Field(description="The HTTPTrigger with the weights.")
    new_function: Annotated[Name, Spec("newfunction"), Replaces()] = Field(description="The Function to move to.")
    old_function: Annotated[Name, Spec("oldfunction"), Replaces()] = Field(description="The Function to move from.")
    weight_increment: Annotated[int, Spec("weightincrement", absent=0)] = Field(
        20, ge=0, le=100, description="The share of the traffic that moves at each step."
    )
    interval: Annotated[Duration, Spec("duration")] = Field("2m", description="The time between steps.")
    failure_threshold: Annotated[int, Spec("failurethreshold", absent=0)] = Field(
        10, ge=0, le=100, description="The percentage of failed calls above which the rollout is undone."
    )
    failure_type: Annotated[str, Spec("failureType")] = Field("status-code", description="What counts as a failure.")

    def problems(self) -> Iterator[Problem]:
        if self.given("new_function") and self.new_function == self.old_function:
            yield Problem("new_function", "must differ from old_function")

    def warnings(self) -> Iterator[str]:
        when = "since Fission judges only by status codes"
        yield from self.no_effect(self.non_default("failure_type"), when, "Leave it out.")
        if self.effective_value("weight_increment") == 0:
            yield f"{self.title}: with a weight_increment of 0, no traffic ever moves. Raise it."

    @renamed_argument("mark", "owner_annotation")
    def manifest(self, owner_annotation: str) -> Json:
        # Up to 1.24 the CRD requires it, and only a pending rollout starts; later it is dropped.
        return super().manifest(owner_annotation) | {"status": {"status": "pending"}}
