"""The Environment resource."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import Field

from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, at, normalized
from pulumi_fission.core.kinds.fields import Replaces, Spec
from pulumi_fission.core.kinds.resource import Resource, Resources
from pulumi_fission.core.kinds.rules import Image, ObjectName, one_of
from pulumi_fission.core.values import UNKNOWN, Problem, is_known

# Fission names a builder's Service `<name>-<resourceVersion>`. A resourceVersion is a 64-bit number that only grows.
_SERVICE_NAME_LENGTH = 63
_FEWEST_DIGITS, _MOST_DIGITS = 4, 19
_ALWAYS_FITS = _SERVICE_NAME_LENGTH - 1 - _MOST_DIGITS
_SERVICE = "Fission names the builder's Service <name>-<resourceVersion>"


class Environment(Resource):
    """A language's runtime image, its builder, and the pool of warm pods that functions start in."""

    api = apis.ENVIRONMENT
    override_paths = ("resources.claims",)

    image: Annotated[Image, Spec("runtime.image")] = Field(description="The runtime image.")
    version: Annotated[int, Spec("version"), Replaces()] = Field(
        3, ge=1, le=3, description="The interface that the image speaks. Version 1 takes a single file, and no builder."
    )
    poolsize: Annotated[int, Spec("poolsize", absent=0)] = Field(
        3, ge=0, description="How many pods are kept warm. Below version 3, Fission always keeps 3."
    )
    builder_image: Annotated[Image | None, Spec("builder.image")] = Field(
        None, description="The image that builds source Packages."
    )
    builder_command: Annotated[str | None, Spec("builder.command")] = Field(
        None, description="The build command of Packages that name none. Defaults to `build` when there is a builder."
    )
    resources: Annotated[Resources | None, Spec("resources")] = Field(None, description="Each pod's CPU and memory.")
    termination_grace_period: Annotated[int, Spec("terminationGracePeriod", absent=0)] = Field(
        360, ge=0, description="Seconds that a pod is given to finish its requests."
    )
    keep_archive: Annotated[bool, Spec("keeparchive")] = Field(
        False, description="Hand archives to the runtime without unpacking them, as a JVM needs."
    )
    image_pull_secret: Annotated[ObjectName | None, Spec("imagepullsecret")] = Field(
        None, description="The Secret with which to pull the images."
    )
    allow_external_network: Annotated[bool, Spec("allowAccessToExternalNetwork")] = Field(
        False, description="Under Istio, let functions reach addresses outside the mesh."
    )
    functions_per_container: Annotated[
        Annotated[str, one_of("single", "infinite")] | None, Spec("allowedFunctionsPerContainer")
    ] = Field(None, description="`single`, or `infinite` for a runtime that loads many functions.")
    runtime_container: Annotated[dict[str, Any] | None, Spec("runtime.container")] = Field(
        None, description="A Kubernetes container, merged over the runtime's. Its `name` defaults to the Environment's."
    )
    runtime_pod_spec: Annotated[dict[str, Any] | None, Spec("runtime.podspec")] = Field(
        None, description="A Kubernetes pod spec, merged over the runtime's."
    )
    builder_container: Annotated[dict[str, Any] | None, Spec("builder.container")] = Field(
        None, description="A Kubernetes container, merged over the builder's. Its `name` defaults to `builder`."
    )
    builder_pod_spec: Annotated[dict[str, Any] | None, Spec("builder.podspec")] = Field(
        None, description="A Kubernetes pod spec, merged over the builder's."
    )

    def complete(self) -> None:
        if self.builder_image and self.builder_command is None:
            self.builder_command = "build" if is_known(self.builder_image) else UNKNOWN

    def problems(self) -> Iterator[Problem]:
        if self.version == 1 and self.given("builder_image"):
            yield Problem("builder_image", "needs version 2 or 3")

    @property
    def digits_left(self) -> int | None:
        """How many digits a resourceVersion may have before builds stop. None if no number is too long."""
        if not self._has_builder() or len(self.name) <= _ALWAYS_FITS:
            return None
        return _SERVICE_NAME_LENGTH - 1 - len(self.name)

    def too_long_for_builder(self) -> str:
        return (
            f"is too long for an Environment with a builder. {_SERVICE}, which may have {_SERVICE_NAME_LENGTH} "
            f"characters, so nothing would be built. Use at most {_ALWAYS_FITS}"
        )

    def name_problems(self) -> Iterator[str]:
        if self._has_builder() and self.name[:1].isdigit():
            yield (
                f"starts with a digit. {_SERVICE}, which Kubernetes refuses unless it starts with a letter, so nothing "
                "would be built. Start it with a letter"
            )
        if self.digits_left is not None and self.digits_left < _FEWEST_DIGITS:
            yield self.too_long_for_builder()
        if self.name == "fetcher" and self._container_name() == "fetcher":
            yield "is that of Fission's own container in each pod, so no pod could be made. Choose another"

    def _container_name(self) -> Any:
        if not is_known(self.runtime_container, self.spec_overrides):
            return UNKNOWN
        return at(self.spec_overrides, "runtime.container.name") or at(self.runtime_container, "name") or self.name

    def _has_builder(self) -> bool:
        """False while that, or the name, is unknown."""
        if not is_known(self.name, self.spec_overrides):
            return False
        image = at(self.spec_overrides, "builder.image") or self.builder_image
        return bool(is_known(image) and image)

    def warnings(self) -> Iterator[str]:
        if self.digits_left is not None and self.digits_left >= _FEWEST_DIGITS:
            yield (
                f"{self.title}: {_SERVICE}, so builds stop if it is written when the cluster's resourceVersions have "
                f"over {self.digits_left} digits. Use a name of at most {_ALWAYS_FITS} characters."
            )
        version, poolsize = self.effective_value("version"), self.non_default("poolsize")
        if self.effective_value("functions_per_container") == "infinite":
            if self.poolsize != 1:
                when = 'with functions_per_container="infinite", which keeps one pod'
                yield from self.no_effect(poolsize, when, "Leave it out.")
        elif is_known(version) and version < 3:
            when = "below version 3, where Fission keeps 3 pods"
            yield from self.no_effect(poolsize, when, "Set version=3 if the image allows it.")
        if not self.effective_value("builder_image"):
            names = self.non_default("builder_command", "builder_container", "builder_pod_spec")
            remedy = "Give a builder_image" + (", and version 2 or 3." if version == 1 else ".")
            unused = [name for name in names if not _only_names_the_builder(getattr(self, name))]
            yield from self.no_effect(unused, "without a builder", remedy)

    def to_spec(self) -> Json:
        spec = super().to_spec()
        for part, name in (("runtime", self.name), ("builder", "builder")):
            container, pod_spec = at(spec, f"{part}.container"), at(spec, f"{part}.podspec")
            if container is not None:
                name = container.setdefault("name", name)
            if pod_spec is not None:
                # The CRD requires containers, and Fission looks for the named one among them.
                pod_spec.setdefault("containers", [{"name": name}])
        return spec

    def read_unmarked_fields(self, spec: Json, old: Self | None) -> None:
        if self.builder_image and not self.builder_command:
            self.builder_command = ""  # Left out, it would read as `build`.
        if old is None:
            return
        for name in ("runtime_container", "builder_container", "runtime_pod_spec", "builder_pod_spec"):
            filled_in = "name" if name.endswith("container") else "containers"
            path = name.replace("_pod_spec", ".podspec").replace("_", ".")
            live, written = getattr(self, name), at(old.to_spec(), path) or {}
            if live and filled_in not in (getattr(old, name) or {}) and live.get(filled_in) == written.get(filled_in):
                live.pop(filled_in, None)


def _only_names_the_builder(value: Any) -> bool:
    """Whether a container or pod spec holds only the name that Fission's CLI writes even when there is no builder."""
    return normalized(value) in ({"name": "builder"}, {"containers": [{"name": "builder"}]})
