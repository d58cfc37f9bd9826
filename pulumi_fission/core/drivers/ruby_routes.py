"""Warns of a route that leaves a Ruby function's specialize paths open.

A preview warns of any route that takes POST. Ruby's server obeys every method, and only the cluster says which
functions run on it.
"""

from contextlib import suppress

from pulumi_fission.core import packaging, specialize
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import at
from pulumi_fission.core.errors import FissionError
from pulumi_fission.core.fission import Fission
from pulumi_fission.core.kinds import HTTPTrigger


async def is_open_without_post(fission: Fission, trigger: HTTPTrigger) -> bool:
    if "POST" in trigger.methods or not trigger.reaches_specialize:
        return False
    with suppress(FissionError):  # A warning is no reason to fail a deploy, or to need more rights.
        for name in trigger.function_weights or [trigger.function or ""]:
            function = await fission.cluster.get(apis.FUNCTION, trigger.namespace, name)
            if used := at(function, "spec.environment.name"):
                environment = await fission.cluster.get(apis.ENVIRONMENT, trigger.namespace, used)
                language = packaging.language_of_image(at(environment, "spec.runtime.image") or "")
                if language and specialize.server_respecializes(language.name, trigger.methods):
                    return True
    return False
