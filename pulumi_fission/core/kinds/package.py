"""The Package resource."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from pulumi_fission.core.changes import Change
from pulumi_fission.core.cluster import apis
from pulumi_fission.core.documents import Json, merged, normalized
from pulumi_fission.core.kinds.code import HasCode, Source, digest_of
from pulumi_fission.core.kinds.fields import Output, Spec
from pulumi_fission.core.kinds.rules import Image, Name, ObjectName, matching
from pulumi_fission.core.kinds.shape import Shape
from pulumi_fission.core.packaging import Tree
from pulumi_fission.core.values import Problem, Values

_MANIFESTS = frozenset({"requirements.txt", "package.json", "go.mod", "Gemfile", "composer.json", "pom.xml"})
# The expiry in a signed URL of S3, Google Cloud Storage, CloudFront or Azure.
_EXPIRING = re.compile(r"[?&](?:x-amz-expires|x-goog-expires|expires|se)=[0-9]", re.IGNORECASE)


def _sha256(text: str) -> str:
    return matching(r"[0-9a-f]{64}", "a SHA-256 sum of 64 hex digits")(text.strip().lower().removeprefix("sha256:"))


def _web_address(url: str) -> str:
    # Not quoted in the error: an address may hold a token.
    if not re.fullmatch(r"https?://\S+", url, re.IGNORECASE):
        raise ValueError("must be an http or https address")
    return url


class OciImage(Shape):
    """An image whose files are the deployed code. Needs Fission 1.26."""

    image: Annotated[Image, Spec("image")] = Field(description="The image's reference.")
    digest: Annotated[
        Annotated[str, AfterValidator(matching("sha256:[0-9a-f]{64}", "a sha256: digest"))] | None, Spec("digest")
    ] = Field(None, description="Pins the image. Without it, a tag that moves changes nothing.")
    sub_path: Annotated[str | None, Spec("subPath")] = Field(None, description="The folder in the image with the code.")
    pull_secrets: list[ObjectName] | None = Field(None, description="Secrets with which to pull the image.")

    def to_spec(self) -> Json:
        secrets = [{"name": name} for name in self.pull_secrets or []]
        return merged(super().to_spec(), {"imagePullSecrets": secrets or None})

    @classmethod
    def from_spec(cls, spec: Json) -> Values:
        secrets = [item.get("name") for item in spec.get("imagePullSecrets") or []]
        return merged(super().from_spec(spec), {"pull_secrets": secrets or None})


class Package(HasCode):
    """Code for an Environment, shipped as it is or built from source. Its Functions follow every change."""

    api = apis.PACKAGE
    computed_paths = ("environment.namespace", "source", "deployment")
    managed_paths = ("source", "deployment")
    code_fields = (*HasCode.code_fields, "file_name", "url", "checksum", "oci")

    environment: Annotated[Name, Spec("environment.name")] = Field(description="The Environment that runs the code.")
    file_name: str | None = Field(
        None, min_length=1, description="Ship `code` in a zip under this name, instead of as a bare file."
    )
    url: Annotated[str, AfterValidator(_web_address)] | None = Field(
        None, description="An archive that Fission downloads at every cold start, so the address must not expire."
    )
    checksum: Annotated[str, AfterValidator(_sha256)] | None = Field(
        None, description="The SHA-256 of `url`'s content."
    )
    oci: OciImage | None = Field(None, description="An OCI image that holds the code.")
    build_command: Annotated[str | None, Spec("buildcmd")] = Field(
        None, description="Builds the code with this command instead of the Environment's. It runs without a shell."
    )
    build: bool | None = Field(
        None,
        description="Whether to build. By default, with a `build_command`, or when the Environment has a builder "
        "and the code is Go or has a list of dependencies.",
    )
    build_status: Annotated[str | None, Output()] = Field(
        None, description="`none` for code that ships as it is; else `pending`, `running`, `succeeded` or `failed`."
    )

    def problems(self) -> Iterator[Problem]:
        yield from self.at_most_one("source_dir", "code", "archive", "url", "oci")
        for name, needed in (("file_name", "code"), ("checksum", "url")):
            if self.given(name) and getattr(self, needed) is None:
                yield Problem(name, f"needs {needed}")
        if self.given("oci") and (self.build is True or self.given("build_command")):
            yield Problem("oci", "is deployed as it is, and cannot be built")
        if self.given("build_command") and re.search(r"[;|&`$()<>\n]", self.build_command or ""):
            yield Problem("build_command", "runs without a shell; put the steps in a script, as in `sh build.sh`")

    def warnings(self) -> Iterator[str]:
        if self.build is False:
            yield from self.no_effect(self.non_default("build_command"), "with build=False", "Leave one out.")
        if self.given("url") and _EXPIRING.search(self.url or ""):
            yield (
                f"{self.title}: its url is presigned. Fission downloads it at every cold start, so the code stops "
                "loading when it expires. Give a lasting address, or the file itself as `archive`."
            )

    def remote(self) -> Json | None:
        """The archive as the CRD holds it, for code that the cluster fetches from a URL or an OCI image."""
        if self.oci is not None:
            return {"type": "oci", "oci": self.oci.to_spec()}
        if self.url is not None:
            checksum = {"type": "sha256", "sum": self.checksum} if self.checksum else None
            return merged({"type": "url", "url": self.url}, {"checksum": checksum})
        return None

    def source(self) -> Source | None:
        if self.source_dir is not None:
            return Source.of_tree(Tree.from_folder(Path(self.source_dir).expanduser()))
        if self.archive is not None:
            return Source.of_file(Path(self.archive).expanduser())
        if self.code is not None:
            if self.file_name is None:
                return Source.of_bytes(self.code.encode())
            return Source.of_tree(Tree.from_files({self.file_name: self.code}))
        if remote := self.remote():
            return Source(digest_of(json.dumps(normalized(remote), sort_keys=True).encode()))
        return None

    def to_spec(self) -> Json:
        return merged(super().to_spec(), {"environment": self.reference(self.environment)})

    def changes_from(self, old: Self, ignore: Collection[str] = ()) -> list[Change]:
        # Setting `build` to the value that was chosen by default is not a change.
        matches_default = old.build is None and self.build == (old.build_status not in (None, "none"))
        return super().changes_from(old, {*ignore, "build"} if matches_default else ignore)


def looks_buildable(source: Source, environment_image: str) -> bool:
    """Whether code is of no use until a builder has compiled it or installed its dependencies."""
    if source.tree is not None:
        return any(path in _MANIFESTS or (path.endswith(".go") and "/" not in path) for path in source.tree.paths)
    text = source.text()
    return text is not None and bool(
        re.search(r"(^|/)go-", environment_image) or re.search(r"(?m)^package main\b", text[1])
    )
