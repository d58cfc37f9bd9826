"""The Function resource, and the scaling arguments that it shares with App."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at, equivalent, merged
from pulumi_fission.core.kinds.fields import Spec
from pulumi_fission.core.kinds.resource import Resource, Resources
from pulumi_fission.core.kinds.rules import Image, Name, one_of
from pulumi_fission.core.kinds.shape import Shape, defaults
from pulumi_fission.core.values import UNKNOWN, Problem, is_known

_STRATEGY = "InvokeStrategy.ExecutionStrategy"
_CONTAINER_FIELDS = ("image", "port", "command", "args")
_CONTAINER_PORT = 8888
_MIN_SPECIALIZATION_TIMEOUT = 120
_CLI_TARGET_CPU = 80
PACKAGE_STAMP = "package.packageref.resourceversion"


class Streaming(Shape):
    """How a function's streamed responses are proxied. Needs Fission 1.26."""

    protocol: Annotated[str, one_of("auto", "sse", "chunked", "websocket"), Spec("protocol")] = Field(
        "auto", description="`auto`, `sse`, `chunked` or `websocket`."
    )
    idle_timeout: Annotated[int | None, Spec("idleTimeoutSeconds")] = Field(
        None, ge=0, description="Seconds of silence after which the stream is closed."
    )
    max_duration: Annotated[int | None, Spec("maxDurationSeconds")] = Field(
        None, ge=0, description="Seconds after which the stream is closed in any case."
    )


class Runnable(Resource):
    """The base of Function and App: the arguments that say how a function runs and scales."""

    api = apis.FUNCTION
    # The arguments that only `poolmgr` reads, and those that only the other executors' autoscaler does.
    pool_fields: ClassVar[tuple[str, ...]] = ("concurrency", "requests_per_pod")
    autoscaler_fields: ClassVar[tuple[str, ...]] = ("target_cpu_percent",)

    timeout: Annotated[int, Spec("functionTimeout", absent=0)] = Field(
        60, ge=0, le=2**31 - 1, description="Seconds that a request may take before the router ends it."
    )
    executor: Annotated[str, one_of("poolmgr", "newdeploy", "container"), Spec(f"{_STRATEGY}.ExecutorType")] = Field(
        "poolmgr", description="`poolmgr` (warm, shared pods), `newdeploy` (a Deployment of its own) or `container`."
    )
    min_scale: Annotated[int | None, Spec(f"{_STRATEGY}.MinScale")] = Field(
        None, ge=0, description="The fewest pods, except under `poolmgr`. Defaults to 1."
    )
    max_scale: Annotated[int | None, Spec(f"{_STRATEGY}.MaxScale")] = Field(
        None, ge=0, description="The most pods, except under `poolmgr`. Defaults to `min_scale`, and at least 1."
    )
    target_cpu_percent: Annotated[int | None, Spec(f"{_STRATEGY}.TargetCPUPercent")] = Field(
        None, ge=0, le=100, description="The CPU use at which pods are added, except under `poolmgr`."
    )
    specialization_timeout: Annotated[int, Spec(f"{_STRATEGY}.SpecializationTimeout")] = Field(
        120, ge=0, description="Seconds that a cold start may take."
    )
    idle_timeout: Annotated[int, Spec("idletimeout")] = Field(
        120, ge=0, description="Seconds without a request after which a pod is let go."
    )
    concurrency: Annotated[int, Spec("concurrency")] = Field(500, ge=0, description="The most pods, under `poolmgr`.")
    requests_per_pod: Annotated[int, Spec("requestsPerPod")] = Field(
        1, ge=0, description="How many requests one pod serves at a time, under `poolmgr`."
    )
    resources: Annotated[Resources | None, Spec("resources")] = Field(
        None, description="Each pod's CPU and memory. Under `poolmgr` the Environment's apply instead."
    )

    def complete(self) -> None:
        if self.executor == "poolmgr":
            return
        if self.min_scale is None:
            self.min_scale = 1 if is_known(self.executor) else UNKNOWN
        if self.max_scale is None:
            self.max_scale = max(self.min_scale, 1) if is_known(self.min_scale) else UNKNOWN

    def problems(self) -> Iterator[Problem]:
        scales = self.executor != "poolmgr" and is_known(self.executor, self.min_scale, self.max_scale)
        if scales and (self.max_scale or 0) < max(self.min_scale or 0, 1):
            yield Problem("max_scale", "must be at least 1, and at least min_scale")

    def warnings(self) -> Iterator[str]:
        executor = self.effective_value("executor")
        if executor == "poolmgr":
            scaling = self.non_default("min_scale", "max_scale", *self.autoscaler_fields)
            yield from self.no_effect(scaling, "under poolmgr", 'Set executor="newdeploy" to scale a Deployment.')
            remedy = 'Set them on the Environment, or set executor="newdeploy".'
            yield from self.no_effect(self.non_default("resources"), "under poolmgr", remedy)
        elif is_known(executor):
            remedy = "Its pods follow min_scale and max_scale."
            yield from self.no_effect(self.non_default(*self.pool_fields), "except under poolmgr", remedy)
            yield from self._fixed_scale_warnings()
        if executor == "newdeploy" and self.non_default("resources") and self.resources:
            kinds = {*(self.resources.requests or ()), *(self.resources.limits or ())}
            if kinds - {"cpu", "memory"}:
                when = "under newdeploy, apart from cpu and memory"
                yield from self.no_effect(["resources"], when, "Set the others on the Environment.")
        if self.non_default("specialization_timeout") and self.specialization_timeout < _MIN_SPECIALIZATION_TIMEOUT:
            when = f"below {_MIN_SPECIALIZATION_TIMEOUT}, which Fission always allows"
            yield from self.no_effect(["specialization_timeout"], when, "Leave it out.")

    def _fixed_scale_warnings(self) -> Iterator[str]:
        least, most = self.effective_value("min_scale"), self.effective_value("max_scale")
        # The autoscaler never goes below one pod.
        if is_known(least, most) and (most or 0) <= max(least or 0, 1):
            unused = self.non_default(*self.autoscaler_fields)
            if self.target_cpu_percent == _CLI_TARGET_CPU:  # Older Fission CLIs wrote it by default.
                unused.remove("target_cpu_percent")
            yield from self.no_effect(unused, "while max_scale leaves no room for another pod", "Raise max_scale.")

    def to_spec(self) -> Json:
        return merged(super().to_spec(), {"InvokeStrategy": {"StrategyType": "execution"}})

    def read_unmarked_fields(self, spec: Json, old: Self | None) -> None:
        if self.executor != "poolmgr" and self.min_scale is None:
            self.min_scale = 0
        # Fission takes 0 for the default, and stores it so when it next writes the object.
        for name in ("concurrency", "requests_per_pod"):
            if old is not None and getattr(old, name) == 0 and getattr(self, name) == defaults(type(self))[name]:
                setattr(self, name, 0)


