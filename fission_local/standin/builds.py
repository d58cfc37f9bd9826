"""Runs the build of one Package, as a builder pod would."""

import asyncio
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from fission_local import runtimes
from fission_local.config import Json
from fission_local.standin.containers import Container, Log, MissingSource, resolve_env
from fission_local.standin.context import Context
from fission_local.standin.fetcher import Fetcher, FetchError, sha256_of, zip_build
from fission_local.standin.kubelet import Kubelet
from fission_local.standin.objects import dig, key_of, now
from fission_local.standin.storage import Storage
from fission_local.standin.tasks import spawn, wait_for_event
from fission_local.tools import ToolError

_TIMEOUT = 3600
_LOG_LIMIT = 512 * 1024  # the status must fit in etcd
_IDLE_FETCHER_BYTES = 24 * 2**20
_SHELL_CHARACTER = re.compile(r"[;|&`$()<>\n\r]")


@dataclass(frozen=True)
class BuildResult:
    """A build's log and, if it succeeded, the archive that it made."""

    log: str
    deployment: Json | None = None


class _BuildError(Exception):
    """The build failed. The message goes into its log."""


def _bytes(quantity: str) -> float:
    """Reads a quantity in the API server's canonical form. The client library's parser is slow to import."""
    number = quantity.rstrip("mkKMGTPEi")
    unit = quantity.removeprefix(number)
    power = -1 if unit == "m" else " KMGTPE".index(unit[:1].upper() or " ")
    return float(number) * float(1024 if unit.endswith("i") else 1000) ** power


class BuildRunner:
    """Fetches a Package's source, runs its build command, and uploads the output to storage."""

    def __init__(self, context: Context, kubelet: Kubelet, fetcher: Fetcher, storage: Storage) -> None:
        self._context, self._kubelet, self._fetcher, self._storage = context, kubelet, fetcher, storage
        context.informers["Pod"].on_delete(self._pod_deleted)

    def _cache_folder(self, pod: Json) -> Path:
        """The folder in which a builder pod keeps files between builds. It is deleted with the pod."""
        return self._context.folder.root / "pods" / f"builder-{pod['metadata']['uid']}"

    def _pod_deleted(self, pod: Json) -> None:
        if dig(pod, "metadata.labels.owner") == "buildermgr":
            spawn(asyncio.to_thread(shutil.rmtree, self._cache_folder(pod), ignore_errors=True))

    async def run(self, package: Json, environment: Json, pod: Json) -> BuildResult:
        pod_log = self._kubelet.log(pod, "builder")
        root = Path(mkdtemp(prefix="build-", dir=self._context.folder.root / "pods"))
        namespace, log, deployment = package["metadata"]["namespace"], Log(), None
        source, built = root / "source", root / "built"
        step = "error fetching source package"
        try:
            await self._fetcher.fetch_archive(dig(package, "spec.source", {}), namespace, source)
            step = "Error building deployment package"
            await self._execute(package, environment, pod, source, built, log)
            step = "Error uploading deployment package"
            identity = self._fetcher.storage_identity(namespace)
            archive = await asyncio.to_thread(self._pack, built, dig(environment, "spec.keeparchive"))
            await self._require_fetcher_memory(pod, archive.stat().st_size)
            deployment = await asyncio.to_thread(self._upload, archive, identity)
        except (_BuildError, FetchError, MissingSource, ToolError, OSError) as error:
            log.write(f"{step}: {error}\n".encode())
        finally:
            spawn(asyncio.to_thread(shutil.rmtree, root, ignore_errors=True))
            if self._context.informers["Pod"].get(*key_of(pod)) is None:  # It was deleted during the build.
                self._pod_deleted(pod)
        for _, line in log.lines:
            pod_log.write(line)
        return BuildResult(log.text()[-_LOG_LIMIT:], deployment)

    async def _execute(self, package: Json, environment: Json, pod: Json, source: Path, built: Path, log: Log) -> None:
        command = (dig(package, "spec.buildcmd") or dig(environment, "spec.builder.command", "")).strip()
        if self._context.config.modern and (character := _SHELL_CHARACTER.search(command)):
            raise _BuildError(f"invalid buildCommand: contains shell metacharacter {character[0]!r}")
        if not command:
            raise _BuildError("error starting cmd: fork/exec /build: no such file or directory")
        image = environment["spec"]["builder"]["image"]
        runtime = runtimes.for_image(image)
        if runtime is None:
            raise _BuildError(f"the local cluster has no stand-in for the builder image {image}")
        # Prepare the server while a deploy is waiting anyway, so that the function's first call is not delayed.
        await asyncio.to_thread(runtime.prepare)
        builder = await asyncio.to_thread(runtime.builder, source.parent)
        env = builder.env | {"FISSION_DEPENDENCIES_DIR": str(self._cache_folder(pod))}
        env |= await resolve_env(self._context.kube, pod["metadata"]["namespace"], pod["spec"]["containers"][0])
        env |= {"SRC_PKG": str(source), "DEPLOY_PKG": str(built)}
        folder = source if source.is_dir() else source.parent
        container = await Container.start(self._context.processes, [*builder.argv, *command.split()], env, folder, log)
        await wait_for_event(container.ended, _TIMEOUT)
        await container.stop()
        if container.exit_code != 0:
            raise _BuildError(f'error waiting for cmd "{command.split()[0]}": exit status {container.exit_code}')

    async def _require_fetcher_memory(self, pod: Json, size: int) -> None:
        """Kills the fetcher, as the kernel would, if the copies that it makes of an upload are past its limit."""
        copies = 4 if self._context.config.modern else 2  # Signing a request copies its body.
        (fetcher,) = (each for each in pod["spec"]["containers"] if each["name"] == "fetcher")
        limit = dig(fetcher, "resources.limits.memory")
        if not limit or _IDLE_FETCHER_BYTES + copies * size <= _bytes(limit):
            return
        killed = {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": now()}}

        def restart(draft: Json) -> None:
            for status in draft["status"]["containerStatuses"]:
                if status["name"] == "fetcher":
                    status.update(lastState=killed, restartCount=status["restartCount"] + 1)

        await self._context.kube.mutate("Pod", pod, restart, "status")
        labels = pod["metadata"]["labels"]
        host = f"{labels['envName']}-{labels['envResourceVersion']}.{labels['envNamespace']}"
        raise _BuildError(f'Post "http://{host}:8000/upload": EOF')

    def _pack(self, built: Path, keep_archive: bool) -> Path:
        if not built.exists():
            raise _BuildError("the build command wrote nothing to DEPLOY_PKG")
        archive = built if keep_archive else built.with_suffix(".zip")
        if not keep_archive:
            zip_build(built, archive)
        return archive

    def _upload(self, archive: Path, identity: str) -> Json:
        with archive.open("rb") as content:
            url = self._storage.url(self._storage.put(content, identity))
        return {"type": "url", "url": url, "checksum": {"type": "sha256", "sum": sha256_of(archive)}}
