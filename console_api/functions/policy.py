"""How the console's Apps differ from Pulumi's."""

from functools import partial

from console_api.functions.fields import DEFAULT_METHODS, HTTP_METHODS
from console_api.functions.settings import FunctionSettings
from console_api.functions.storage_claims import StorageClaims
from console_api.tenants.baseline import DEFAULT_LIMITS, DEFAULT_REQUESTS
from console_api.tenants.quota import explain_missing_pod, make_room_for_trial
from console_api.tenants.storage import StorageQuota
from pulumi_fission.core.apps import Policy
from pulumi_fission.core.cluster import Cluster


def console_policy(settings: FunctionSettings, cluster: Cluster, storage: StorageQuota) -> Policy:
    """Sized so that three pools, ten warm functions and three builders fit the default quota."""
    runtime = {
        "requests": {"cpu": "10m", "memory": "48Mi"},
        "limits": {"cpu": settings.function_cpu_limit, "memory": settings.function_memory_limit},
    }
    builder = {
        "requests": {"cpu": "50m", "memory": "128Mi"},
        "limits": {"cpu": settings.builder_cpu_limit, "memory": settings.builder_memory_limit},
    }
    # Fission gives this sidecar no limits, so it would get the LimitRange's, which are more than the function's own.
    sidecar = {"limits": {"cpu": "150m", "memory": "64Mi"}}
    fetcher = {"name": "fetcher", "resources": sidecar}
    # The builder's fetcher holds a build's whole output in memory, several times over, while it uploads it.
    uploader = {"limits": {"memory": settings.builder_fetcher_memory_limit}}
    # By default Go lets its heap double before it frees the last upload.
    builder_fetcher = {"name": "fetcher", "resources": uploader, "env": [{"name": "GOGC", "value": "10"}]}
    return Policy(
        kept_revisions=10,
        owns_namespace=True,
        sweep_grace=settings.sweep_grace.total_seconds(),
        make_room=partial(make_room_for_trial, cluster),
        claim_storage=StorageClaims(storage, settings.build_timeout).claim,
        explain_failure=partial(
            explain_missing_pod,
            cluster,
            _pod(runtime, sidecar),
            _pod(builder, {"limits": DEFAULT_LIMITS | uploader["limits"]}),
        ),
        router_retry_seconds=30,
        # A first call waits for the router instead (`GatewayCache.wait_for_router`), so that a create need not.
        waits=False,
        settle_seconds=0.5,
        handler_methods=DEFAULT_METHODS,
        application_methods=HTTP_METHODS,
        environment={
            "poolsize": 1,
            "resources": runtime,
            "runtime_pod_spec": {"containers": [fetcher]},
            # A pod counts against the quota until it has gone, and each deploy replaces one.
            "termination_grace_period": 30,
        },
        builder={"builder_container": {"resources": builder}, "builder_pod_spec": {"containers": [builder_fetcher]}},
    )


def _pod(*containers: dict[str, dict[str, str]]) -> dict[str, list[str]]:
    """What a pod of these containers takes, by the quota's names."""
    filled = [{"requests": DEFAULT_REQUESTS} | container for container in containers]
    kinds = ("requests", "limits")
    return {"pods": ["1"]} | {
        f"{kind}.{name}": [container[kind][name] for container in filled]
        for kind in kinds
        for name in ("cpu", "memory")
    }