class Function(Runnable):
    """Code from a Package that runs in an Environment, or a container of its own."""

    computed_paths = (
        "InvokeStrategy.StrategyType",
        "environment.namespace",
        "package.packageref.namespace",
        "secrets.name",
        "secrets.namespace",
        "configmaps.name",
        "configmaps.namespace",
    )
    override_paths = (
        "resources.claims",
        "secrets.mountPath",
        "configmaps.mountPath",
        "invocation",
        "provisionedConcurrency",
        "state",
        "tool",
        "versioning",
    )
    managed_paths = (PACKAGE_STAMP,)
    ready_condition = "Ready"
    pool_fields = (*Runnable.pool_fields, "retain_pods", "once_only")
    autoscaler_fields = (*Runnable.autoscaler_fields, "hpa_metrics", "hpa_behavior")

    environment: Annotated[Name | None, Spec("environment.name")] = Field(
        None, description="The Environment to run in. A container function has none."
    )
    package: Annotated[Name | None, Spec("package.packageref.name")] = Field(
        None, description="The Package that holds the code. The Function follows its changes by itself."
    )
    entrypoint: Annotated[str | None, Spec("package.functionName")] = Field(
        None, description="The handler, as the Environment spells it: `main.main` in Python, `Handler` in Go."
    )
    secrets: list[Name] | None = Field(None, description="Secrets, given as files under `/secrets/<namespace>/<name>`.")
    config_maps: list[Name] | None = Field(
        None, description="ConfigMaps, given as files under `/configs/<namespace>/<name>`."
    )
    retain_pods: Annotated[int | None, Spec("retainPods")] = Field(
        None, ge=0, description="How many idle pods are kept, under `poolmgr`."
    )
    once_only: Annotated[bool, Spec("onceOnly")] = Field(
        False, description="Give each request a new pod, under `poolmgr`."
    )
    hpa_metrics: Annotated[list[dict[str, Any]] | None, Spec(f"{_STRATEGY}.hpaMetrics")] = Field(
        None, description="The autoscaler's metrics, as Kubernetes spells them."
    )
    hpa_behavior: Annotated[dict[str, Any] | None, Spec(f"{_STRATEGY}.hpaBehavior")] = Field(
        None, description="The autoscaler's behaviour, as Kubernetes spells it."
    )
    streaming: Annotated[Streaming | None, Spec("streaming")] = Field(None, description="Stream the responses.")
    image: Image | None = Field(None, description="Run this image as a container function.")
    port: int | None = Field(None, ge=1, le=65535, description="The port that `image` serves on. Defaults to 8888.")
    command: list[str] | None = Field(None, description="The command of `image`.")
    args: list[str] | None = Field(None, description="The arguments of `image`.")
    pod_spec: Annotated[dict[str, Any] | None, Spec("podspec")] = Field(
        None, description="A container function's Kubernetes pod spec. The other executors ignore it."
    )
    env: Annotated[list[dict[str, Any]] | None, Spec("env")] = Field(
        None, description="Kubernetes variables, where the cluster's Fission has them; not under `poolmgr`."
    )
    env_from: Annotated[list[dict[str, Any]] | None, Spec("envFrom")] = Field(
        None, description="Kubernetes variable sources, where the cluster's Fission has them; not under `poolmgr`."
    )

    def complete(self) -> None:
        if self.image and self.executor == "poolmgr":
            self.executor = "container"
        super().complete()

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.image is None:
            yield from (Problem(name, "needs image") for name in self.given("port", "command", "args"))
        elif self.given("image") and self.executor == "newdeploy":
            yield Problem("image", "needs the container executor")
        elif self.given("image") and isinstance(self.pod_spec, dict) and "containers" in self.pod_spec:
            yield Problem("image", "cannot be given together with containers in pod_spec")
        if self.executor == "container":
            if self.image is None and is_known(self.pod_spec) and not _sole_container(self.pod_spec):
                yield Problem("image", "a container function needs an image, or a pod_spec of one container and port")
        elif is_known(self.executor):
            yield from (Problem(name, "is required") for name in ("environment", "package") if not getattr(self, name))
        if self.executor == "poolmgr":
            yield from (
                Problem(name, "is refused under poolmgr; use newdeploy") for name in self.given("env", "env_from")
            )

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        executor = self.effective_value("executor")
        if executor == "container":
            code = self.non_default("environment", "package", "entrypoint")
            yield from self.no_effect(code, "on a container function", "Put the code in its image.")
        elif is_known(executor):
            remedy = "Set runtime_pod_spec on the Environment."
            yield from self.no_effect(self.non_default("pod_spec"), "except on a container function", remedy)
        if executor == "poolmgr" and self.effective_value("once_only") is True:
            when = "with once_only, which gives each request a new pod"
            yield from self.no_effect(self.non_default("requests_per_pod"), when, "Leave one out.")
        if isinstance(self.streaming, Streaming):
            yield from self.no_effect(self.non_default("timeout"), "with streaming", "Set its max_duration.")

    def to_spec(self) -> Json:
        spec = merged(
            super().to_spec(),
            {"environment": self.reference(self.environment), "package": {"packageref": self.reference(self.package)}},
        )
        for key, names in (("secrets", self.secrets), ("configmaps", self.config_maps)):
            if names:
                spec[key] = [self.reference(name) for name in names]
        if self.executor == "container":
            pod_spec = spec.setdefault("podspec", {})
            pod_spec.setdefault("terminationGracePeriodSeconds", 360)  # Fission crashes without one.
            if self.image:
                port = {"name": "http-env", "containerPort": self.port or _CONTAINER_PORT}
                container = {"name": self.name, "image": self.image, "ports": [port]}
                pod_spec["containers"] = [merged(container, {"command": self.command, "args": self.args})]
        return spec

    def read_unmarked_fields(self, spec: Json, old: Self | None) -> None:
        super().read_unmarked_fields(spec, old)
        self.secrets = [item["name"] for item in spec.get("secrets") or []] or None
        self.config_maps = [item["name"] for item in spec.get("configmaps") or []] or None
        if self.executor != "container" or self.pod_spec is None:
            return
        written = (old and old.pod_spec) or {}
        if "terminationGracePeriodSeconds" not in written and self.pod_spec.get("terminationGracePeriodSeconds") == 360:
            del self.pod_spec["terminationGracePeriodSeconds"]
        container = _sole_container(self.pod_spec)
        if container is None or "containers" in written:
            return
        port = container["ports"][0].get("containerPort")
        shorthand = self.model_copy(update={name: container.get(name) for name in _CONTAINER_FIELDS} | {"port": port})
        if equivalent(at(shorthand.to_spec(), "podspec.containers"), [container]):
            self.image, self.command, self.args = shorthand.image, shorthand.command, shorthand.args
            self.port = None if port == _CONTAINER_PORT and not (old and old.port) else port
            self.pod_spec = merged(self.pod_spec, {"containers": None}) or None


def _sole_container(pod_spec: Json | None) -> Json | None:
    match at(pod_spec, "containers"):
        case [{"ports": [dict()]} as container]:
            return dict(container)
    return None
