"""Waits for a Function's old pods to go, after a write that gave it other code or variables."""

from dataclasses import dataclass

from pulumi_fission.core.apps.record import AppRecord
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.drivers.functions import has_deployment
from pulumi_fission.core.errors import TimedOut
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.operation import Operation
from pulumi_fission.core.pods import FunctionPods
from pulumi_fission.core.renamed import renamed_argument

_OLD_POD_SECONDS = 3.0


@dataclass(frozen=True)
class Switch:
    """A Function before and after the write that gave it other code or variables."""

    before: AppRecord
    after: AppRecord
    old_pods: set[str] | None = None
    """The Function's pods just before, if they are known."""

    @renamed_argument("patience", "load_timeout")
    async def wait_for_old_pods(self, fission: Fission, load_timeout: float, op: Operation) -> bool:
        """Wait until Fission has ended the old pods, which get requests until then. False if there are none."""
        is_pooled = not has_deployment(self.before.function)
        # Up to 1.24 a pool's old pods only stop getting calls. The Package's status arrived with the change.
        if not self.old_pods or (is_pooled and not await fission.installation.has_status_subresource(apis.PACKAGE)):
            return False
        pods, left, moved_at = FunctionPods(fission, self.after.function), self.old_pods, 0.0
        async for waited in op.polls(longest_pause=0.25, first_pause=0.02):
            if not (remaining := await pods.outdated(left)):
                return True
            if is_pooled and waited > _OLD_POD_SECONDS:
                # Fission 1.27 can leave some running, which go on getting calls. This is how it ends the others.
                await pods.delete(None, only=remaining)
            if remaining != left:
                left, moved_at = remaining, waited
            elif waited - moved_at > load_timeout:
                break
        hint = "Delete that pod" if is_pooled else "A Deployment cannot be updated once its labels have changed"
        raise TimedOut(
            f"Fission has not replaced its old pods, such as {min(left)}. {hint}; see also "
            f"`kubectl get events -n {self.after.namespace}`.",
            subject=self.after.title,
        )
