"""The stand-in for Fission's buildermgr, which decides when a Package is built."""

import base64
import hashlib
import re
import time
from contextlib import suppress
from copy import deepcopy

from fission_local.config import Json
from fission_local.kube import ApiError, NamespaceTerminating, NotFound, path
from fission_local.standin import go_types, pod_specs
from fission_local.standin.builds import BuildResult, BuildRunner
from fission_local.standin.context import Context
from fission_local.standin.fetcher import is_empty
from fission_local.standin.kubelet import Kubelet
from fission_local.standin.objects import Condition, Key, dig, env_key, key_of, now, set_conditions, spec_changed
from fission_local.standin.tasks import WorkQueue, spawn, wait_for_event

_NO_AUTO_FOLLOW = "fission.io/disable-package-auto-follow"
_BUILDER_TIMEOUT_ON_1_22 = 300
_SERVICE_NAME = re.compile(r"[a-z][a-z0-9-]{0,62}")
_UNFINISHED = ("pending", "running")
# For each build status: BuildSucceeded, and the reason.
_CONDITIONS = {
    "succeeded": (True, "BuildSucceeded"),
    "none": (True, "NoBuildRequired"),
    "failed": (False, "BuildFailed"),
    "pending": (None, "BuildPending"),
    "running": (None, "BuildRunning"),
}


def initial_status(spec: Json) -> tuple[str, str]:
    """The build status and log of a Package that was given none."""
    if not is_empty(spec.get("deployment")):
        return "none", ""
    if not is_empty(spec.get("source")):
        return "pending", ""
    return "failed", "Both deploy and source archive are empty"


def content_hash(spec: Json) -> str:
    label = "deployment" if is_empty(spec.get("source")) else "source"
    archive = dig(spec, label, {})
    texts = [label, dig(archive, "type", "")]
    if oci := archive.get("oci"):
        texts += ["oci", oci["image"], oci.get("digest", ""), oci.get("subPath", "").strip("/")]
    if checksum := dig(archive, "checksum.sum"):
        texts += ["checksum", dig(archive, "checksum.type", ""), checksum]
    else:
        texts += ["url", dig(archive, "url", "")]
    parts = [text.encode() for text in texts]
    parts += [b"literal", base64.b64decode(archive["literal"])] if archive.get("literal") else []
    return "sha256:" + hashlib.sha256(b"".join(b"%d:%s" % (len(part), part) for part in parts)).hexdigest()


async def is_main_branch(context: Context) -> bool:
    """Whether the CRDs are those of Fission's main branch, which rebuilds when the content changes."""
    crd = await context.kube.find("CustomResourceDefinition", None, "packages.fission.io")
    schema = dig(crd, "spec.versions", [{}])[0]
    return bool(dig(schema, "schema.openAPIV3Schema.properties.status.properties.contentHash"))


def _status(package: Json | None) -> str:
    return str(dig(package, "status.buildstatus", ""))


