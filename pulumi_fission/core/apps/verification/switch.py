"""A write that made a Function serve other code or variables, and the wait for its old pods to go."""

from dataclasses import dataclass

from pulumi_fission.core.apps.record import AppRecord
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.drivers.functions import has_deployment
from pulumi_fission.core.errors import TimedOut
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.pods import FunctionPods

_STRAGGLER_SECONDS = 3.0


@dataclass(frozen=True)
class Switch:
    before: AppRecord
    after: AppRecord
    old_pods: set[str] | None = None
    """The Function's pods just before, if they are known."""

    async def wait_for_old_pods(self, fission: Fission, patience: float, op: Operation) -> bool:
        """Where Fission ends them, they get requests until it has. False if there was nothing to wait for."""
        is_pooled = not has_deployment(self.before.function)
        # Up to 1.24 a pool's old pods only stop getting calls. The Package's status arrived with the change.
        if not self.old_pods or (is_pooled and not await fission.installation.has_status_subresource(apis.PACKAGE)):
            return False
        pods, left, moved_at = FunctionPods(fission, self.after.function), self.old_pods, 0.0
        async for waited in op.polls(longest_pause=0.25, first_pause=0.02):
            if not (remaining := await pods.outdated(left)):
                return True
            if is_pooled and waited > _STRAGGLER_SECONDS:
                # Fission 1.27 can leave some running, which go on getting calls. This is how it ends the others.
                await pods.delete(None, only=remaining)
            if remaining != left:
                left, moved_at = remaining, waited
            elif waited - moved_at > patience:
                break
        hint = "Delete that pod" if is_pooled else "A Deployment cannot be updated once its labels have changed"
        raise TimedOut(
            f"Fission has not replaced its old pods, such as {min(left)}. {hint}; see also "
            f"`kubectl get events -n {self.after.namespace}`.",
            subject=self.after.title,
        )
