"""Limits how much work on whole archives runs at once.

It takes disk and threads out of all proportion to its request.
"""

from console_api.functions.settings import FunctionSettings
from console_api.shared.limits import TenantSemaphore

_READ_WAIT_SECONDS = 60


class ArchiveSlots:
    """Two semaphores that tenants share: one for reading code, and one for deploying zips and clones."""

    def __init__(self, settings: FunctionSettings) -> None:
        self.reading = TenantSemaphore("reads of code at once", slots=8, per_tenant=2, timeout=_READ_WAIT_SECONDS).slot
        # Separate, and with many slots, since a deploy keeps its slot while it waits for a build.
        timeout = settings.build_timeout.total_seconds()
        self.deploying = TenantSemaphore("zips and clones at once", slots=32, per_tenant=4, timeout=timeout).slot