class BuilderManager:
    """Keeps a builder Deployment for each Environment, and builds each Package that becomes `pending`."""

    def __init__(self, context: Context, kubelet: Kubelet, builds: BuildRunner, main_branch: bool) -> None:
        self._context, self._kube, self._kubelet, self._builds = context, context.kube, kubelet, builds
        self._main_branch, self._modern = main_branch, context.config.modern
        self._packages = context.view("buildermgr", "Package")
        self._environments = context.view("buildermgr", "Environment")
        self._package_queue = WorkQueue(self._reconcile_package)
        self._builder_queue = WorkQueue(self._reconcile_builder)
        self._packages.subscribe(self._package_changed)
        self._environments.subscribe(self._environment_changed)

    def _environment_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        # Builders are found by the Environment's resource version, but 1.27 renews them only when
        # its generation changes. An edit of its labels therefore stalls builds, as in Fission.
        if spec_changed(old, new) or not self._modern:
            self._builder_queue.add(key)

    async def _reconcile_builder(self, key: Key) -> None:
        environment = self._environments.get(*key)
        if environment is None or environment["spec"]["version"] == 1 or not dig(environment, "spec.builder.image"):
            return
        wanted = pod_specs.builder(environment)
        for deployment in await self._kube.list("Deployment", key[0], f"owner=buildermgr,envName={key[1]}"):
            if key_of(deployment) != key_of(wanted):
                await self._kube.delete("Deployment", *key_of(deployment))
        # Fission first makes a Service of the same name, and goes no further if Kubernetes refuses that.
        if not _SERVICE_NAME.fullmatch(wanted["metadata"]["name"]):
            return
        with suppress(NotFound, NamespaceTerminating):
            await self._kube.ensure(wanted)

    def _package_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if new is None:
            return
        if not self._modern:
            if _status(new) == "pending":
                spawn(self._build_as_1_22(new))
            return
        became_pending = _status(new) == "pending" and _status(old) != "pending"
        check_content = self._main_branch and _status(new) not in _UNFINISHED
        if old is None or became_pending or (check_content and content_hash(old["spec"]) != content_hash(new["spec"])):
            self._package_queue.add(key)

    async def _reconcile_package(self, key: Key) -> None:
        cached = self._packages.get(*key)
        if cached is None:
            return
        if not _status(cached):
            await self._set_status(cached, None)
        elif _status(cached) in _UNFINISHED:
            await self._build(key)
        elif self._main_branch:
            await self._reconcile_content(key)

    async def _build(self, key: Key) -> None:
        while (package := await self._kube.find("Package", *key)) and _status(package) in _UNFINISHED:
            change = self._kubelet.next_change(key[0])
            environment = await self._environment_of(package)
            if environment is None:
                await self._finish(package, _without_environment(package))
            elif pod := self._builder_pod(environment):
                if running := await self._set_status(package, "running"):
                    await self._finish(running, await self._builds.run(running, environment, pod))
            else:
                await wait_for_event(change, 5)
                continue
            return

    async def _finish(self, package: Json, result: BuildResult) -> None:
        built = result.deployment is not None
        functions = self._functions_of(package)
        if built:
            await self._update_package_refs(package, functions)
            patch = lambda draft: draft["spec"].update(deployment=result.deployment)  # noqa: E731
            package = await self._kube.mutate("Package", package, patch) or package
        await self._set_status(package, "succeeded" if built else "failed", result.log)
        reason, message = ("PackageReady", "package built") if built else ("PackageBuildFailed", "package build failed")
        conditions = Condition("PackageReady", built, reason, message).with_ready()
        for function in functions:
            if fresh := await self._kube.find("Function", *key_of(function)):
                await self._context.report("Function", fresh, *conditions)

    async def _reconcile_content(self, key: Key) -> None:
        """Rebuilds a Package whose content has changed or, if it has no source, updates its Functions."""
        package = await self._kube.find("Package", *key)
        if package is None or _status(package) in _UNFINISHED:
            return
        recorded, current = dig(package, "status.contentHash"), content_hash(package["spec"])
        if recorded == current:
            return
        if recorded and not is_empty(package["spec"].get("source")):
            await self._set_status(package, "pending")
            return
        if recorded:
            functions = self._functions_of(package)
            following = [f for f in functions if dig(f, "metadata.annotations", {}).get(_NO_AUTO_FOLLOW) != "true"]
            await self._update_package_refs(package, following)
        await self._kube.patch("Package", package, {"status": {"contentHash": current}}, "status")

    async def _set_status(self, package: Json, status: str | None, log: str = "") -> Json | None:
        """Writes a build status, or with None the initial one. Like Fission, it overwrites whatever is there."""

        def change(draft: Json) -> None:
            state, text = (status, log) if status else initial_status(draft["spec"])
            draft["status"] = _new_status(state, text) | {"conditions": dig(draft, "status.conditions", [])}
            if self._main_branch:
                draft["status"]["contentHash"] = content_hash((package if status else draft)["spec"])
            succeeded, reason = _CONDITIONS[state]
            message = f"the build status is {state}"
            built = Condition("BuildSucceeded", succeeded, reason, message)
            ready = Condition("Ready", bool(succeeded), reason, message)
            set_conditions(draft, draft["metadata"]["generation"], built, ready)

        return await self._kube.mutate("Package", package, change, "status")

    async def _build_as_1_22(self, pending: Json) -> None:
        """1.22 never retries a write: if the Package changes during the build, the result is dropped."""
        package = await self._write_once(pending, "running", BuildResult(""))
        if package is None:
            return
        result = BuildResult("Build timeout due to environment builder not ready")
        environment = await self._environment_of(package)
        deadline = time.monotonic() + _BUILDER_TIMEOUT_ON_1_22
        while environment and time.monotonic() < deadline:
            if pod := self._builder_pod(environment):
                result = await self._builds.run(package, environment, pod)
                break
            await wait_for_event(self._kubelet.next_change(key_of(package)[0]), 5)
        if result.deployment:
            await self._update_package_refs(package, self._functions_of(package))
        result = result if environment else _without_environment(package)
        await self._write_once(package, "succeeded" if result.deployment else "failed", result)

    async def _write_once(self, package: Json, status: str, result: BuildResult) -> Json | None:
        draft = deepcopy(package) | {"status": _new_status(status, result.log)}
        if result.deployment:
            draft["spec"]["deployment"] = result.deployment
        with suppress(ApiError):
            return await self._kube.request("PUT", path("Package", *key_of(package)), draft)
        return None

    async def _environment_of(self, package: Json) -> Json | None:
        namespace, name = env_key(package)
        return await self._kube.find("Environment", namespace, name) if namespace else None

    def _builder_pod(self, environment: Json) -> Json | None:
        pods = self._kubelet.ready_pods(environment["metadata"]["namespace"], pod_specs.builder_labels(environment))
        return next(pods, None)

    def _functions_of(self, package: Json) -> list[Json]:
        key = key_of(package)
        return [function for function in self._context.informers["Function"].within(key[0]) if _uses(function, key)]

    async def _update_package_refs(self, package: Json, functions: list[Json]) -> None:
        """Writes the Package's resource version into the Functions that use it, so that they reload their code."""

        def change(function: Json) -> None:
            if _uses(function, key_of(package)):
                function["spec"]["package"]["packageref"]["resourceversion"] = package["metadata"]["resourceVersion"]

        for function in functions:
            await self._kube.mutate("Function", function, go_types.with_go_edits(change))


def _uses(function: Json, package: Key) -> bool:
    reference = dig(function, "spec.package.packageref", {})
    return (reference.get("namespace"), reference.get("name")) == package


def _new_status(status: str, log: str) -> Json:
    return {"buildstatus": status, "lastUpdateTimestamp": now()} | ({"buildlog": log} if log else {})


def _without_environment(package: Json) -> BuildResult:
    return BuildResult(f'environment does not exist: "{dig(package, "spec.environment.name", "")}"')
